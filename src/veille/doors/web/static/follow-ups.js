// Show that a question is being answered, and send it with Ctrl+Enter. The form works without this.

import { $ } from "./page.js";

const form = $("#ask");
const hint = $("[aria-live]", form);
const usualHint = hint.textContent;

function showBusy(isBusy) {
  $("button", form).ariaBusy = isBusy ? "true" : null;
  hint.textContent = isBusy ? "Waiting for the answer…" : usualHint;
}

form.addEventListener("submit", () => showBusy(true));
addEventListener("pageshow", (event) => event.persisted && showBusy(false)); // after Back
form.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
});
