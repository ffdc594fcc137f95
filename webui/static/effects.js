// Shows what a form's change will do, as one types. The console words it.

const QUIET = 500;

async function preview(form, address) {
  const fields = new FormData(form);
  // An upload counts by its name, so that it is not sent with every key.
  for (const [name, value] of [...fields]) {
    if (!(value instanceof File)) continue;
    fields.delete(name);
    if (value.name) fields.set("uploads", `${fields.get("uploads") ?? ""}${value.name}\n`);
  }
  try {
    const response = await fetch(address, { method: "POST", body: new URLSearchParams(fields) });
    return response.ok ? await response.text() : "";
  } catch {
    return "";
  }
}

for (const box of document.querySelectorAll("[data-preview]")) {
  const form = box.closest("form");
  let timer;
  let edits = 0;
  let asking = false;

  // One question at a time: for a job that is not running, each takes a process.
  async function update() {
    if (asking) return;
    asking = true;
    const asked = edits;
    const html = await preview(form, box.dataset.preview);
    asking = false;
    if (asked !== edits) return update();
    box.replaceChildren(...new DOMParser().parseFromString(html, "text/html").body.children);
    box.removeAttribute("aria-busy");
  }

  form.addEventListener("input", () => {
    edits++;
    box.setAttribute("aria-busy", "true");
    clearTimeout(timer);
    timer = setTimeout(update, QUIET);
  });
}

// A link to a setting opens the editor with its line selected.
const area = document.querySelector("textarea[data-show-line]");
if (area) {
  const number = Number(area.dataset.showLine);
  const lines = area.value.split("\n");
  const end = lines.slice(0, number).join("\n").length;
  area.focus({ preventScroll: true });
  area.setSelectionRange(end - lines[number - 1].trimStart().length, end);
  document.querySelector(".mirror")?.children[number - 1]?.scrollIntoView({ block: "center" });
}
