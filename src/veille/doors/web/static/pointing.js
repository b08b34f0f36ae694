// Pointing at a line of the form's preview. What is chosen waits in a hidden field until the form is saved.

import { $ } from "./page.js";

// `look` draws the preview again; `offer` shows in it what a wish would do.
export function pointIn(preview, form, { look, offer }) {
  async function choose(change) {
    const field = form.elements.filters;
    field.value = JSON.stringify(change(JSON.parse(field.value || "[]")));
    await look();
    ($("[data-undo]", preview) ?? $("#look")).focus();
  }

  preview.addEventListener("click", async ({ target }) => {
    const { wish, filter, undo } = target.dataset;
    if (filter) await choose((chosen) => [...chosen, JSON.parse(filter)]);
    if (undo) await choose((chosen) => chosen.slice(0, -1));
    if (!wish) return;
    await offer(wish);
    $("#offers summary")?.focus();
  });
  preview.addEventListener("change", async ({ target }) => {
    if (target.name === "line") return $("#offers").replaceChildren();
    await look();
    $("#looked_at")?.focus();
  });
  // Enter on a line would send the whole form.
  preview.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.target.name !== "line") return;
    event.preventDefault();
    event.target.click();
    $("[data-wish]", preview).focus();
  });
}
