// Keeps the [data-live] parts of a page fresh, by fetching them again and patching what differs.

const PACE = 1000;
const PATIENCE = 10000;
let address = document.getElementById("poll").dataset.address;
let renewAt = 0;
const offline = document.getElementById("offline");

function patchAttributes(old, fresh) {
  // Whether a <details> is open is the reader's choice.
  for (const name of old.getAttributeNames()) {
    if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  if (old.name === "once") return; // a form stays the same form, so that sending it twice is noticed
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
}

// Nodes are kept wherever possible, and with them focus, hover and a click in progress.
function patch(old, fresh) {
  if (old.nodeName !== fresh.nodeName) return old.replaceWith(fresh);
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.isEqualNode(fresh)) return;
  patchAttributes(old, fresh);
  const kept = new Map([...old.children].filter((child) => child.id).map((child) => [child.id, child]));
  const wanted = new Set([...fresh.children].map((child) => child.id));
  for (const [id, child] of kept) if (!wanted.has(id)) child.remove();
  let place = old.firstChild;
  for (const child of [...fresh.childNodes]) {
    // A child with an id is only ever patched into its namesake: a button must not turn into another job's.
    if (child.id && kept.has(child.id)) {
      while (place && place !== kept.get(child.id)) place = removeAndAdvance(place);
    }
    if (place && (place.id || "") === (child.id || "")) {
      const next = place.nextSibling;
      patch(place, child);
      place = next;
    } else {
      old.insertBefore(child, place);
    }
  }
  while (place) place = removeAndAdvance(place);
}

function removeAndAdvance(node) {
  const next = node.nextSibling;
  node.remove();
  return next;
}

// Selected text holds its part still. So does pointing at, or tabbing to, a link in a list whose rows move
// ("moving" or "tail"), and scrolling down into a tail.
function isInUse(part) {
  const selection = getSelection();
  if (!selection.isCollapsed && selection.containsNode(part, true)) return true;
  const pointed = matchMedia("(hover: hover)").matches ? ", a:hover" : "";
  if (part.dataset.live === "tail" && part.getBoundingClientRect().top < 0) return true;
  return part.dataset.live !== "" && part.querySelector(`a:focus-visible${pointed}`) !== null;
}

function show(html) {
  const fresh = document.createElement("template");
  fresh.innerHTML = html;
  let held = false;
  for (const part of fresh.content.querySelectorAll("[data-live]")) {
    const old = document.getElementById(part.id);
    if (old && isInUse(old)) held = true;
    else if (old) patch(old, part);
  }
  // The next address may say what has been shown, so that only news is sent.
  if (!held) address = fresh.content.getElementById("poll").dataset.address;
}

function report(trouble) {
  document.body.classList.toggle("stale", trouble !== "");
  if (offline.textContent !== trouble) offline.textContent = trouble;
}

// A list that the job has outrun is loaded again if it was empty, or the job's state has changed. Otherwise, and while
// the reader is at work in it, a note says that it is out of date.
async function renewList() {
  const note = document.getElementById("outdated");
  const main = document.querySelector("main");
  if (!note || note.hidden || Date.now() < renewAt) return;
  if (!("stateChanged" in note.dataset || main.querySelector(".empty")) || isAtWork(main)) return;
  const began = Date.now();
  const response = await fetch(location.href, { cache: "no-store" });
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  renewAt = Date.now() + 10 * (Date.now() - began);
  if (!response.ok || isAtWork(main)) return;
  patch(main, fresh.querySelector("main"));
  address = document.getElementById("poll").dataset.address;
}

function isAtWork(main) {
  const inUse = main.querySelector(":is(input, select, textarea):focus, :is(article, td) details[open], article:hover");
  return inUse !== null || !getSelection().isCollapsed || main.getBoundingClientRect().top < -innerHeight / 2;
}

async function refresh() {
  try {
    const response = await fetch(address, { signal: AbortSignal.timeout(PATIENCE), cache: "no-store" });
    if (response.status === 401) return report(offline.dataset.loggedOut);
    if (response.status === 404) return report(offline.dataset.gone);
    if (!response.ok) return report(offline.dataset.refused.replace("{status}", response.status));
    show(await response.text());
    report("");
    await renewList();
  } catch {
    report(offline.dataset.unreachable);
  }
}

const event = (name) => new Promise((resolve) => document.addEventListener(name, resolve, { once: true }));
// An address may ask for a slower pace, as a multiple of the usual one.
const slowness = () => Number(new URL(address, location.href).searchParams.get("slow") ?? 1);
const pause = () => new Promise((resolve) => setTimeout(resolve, PACE * slowness()));

for (;;) {
  await pause();
  while (document.hidden) await event("visibilitychange");
  await refresh();
}
