// Scrolls what scrolls and presses "load more", one thing at a time. It also keeps the page from doing what it must not.

const MORE = new RegExp(
  "^(?:(?:click|tap) to )?(?:(?:load|show|see|view|read|display|get) (?:\\d+ )?(?:more|all|older|earlier|previous|next)" +
    "(?: \\S+){0,3}|(?:\\d+ )?(?:more|older) (?:results|posts|items|comments|replies|stories|articles|products|reviews)" +
    "|(?:点击|點擊)?(?:加载|加載|載入|查看|显示|顯示|展开|展開|浏览|阅读|閱讀)(?:更多|全部|全文|剩余|剩餘|余下|下一页).{0,8}" +
    "|更多(?:评论|評論|回复|回覆|内容|內容|结果|商品|文章)|继续加载|もっと(?:見る|読む|読み込む)|さらに(?:表示|読み込む)|더 ?보기" +
    "|(?:mehr|weitere)(?: \\S+)? (?:laden|anzeigen)|(?:voir|afficher|charger) plus(?: \\S+){0,2}" +
    "|(?:cargar|carregar|ver|mostrar) (?:más|mais)(?: \\S+)?|(?:показать|загрузить) (?:ещ[её]|больше))$",
);
const NEXT = /^(?:next page|下一页|下一頁)$/;
const CONSENT = /^(?:(?:i )?(?:accept|agree|allow)(?: all)?(?: cookies)?|got it|ok|(?:我|全部)?(?:同意|接受)(?:全部|所有)?(?: ?cookies?)?|(?:alle )?akzeptieren|(?:tout )?accepter|aceptar(?: todo)?)$/;
const CONTROL = "a, button, input, summary, label, [role=button]";
const MOST_IDLE_PRESSES = 10;

const scrolled = new Map(); // For each scroller: how far it has been scrolled, where its end was, and when.
const pressed = new WeakMap(); // For each control: how often the page had grown when it was last pressed.
let turn = 0;
let chosen = null;
let lastPress = null;
let idlePresses = 0;
let hasConsented = false;
let hasLeftAForm = false; // Whether a "load more" was passed over, as it submits a form.
let firstMarkup = null; // The page as it was before a press put another in its place.

addEventListener("submit", event => event.preventDefault(), true);
wrap(HTMLFormElement.prototype, "submit", () => undefined);
wrap(window, "open", (_, __, [url]) => {
  if (url) note(String(url));
  return null;
});
delete window.SharedWorker;

// A service worker would answer requests unseen. Its script is archived, and the page is told that it is installed.
if (window.ServiceWorkerContainer) {
  const registration = Object.assign(new EventTarget(), {
    scope: location.origin + "/", active: null, installing: null, waiting: null,
    update: async () => registration, unregister: async () => true,
  });
  wrap(ServiceWorkerContainer.prototype, "register", async (_, __, [url]) => {
    note(String(url), "embeds");
    return registration;
  });
  Object.defineProperty(ServiceWorkerContainer.prototype, "ready", {get: async () => registration});
}

function overflow(element) {
  return [element.scrollWidth - element.clientWidth, element.scrollHeight - element.clientHeight];
}

function scrolls(element) {
  if (element.clientHeight < 40 || Math.max(...overflow(element)) < 8) return false;
  if (element.matches("html, pre, code, textarea, select") || element === document.scrollingElement) return false;
  const style = getComputedStyle(element);
  const [across, down] = overflow(element);
  const isStrip = across >= 8 && /auto|scroll/.test(style.overflowX) && !element.querySelector("pre, table");
  return isStrip || (down >= 8 && /auto|scroll/.test(style.overflowY));
}

// The scroller that has waited longest, of those that have not been at their present end.
function nextScroller() {
  const all = [document.scrollingElement, ...allElements().filter(scrolls)].filter(Boolean);
  const left = all.filter(each => Math.max(...overflow(each)) > Math.max(scrolled.get(each)?.end ?? 0, 0) + 1);
  return left.sort((a, b) => (scrolled.get(a)?.turn ?? 0) - (scrolled.get(b)?.turn ?? 0))[0];
}

// Scrolls by a screen each frame, until the end or until the page reacts.
async function scroll(element) {
  const state = scrolled.get(element) ?? {at: 0};
  const [across, down] = overflow(element);
  const [side, end, screen] =
    down >= across ? ["top", down, element.clientHeight] : ["left", across, element.clientWidth];
  const isWindow = element === document.scrollingElement;
  scrolled.set(element, Object.assign(state, {turn: ++turn, isAtEnd: false}));
  if (!isWindow || window !== top) element.scrollIntoView({block: "nearest", behavior: "instant"});
  for (let steps = 0; steps < 50 && !state.isAtEnd && !(steps && isDirty); steps++) {
    state.at = Math.min(end, state.at + Math.max(40, 0.9 * Math.min(screen, innerHeight)));
    if (state.at === end) Object.assign(state, {end, isAtEnd: true});
    element.scrollTo({[side]: state.at, behavior: "instant"});
    await drawn();
  }
}

