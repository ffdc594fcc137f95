// Numbers and colours the job's lines, and has the console check the job as one types.

const QUIET = 300;
const area = document.getElementById("text");
const form = area.form;
const verdict = document.getElementById("verdict");
const words = verdict.dataset;
const mirror = element("div", "mirror");
let drawn = [];
let timer;
let latest = 0;
let isChecking = false;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function coloured(line) {
  const [, lead, key = "", rest] = line.match(/^([\s-]*)([\w.]+(?=:(?:\s|$)))?(.*)$/s);
  const hash = [...rest.matchAll(/(?<![^\s[{,])(?:"[^"]*"|'[^']*')|(?<!\S)#/g)].find((found) => found[0] === "#");
  const cut = hash ? hash.index : rest.length;
  const comment = element("span", "comment", rest.slice(cut));
  return element("div", "", lead, element("span", "key", key), rest.slice(0, cut), comment);
}

// Only the lines that changed are drawn again, as a job may list thousands of seeds.
function draw() {
  const lines = area.value.split("\n");
  const shared = Math.min(lines.length, drawn.length);
  let head = 0;
  let tail = 0;
  while (head < shared && lines[head] === drawn[head]) head++;
  while (head + tail < shared && lines.at(-1 - tail) === drawn.at(-1 - tail)) tail++;
  const rows = [...mirror.children];
  const changed = document.createDocumentFragment();
  for (const line of lines.slice(head, lines.length - tail)) changed.append(coloured(line));
  mirror.insertBefore(changed, rows[rows.length - tail] ?? null);
  for (const row of rows.slice(head, rows.length - tail)) row.remove();
  drawn = lines;
  area.scrollTop = 0;
}

const rowAt = (line) => mirror.children[Math.min(line, drawn.length) - 1];

function markLines() {
  for (const row of mirror.querySelectorAll(".wrong")) row.classList.remove("wrong");
  for (const link of verdict.querySelectorAll("[data-line]")) rowAt(link.dataset.line).classList.add("wrong");
  area.setAttribute("aria-invalid", verdict.querySelector(".bad") !== null);
}

function problemNote({ line, key, message }) {
  const note = element("li", "note bad", message);
  if (key) {
    const setting = element("a", "", key);
    setting.href = `/manual?${new URLSearchParams({ setting: key })}`;
    setting.target = "_blank";
    note.prepend(setting, ": ");
  }
  if (line) {
    const link = element("a", "", words.atLine.replace("{line}", line));
    link.href = "#text";
    link.dataset.line = line;
    note.prepend(link, " ");
  }
  return note;
}

// The whole form is sent, uploads too, so that the check sees just what saving would.
async function notesOnTheText() {
  const body = new FormData(form);
  body.set("job", form.dataset.job);
  body.delete("once");
  try {
    const response = await fetch("/check", { method: "POST", body });
    if (!response.ok) return [element("li", "note warn", words.refused.replace("{status}", response.status))];
    const { problems, warnings } = await response.json();
    const notes = [...problems.map(problemNote), ...warnings.map((warning) => element("li", "note warn", warning))];
    return notes.length ? notes : [element("li", "note good", words.sound)];
  } catch {
    return [element("li", "note warn", words.unreachable)];
  }
}

// One check runs at a time, since a job with plugins takes a process.
async function check() {
  if (isChecking) return;
  isChecking = true;
  const mine = latest;
  const notes = await notesOnTheText();
  isChecking = false;
  if (mine !== latest) return check();
  verdict.replaceChildren(...notes);
  verdict.removeAttribute("aria-busy");
  markLines();
}

function checkSoon() {
  latest++;
  verdict.setAttribute("aria-busy", "true");
  verdict.querySelector(".good")?.replaceWith(element("li", "note info", "Checking…"));
  clearTimeout(timer);
  timer = setTimeout(check, QUIET);
}

area.addEventListener("input", () => {
  draw();
  checkSoon();
});

// Enter keeps the indent. Tab is left alone, so that it still leads out of the editor.
area.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.isComposing) return;
  const before = area.value.slice(0, area.selectionStart);
  const line = before.slice(before.lastIndexOf("\n") + 1);
  const indent = line.match(/^ */)[0] + (/^[^#]*:$/.test(line) ? "  " : "");
  // Unlike setRangeText, this can be undone.
  if (indent && document.execCommand("insertText", false, `\n${indent}`)) event.preventDefault();
});

verdict.addEventListener("click", (event) => {
  const line = Number(event.target.dataset.line);
  if (!line) return;
  event.preventDefault();
  const end = drawn.slice(0, line).join("\n").length;
  area.focus({ preventScroll: true });
  area.setSelectionRange(end, end);
  rowAt(line).scrollIntoView({ block: "center" });
});

form.elements.files.addEventListener("change", checkSoon);
form.elements.name?.addEventListener("input", checkSoon);
mirror.setAttribute("aria-hidden", "true");
area.before(mirror);
draw();
markLines();
if (!verdict.children.length) check();
