// Keep what is typed in a form marked `data-keep`, until it is sent or the tab is closed.

import { $$, tab } from "./page.js";

const SENT = "sent draft";
const hasReturned = performance.getEntriesByType("navigation")[0]?.type !== "navigate";

const keyOf = (form) => `draft ${form.getAttribute("action")} ${form.dataset.keep}`;
const fieldsOf = (form) => $$("input:not([type=hidden]), textarea, select", form);
const stateOf = (field) => (field.type === "checkbox" ? "checked" : "value");

function isEdited(field) {
  if (field.type === "checkbox") return field.checked !== field.defaultChecked;
  return field.options ? !field.selectedOptions[0]?.defaultSelected : field.value !== field.defaultValue;
}

export const hasDraft = () => $$("form[data-keep]").flatMap(fieldsOf).some(isEdited);

// The version goes with the text, so that a draft of something that has changed since is refused.
function save(form) {
  const fields = [...fieldsOf(form), ...$$("[data-version]", form)];
  const draft = Object.fromEntries(fields.map((field) => [field.name, field[stateOf(field)]]));
  tab.set(keyOf(form), fieldsOf(form).some(isEdited) ? draft : null);
}

function restore(form) {
  for (const [name, state] of Object.entries(tab.get(keyOf(form)) ?? {})) {
    const field = form.elements.namedItem(name);
    if (!field || field[stateOf(field)] === state) continue;
    field[stateOf(field)] = state;
    field.closest("details")?.setAttribute("open", "");
  }
}

export function keepDrafts() {
  // A draft is dropped once veille has answered it: it is then saved, or back in its form with the refusal.
  if (tab.get(SENT) && !hasReturned) tab.set(tab.get(SENT), null);
  tab.set(SENT, null);
  for (const form of $$("form[data-keep]")) {
    if (hasReturned || !("historyOnly" in form.dataset)) restore(form);
    else tab.set(keyOf(form), null);
    form.addEventListener("input", () => save(form));
    form.addEventListener("submit", () => tab.set(SENT, keyOf(form)));
  }
}
