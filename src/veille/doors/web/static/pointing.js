// Pointing at a line of the form's preview. What is chosen waits in a hidden field until the form is saved.

import { $ } from "./page.js";

// `look` draws the preview again; `offer` shows in it what a wish would do.
export function pointIn(preview, form, { look, offer }) {
  const { filters, select, monitor_url: address } = form.elements;
  const chosen = () => JSON.parse(filters.value || "[]");
  const isPart = ([, option]) => option === "select";
  let typed = select?.defaultValue;

  // The part that is pointed at also stands in the selector's field, if that is about this one page.
  function keep(all) {
    const [before, after] = [chosen(), all].map((each) => each.findLast(isPart)?.[2]);
    if (select && address && !$("#looked_at") && before !== after) {
      if (!before) typed = select.value;
      select.value = after ?? typed;
    }
    filters.value = all.length ? JSON.stringify(all) : "";
    filters.dispatchEvent(new Event("input", { bubbles: true }));
  }

  async function choose(change) {
    keep(change(chosen()));
    await look();
    ($("[data-undo]", preview) ?? $("#look")).focus();
  }

  select?.addEventListener("input", () => {
    if (address) filters.value = JSON.stringify(chosen().filter((each) => !isPart(each)));
  });
  address?.addEventListener("input", () => keep([]));
  // Saving takes the offer that is open. A line that is only chosen could mean either wish, so it asks once.
  form.addEventListener("submit", (event) => {
    const open = $(".offer[open] [data-filter]", preview);
    if (open) return keep([...chosen(), JSON.parse(open.dataset.filter)]);
    if (!$("[name=line]:checked", preview) || !$("#undecided").hidden) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    $("#undecided").hidden = false;
    $("[data-wish]", preview).focus();
  }, { capture: true });
  preview.addEventListener("click", async ({ target }) => {
    const { wish, filter, undo } = target.dataset;
    if (filter) await choose((all) => [...all, JSON.parse(filter)]);
    if (undo) await choose((all) => all.slice(0, -1));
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