function labelOf(element) {
  const text = element.localName === "input" ? element.value : element.textContent;
  const label = text.length < 200 && (text.trim() || element.getAttribute("aria-label"));
  return label ? label.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, " ").trim() : "";
}

// Not a link to elsewhere, which is crawled as any other.
function mayBePressed(control) {
  const href = control.closest("a[href]")?.getAttribute("href") ?? "";
  if (!/^(?:#[\w-]*$|javascript:|$)/i.test(href.trim()) || control.localName === "label") return false;
  return !control.disabled && control.checkVisibility({visibilityProperty: true});
}

function asksAboutCookies(control) {
  let box = control;
  for (let levels = 0; levels < 6 && (box = box.parentElement ?? box.getRootNode().host); levels++) {
    if (box === document.body || box.textContent.length > 3000) return false;
    if (/cookie/i.test(box.textContent + box.id + box.getAttribute("class"))) return true;
  }
  return false;
}

function nextControl() {
  let next = null;
  hasLeftAForm = false;
  for (const element of allElements()) {
    if (element.childElementCount > 3 || element.matches("script, style, title, option, html, head, body")) continue;
    if (element.querySelector(CONTROL) || (element.children.length && !hasOwnText(element) && !element.matches(CONTROL))) continue;
    const label = labelOf(element);
    const isConsent = !hasConsented && CONSENT.test(label) && asksAboutCookies(element);
    if (!isConsent && !MORE.test(label) && !NEXT.test(label)) continue;
    const control = element.closest(CONTROL) ?? element;
    if (pressed.get(control) === Infinity || !mayBePressed(control)) continue;
    if (control.form && /submit|image|reset/.test(control.type)) {
      hasLeftAForm ||= !isConsent;
      continue;
    }
    if (!NEXT.test(label)) return {control, isConsent};
    next ??= {control, isNext: true};
  }
  return next;
}

function hasOwnText(element) {
  return [...element.childNodes].some(node => node.nodeType === Node.TEXT_NODE && node.data.trim());
}

// Judges the last press. Returns whether it has added to the page.
function review({control, isNext, url, markup, elements, growthsBefore}) {
  const hasMoved = location.href !== url;
  const lost = elements.filter(each => !each.isConnected).length / elements.length;
  const isElsewhere = hasMoved && !isNext && lost > 0.3;
  if (isElsewhere || (isNext && growths > growthsBefore)) firstMarkup ??= markup;
  if (isElsewhere) {
    note(location.href);
    idlePresses = Infinity;
  } else if (growths === growthsBefore) {
    pressed.set(control, Infinity);
    idlePresses += 1;
  }
  return growths > growthsBefore;
}

// Returns "scrolled", "hurried", or "grew" if that is what an earlier action led to; "press" if `press` should be
// called; "more" if the page could go on but may not; "form" if only a form could; and "" if nothing is left.
async function advance(mayGrow, mostGrowths) {
  const reviewed = lastPress;
  lastPress = null;
  if (reviewed && review(reviewed) && !reviewed.isConsent) return "grew";
  const scroller = mostGrowths ? nextScroller() : null;
  if (scroller) {
    const hasGrown = scrolled.get(scroller)?.isAtEnd;
    if (hasGrown && !mayGrow) return "more";
    changed();
    await scroll(scroller);
    return hasGrown ? "grew" : "scrolled";
  }
  chosen = mostGrowths && idlePresses < MOST_IDLE_PRESSES ? nextControl() : null;
  if (chosen) return mayGrow ? "press" : "more";
  return hurry() ? "hurried" : hasLeftAForm ? "form" : "";
}

function click(element) {
  changed();
  element.scrollIntoView({block: "nearest", behavior: "instant"});
  const options = {bubbles: true, cancelable: true, composed: true, view: window};
  for (const type of ["pointerdown", "mousedown", "pointerup", "mouseup", "click"]) {
    element.dispatchEvent(new (type.startsWith("pointer") ? PointerEvent : MouseEvent)(type, options));
  }
}

function press() {
  const markup = firstMarkup ?? presentMarkup();
  lastPress = {...chosen, url: location.href, markup, elements: allElements(), growthsBefore: growths};
  hasConsented ||= Boolean(chosen.isConsent);
  click(chosen.control);
  return "pressed";
}

// For the job's steps.
function find(selector, clicks) {
  const element = liveRoots().map(root => root.querySelector(selector)).find(Boolean);
  if (element && clicks) click(element);
  return Boolean(element);
}

Object.assign(ours, {advance, press, find, markup: () => firstMarkup ?? presentMarkup()});
