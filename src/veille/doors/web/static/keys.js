// The keyboard's shortcuts. A control names its own key in `aria-keyshortcuts`; j and k also walk a list of reports.

import { $, $$ } from "./page.js";

const CARD = "article.report";
const STEPS = { j: 1, k: -1 };

function walk(step) {
  const cards = $$(CARD);
  const at = cards.indexOf(document.activeElement.closest(CARD));
  const card = cards[at < 0 ? 0 : at + step];
  if (card) card.focus();
  else if (step > 0) $(".pager [rel=next]")?.click();
}

// Each report in a list has the same keys, which act on the one in focus.
function controlFor(key) {
  const card = document.activeElement.closest(CARD);
  return $$("[aria-keyshortcuts]").find(
    (control) => control.getAttribute("aria-keyshortcuts") === key && [null, card].includes(control.closest(CARD)),
  );
}

export function listenForKeys() {
  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, textarea, select")) return;
    const isLetter = /^[a-z]$/i.test(event.key);
    const key = isLetter && event.shiftKey ? `Shift+${event.key.toUpperCase()}` : event.key.toLowerCase();
    const control = controlFor(key);
    if (control?.matches("input, select")) control.focus();
    else if (control) event.repeat || control.click(); // a key that is held down must not mark report after report
    else if (Object.hasOwn(STEPS, key) && $(CARD)) walk(STEPS[key]);
    else if (key === "/" && $("nav[aria-label=Main]")) location.assign("/search");
    else return;
    event.preventDefault();
  });
}
