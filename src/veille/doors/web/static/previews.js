// The job form's previews, and the look at a job's page that follows a save.

import { $, $$, NO_ANSWER, post, tab } from "./page.js";
import { pointIn } from "./pointing.js";

const TYPING_PAUSE_MS = 250;
const LOOKING = "Looking at the page…";
const JUST_SAVED = "just saved";
const ONE_COLUMN = matchMedia("(max-width: 54rem)");

// Fills `target` from the server. A late answer never replaces a newer one.
function previewer(path, target, form) {
  const atFirst = target.innerHTML;
  let latest = 0;
  return {
    async show(waiting) {
      const turn = ++latest;
      const answer = post(path, form); // first, since `target` may hold fields of the form
      target.ariaBusy = "true";
      if (waiting) target.replaceChildren(Object.assign(document.createElement("p"), { className: "working", textContent: waiting }));
      const html = await answer.then((response) => response.text(), () => null);
      if (turn !== latest) return;
      target.ariaBusy = null;
      if (html === null) target.textContent = NO_ANSWER;
      else target.innerHTML = html; // one of our templates, which escape all outside text
    },
    clear() {
      latest++;
      target.ariaBusy = null;
      target.innerHTML = atFirst;
    },
  };
}

// On a phone there is no second column, and each preview stands under its field.
function place(sections, column) {
  column.hidden = ONE_COLUMN.matches;
  for (const section of sections) {
    if (ONE_COLUMN.matches) $(`#${section.dataset.beside}`).closest(".field").after(section);
    else column.append(section);
  }
}

// A new job keeps the time of whoever makes it. A refused form already holds what they chose.
export function suggestZone(form) {
  if (form.elements.job.value || $("[role=alert]")) return;
  $("#timezone").defaultValue ||= Intl.DateTimeFormat().resolvedOptions().timeZone ?? "";
}

export function preview(form) {
  const times = previewer("/preview/times", $("#times"), form);
  const seen = previewer("/preview/monitor", $("#seen"), form);
  let timer;
  form.addEventListener("input", ({ target }) => {
    const group = target.closest(".field")?.dataset.group;
    if (group === "Monitor") seen.clear();
    if (group !== "When") return;
    clearTimeout(timer);
    timer = setTimeout(() => times.show(), TYPING_PAUSE_MS);
  });
  form.addEventListener("submit", () => tab.set(JUST_SAVED, true));
  $("#look").addEventListener("click", () => seen.show(LOOKING));
  pointIn($("#seen"), form, {
    look: () => seen.show(LOOKING),
    offer: (wish) => previewer(`/preview/offers?wish=${wish}`, $("#offers"), form).show(LOOKING),
  });
  const sections = $$("[data-beside]");
  ONE_COLUMN.addEventListener("change", () => place(sections, $("#previews")));
  place(sections, $("#previews"));
  times.show();
}

export function lookAfterSaving(target) {
  if (target && tab.get(JUST_SAVED)) previewer(target.dataset.path, target).show(LOOKING);
  tab.set(JUST_SAVED, null);
}
