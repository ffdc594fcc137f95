// Numbers and colours the job's lines, and has the console check the job as one types.

const QUIET = 300;
const area = document.getElementById("text");
const form = area.form;
const verdict = document.getElementById("verdict");
const mirror = element("div", "mirror");
let drawn = [];
let timer;
let latest = 0;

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
  const note = element("li", "note bad", key ? `${key}: ${message}` : message);
  if (line) {
    const link = element("a", "", `Line ${line}`);
    link.href = "#text";
    link.dataset.line = line;
    note.prepend(link, " ");
  }
  return note;
}

// The check cannot see files that are still to be uploaded.
function concernsAnUpload({ message }) {
  const chosen = [...form.elements.files.files].map((file) => file.name);
  const kept = [...form.querySelectorAll("[data-kept]")].map((item) => item.dataset.kept);
  return [...chosen, ...kept].some((name) => message.includes(`files/${name}`));
}

async function notesOnTheText() {
  try {
    const response = await fetch("/api/check", {
      method: "POST",
      headers: { "Content-Type": "application/json", "X-CSRF-Token": form.elements.csrf.value },
      body: JSON.stringify({ name: form.dataset.job, text: area.value }),
    });
    if (!response.ok) return [element("li", "note warn", `Not checked: the console answered ${response.status}.`)];
    const { problems, warnings } = await response.json();
    const notes = problems.filter((problem) => !concernsAnUpload(problem)).map(problemNote);
    if (!notes.length) {
      notes.push(element("li", "note good", problems.length ? "Uploads are checked on saving." : "No problems found."));
    }
    return [...notes, ...warnings.map((warning) => element("li", "note warn", warning))];
  } catch {
    return [element("li", "note warn", "Not checked: the console is unreachable.")];
  }
}

async function check() {
  const mine = ++latest;
  const notes = await notesOnTheText();
  if (mine !== latest) return;
  verdict.replaceChildren(...notes);
  markLines();
}

area.addEventListener("input", () => {
  draw();
  latest++;
  clearTimeout(timer);
  timer = setTimeout(check, QUIET);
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

form.elements.files.addEventListener("change", check);
mirror.setAttribute("aria-hidden", "true");
area.before(mirror);
draw();
markLines();
// A refusal on saving may know more than the check does, as only saving loads plugins.
if (!verdict.children.length) check();
