// Runs in each frame before the page's own scripts, in one function with content.js and behaviour.js.
// This part tells whether the page is still at work. It keeps the browser's own functions, which a page may replace.

const {setTimeout: later, clearTimeout: cancel, setInterval: every, requestAnimationFrame: nextFrame} = window;
const whenIdle = window.requestIdleCallback;
const now = performance.now.bind(performance);
const NativePromise = Promise;
const runsScripts = !matchMedia("(scripting: none)").matches; // In a sandbox, no callback of ours is called either.
const ours = {};
Object.defineProperty(window, Symbol.for("toecrawl"), {value: ours});

const SHORT_MS = 1000; // A timer up to this long is waited for.
const LONG_MS = 10000; // One up to this long is fired early, once nothing else is left to do.
const TICKER_MS = 300; // An endless timer up to this long gets one turn after each change, as it may be polling for it.
const WORKER_MS = 2000;

const timers = new Map();
const idleMs = new Map(); // How long each callback's timers have run since the page last changed.
const tickers = new Set();
const tasks = new Set(); // Other work that is awaited, each until some time at most.

function wrap(owner, name, replacement) {
  if (typeof owner?.[name] === "function") owner[name] = new Proxy(owner[name], {apply: replacement});
}

function changed() {
  idleMs.clear();
  for (const timer of timers.values()) timer.isAwaited ||= timer.delay <= TICKER_MS;
}

function isTicker(key) {
  if (idleMs.get(key) >= SHORT_MS && tickers.size < 1000) tickers.add(key);
  return tickers.has(key);
}

function arm(start, repeats, [callback, wanted, ...rest]) {
  const delay = Math.max(0, Number(wanted) || 0);
  if (delay > LONG_MS) return start(callback, wanted, ...rest);
  const run = typeof callback === "function" ? callback : () => (0, eval)(String(callback));
  const key = delay + Function.prototype.toString.call(run).slice(0, 200);
  const timer = {delay, repeats, due: now() + delay, isAwaited: delay <= SHORT_MS && !isTicker(key)};
  timer.fire = () => {
    idleMs.set(key, (idleMs.get(key) ?? 0) + Math.max(delay, 50));
    if (repeats) Object.assign(timer, {due: now() + delay, isAwaited: !isTicker(key)});
    else timers.delete(id);
    run.apply(window, rest);
  };
  const id = start(timer.fire, delay);
  timers.set(id, timer);
  return id;
}

wrap(window, "setTimeout", (_, __, given) => arm(later, false, given));
wrap(window, "setInterval", (_, __, given) => arm(every, true, given));
for (const name of ["clearTimeout", "clearInterval"]) {
  wrap(window, name, (_, __, [id]) => {
    timers.delete(id);
    cancel(id);
  });
}

let hurried = 0;

function hurry() {
  const due = [...timers].filter(([, timer]) => timer.delay > SHORT_MS && !timer.repeats);
  if (!due.length || ++hurried > 2) return false;
  for (const [id, timer] of due.sort((a, b) => a[1].due - b[1].due)) {
    cancel(id);
    later(() => timers.has(id) && timer.fire());
  }
  return true;
}

function expect(ms) {
  const task = {until: now() + ms};
  tasks.add(task);
  return () => tasks.delete(task);
}

wrap(Worker.prototype, "postMessage", (post, worker, given) => {
  worker.addEventListener("message", expect(WORKER_MS / 2), {once: true});
  return post.apply(worker, given);
});
window.Worker = new Proxy(Worker, {
  construct(...given) {
    const worker = Reflect.construct(...given);
    const done = expect(WORKER_MS);
    for (const type of ["message", "error"]) worker.addEventListener(type, done, {once: true});
    return worker;
  },
});

function awaitResult(call, owner, given) {
  const result = call.apply(owner, given);
  const done = expect(LONG_MS);
  result.then(done, done);
  return result;
}

for (const name of ["compile", "compileStreaming", "instantiate", "instantiateStreaming"]) {
  wrap(window.WebAssembly, name, awaitResult);
}
for (const name of ["decrypt", "deriveBits", "deriveKey", "digest", "importKey"]) {
  wrap(window.SubtleCrypto?.prototype, name, awaitResult);
}
for (const [owner, name] of [[IDBFactory, "open"], [IDBObjectStore, "get"], [IDBObjectStore, "getAll"]]) {
  wrap(owner.prototype, name, (call, store, given) => {
    const request = call.apply(store, given);
    const done = expect(WORKER_MS);
    for (const type of ["success", "error"]) request.addEventListener(type, done, {once: true});
    return request;
  });
}

// Once only: a document that a script opens again may never be closed.
let isParsed = false;
document.addEventListener("readystatechange", () => (isParsed = true));

// The seconds for which the page is sure to be busy; 0 if it is not.
function busySeconds() {
  for (const task of tasks) if (task.until < now()) tasks.delete(task);
  if (tasks.size || (window === top && runsScripts && !isParsed)) return 0.02;
  let soonest = Infinity;
  for (const timer of timers.values()) if (timer.isAwaited) soonest = Math.min(soonest, timer.due);
  return soonest === Infinity ? 0 : Math.max(soonest - now(), 1) / 1000;
}

// A frame that is out of sight is never drawn.
function drawn() {
  if (!runsScripts) return null;
  return new NativePromise(resolve => {
    nextFrame(() => later(resolve));
    later(resolve, window === top ? 2000 : 100);
  });
}

function report() {
  const grew = hasGrown();
  if (grew) changed();
  return {grew, busy: busySeconds(), ...takeLinks()};
}

// Reports once the page has drawn, its observers have been told, and it has no task left.
async function look() {
  if (window === top && runsScripts) {
    await drawn();
    await new NativePromise(resolve => whenIdle(resolve, {timeout: 200}));
  }
  return report();
}

Object.assign(ours, {look, report});
