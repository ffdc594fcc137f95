// "Try it": Enter in its field tries the page and saves nothing, and the button shows that it is at work.

const button = document.getElementById("try");
const idle = button.textContent;

document.getElementById("try_url").addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.isComposing) return;
  event.preventDefault();
  button.click();
});
button.form.addEventListener("submit", (event) => {
  button.textContent = event.submitter === button && !event.defaultPrevented ? button.dataset.busy : idle;
});
addEventListener("pageshow", () => (button.textContent = idle));
