// Guards against losing what was typed, and against doing a thing twice.

const offline = document.getElementById("offline");

// The second click of a double click may fall on the next page, or on the button that took the place of the first.
addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button, a[download], a.button:not(footer *)")) event.preventDefault();
}, { capture: true });

// A console that restarted has forgotten this login and its CSRF token. Returns what stands in the way, if anything.
async function renewToken(form) {
  try {
    const response = await fetch("/new");
    if (response.status === 401) return offline.dataset.unsentLoggedOut;
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    form.elements.csrf.value = page.querySelector("[name=csrf]").value;
    return "";
  } catch {
    return offline.dataset.unsentUnreachable;
  }
}

for (const form of document.querySelectorAll("form[data-unsaved]")) {
  let unsaved = form.dataset.unsaved === "yes";
  let cleared = false;
  let isRenewing = false;
  form.addEventListener("input", () => (unsaved = true));
  form.addEventListener("submit", async (event) => {
    if (cleared) return;
    event.preventDefault();
    if (isRenewing) return;
    isRenewing = true;
    const trouble = await renewToken(form);
    isRenewing = false;
    offline.textContent = trouble;
    if (trouble) return;
    [cleared, unsaved] = [true, false];
    form.requestSubmit(event.submitter);
    cleared = false;
  });
  addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
}

// The console would refuse the whole form, so a file that is too large is caught here.
for (const input of document.querySelectorAll("input[data-max-bytes]")) {
  input.addEventListener("change", () => {
    const bytes = [...input.files].reduce((sum, file) => sum + file.size, 0);
    const tooLarge = bytes > Number(input.dataset.maxBytes);
    input.setCustomValidity(tooLarge ? input.dataset.tooLarge : "");
    input.reportValidity();
  });
}
