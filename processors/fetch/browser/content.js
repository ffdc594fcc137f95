// Reads the page: its links as they appear, and its markup with the shadow roots in place.

const shadows = new WeakMap(); // Closed ones too.
const roots = new Set([document]);
const known = new Set();
let found = {links: [], embeds: []};
let isDirty = true;
let mostElements = 0;
let mostText = 0;
let linksSeen = 0;

function note(reference, kind = "links") {
  const url = URL.parse(reference, document.baseURI);
  if (!url?.protocol.startsWith("http") || known.has(url.href) || known.size > 100000) return;
  known.add(url.href);
  if (url.hash && isPlaceInThePage(url)) url.hash = "";
  found[kind].push(url.href);
}

// As in `#intro`, or in `#/guide?section=intro` on the page `#/guide`.
function isPlaceInThePage(url) {
  if (url.href.split("#")[0] !== location.href.split("#")[0]) return !/^#[/!]/.test(url.hash);
  const [route, query] = url.hash.slice(1).split("?");
  const isSameRoute = route === (location.hash.slice(1).split("?")[0] || "/");
  const names = isSameRoute ? [...new URLSearchParams(query).values()].filter(name => /\D/.test(name)) : [route];
  return names.length === 1 && Boolean(document.getElementById(names[0]));
}

function harvest(node) {
  if (node.matches?.("a[href], area[href]")) note(node.getAttribute("href"));
  for (const link of node.querySelectorAll?.("a[href], area[href]") ?? []) note(link.getAttribute("href"));
}

// What is still in the page is harvested at each look. What goes between two looks is harvested as it goes.
const observer = new MutationObserver(records => {
  isDirty = true;
  for (const record of records) {
    if (record.oldValue && record.target.matches?.("a")) note(record.oldValue);
    record.removedNodes.forEach(harvest);
  }
});

function watch(root) {
  roots.add(root);
  const what = {childList: true, characterData: true, attributeFilter: ["href"], attributeOldValue: true};
  observer.observe(root, {subtree: true, characterDataOldValue: false, ...what});
}

watch(document);
wrap(Element.prototype, "attachShadow", (attach, host, given) => {
  const root = attach.apply(host, given);
  shadows.set(host, root);
  watch(root);
  return root;
});

function liveRoots() {
  return [...roots].filter(root => root.isConnected);
}

function allElements() {
  return liveRoots().flatMap(root => [...root.querySelectorAll("*")]);
}

// Whether it has more elements, text or links than ever. A clock or a slide show changes the page, and adds nothing.
function hasGrown() {
  if (!isDirty) return false;
  isDirty = false;
  let [elements, text] = [0, 0];
  for (const root of roots) {
    if (!root.isConnected) continue;
    for (const element of root.querySelectorAll("*")) {
      elements += 1;
      if (element.shadowRoot && !roots.has(element.shadowRoot)) watch(element.shadowRoot);
    }
    text += (root.documentElement ?? root).textContent?.length ?? 0;
    harvest(root);
  }
  const grew = elements > mostElements || text > mostText + 8 || known.size > linksSeen;
  if (grew) [mostElements, mostText] = [Math.max(elements, mostElements), Math.max(text, mostText)];
  linksSeen = known.size;
  growths += grew;
  return grew;
}

let growths = 0;

function takeLinks() {
  const taken = found;
  found = {links: [], embeds: []};
  return taken;
}

const RAW_TEXT = /^(script|style|noscript|textarea|title|template|iframe|xmp)$/;
const escaped = text => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll('"', "&quot;");

// The node as it is shown: a host holds its shadow root, and a slot what is assigned to it.
function flattened(node) {
  if (node.nodeType === Node.TEXT_NODE) return escaped(node.data);
  if (node.nodeType !== Node.ELEMENT_NODE) return "";
  const name = node.localName;
  const shadow = shadows.get(node) ?? node.shadowRoot;
  const assigned = name === "slot" ? (node.assignedNodes?.() ?? []) : [];
  if (RAW_TEXT.test(name) || !(shadow || assigned.length || node.firstChild)) return node.outerHTML;
  const attributes = [...node.attributes].map(each => ` ${each.name}="${escaped(each.value)}"`).join("");
  const inside = assigned.length ? assigned : [...(shadow ?? node).childNodes];
  return `<${name}${attributes}>${inside.map(flattened).join("")}</${name}>`;
}

function presentMarkup() {
  const root = document.documentElement;
  if (!root) return "";
  return (document.doctype ? "<!DOCTYPE html>" : "") + (liveRoots().length > 1 ? flattened(root) : root.outerHTML);
}
