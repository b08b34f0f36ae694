// Keep what is typed in a form marked `data-keep`, until it is sent or the tab is closed.

import { $, $$, tab } from "./page.js";

const SENT = "sent draft";
const OPEN_FORM = "open form";
const hasReturned = performance.getEntriesByType("navigation")[0]?.type !== "navigate";

const keyOf = (form) => `draft ${form.getAttribute("action")} ${form.dataset.keep}`;
const fieldsOf = (form) => $$("input[name]:not([type=hidden], [type=password], [type=radio]), textarea, select[name]", form);
const stateOf = (field) => (field.type === "checkbox" ? "checked" : "value");

function isEdited(field) {
  if (field.type === "checkbox") return field.checked !== field.defaultChecked;
  return field.options ? !field.selectedOptions[0]?.defaultSelected : field.value !== field.defaultValue;
}

export const hasDraft = () => $$("form[data-keep]").flatMap(fieldsOf).some(isEdited);

// The version goes with the text, so that a draft of something that has changed since is refused.
function save(form) {
  const fields = [...fieldsOf(form), ...$$("[data-version], [data-kept]", form)];
  const draft = Object.fromEntries(fields.map((field) => [field.name, field[stateOf(field)]]));
  const isWorthKeeping = "filled" in form.dataset || fieldsOf(form).some(isEdited) || $$("[data-kept]", form).some((each) => each.value);
  tab.set(keyOf(form), isWorthKeeping ? draft : null);
}

function restore(form) {
  for (const [name, state] of Object.entries(tab.get(keyOf(form)) ?? {})) {
    const field = form.elements.namedItem(name);
    if (!field || field[stateOf(field)] === state) continue;
    field[stateOf(field)] = state;
    field.closest("details")?.setAttribute("open", "");
    if (form.id === "job") $("#restored").hidden = false;
  }
}

export function keepDrafts() {
  // A draft is dropped once veille has answered it: it is then saved, or back in its form with the refusal.
  if (tab.get(SENT) && !hasReturned) tab.set(tab.get(SENT), null);
  tab.set(SENT, null);
  for (const form of $$("form[data-keep]")) {
    if ("filled" in form.dataset && !hasReturned) save(form); // by a refusal or by the model, so it is the newer
    else restore(form);
    form.addEventListener("input", () => save(form));
    form.addEventListener("submit", () => tab.set(SENT, keyOf(form)));
  }
  leadBack($("#job"), $("#back-to-form"));
}

// The settings lead back to a job's form that was neither sent nor given up.
function leadBack(form, link) {
  if (link && tab.get(OPEN_FORM)) Object.assign(link, { href: tab.get(OPEN_FORM), hidden: false });
  if (!form) return;
  tab.set(OPEN_FORM, form.getAttribute("action"));
  form.addEventListener("submit", () => tab.set(OPEN_FORM, null));
  for (const each of $$("[data-discard]")) {
    each.addEventListener("click", () => [OPEN_FORM, keyOf(form)].forEach((key) => tab.set(key, null)));
  }
}
