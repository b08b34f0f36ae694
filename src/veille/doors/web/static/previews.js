// The job form's previews, and the look at a job's page that follows a save.

import { $, $$, NO_ANSWER, post, tab } from "./page.js";
import { pointIn } from "./pointing.js";

const TYPING_PAUSE_MS = 250;
const LOOKING = "Looking at the page…";
const JUST_SAVED = "just saved";
const ONE_COLUMN = matchMedia("(max-width: 54rem)");

const groupOf = (control) => control.closest(".field")?.dataset.group;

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

// A new job keeps the time of whoever makes it, unless the settings name a zone.
export function suggestZone(field) {
  const here = [...field.options].find((each) => each.value === Intl.DateTimeFormat().resolvedOptions().timeZone);
  if (!here || field.value) return;
  for (const each of field.options) each.defaultSelected = each === here;
}

function previewTimes(form) {
  const times = previewer("/preview/times", $("#times"), form);
  let timer;
  form.addEventListener("input", ({ target }) => {
    if (!target.name || groupOf(target) !== "When") return;
    clearTimeout(timer);
    timer = setTimeout(() => times.show(), TYPING_PAUSE_MS);
  });
  times.show();
}

function previewPage(form) {
  const seen = previewer("/preview/monitor", $("#seen"), form);
  form.addEventListener("input", ({ target }) => groupOf(target) === "Monitor" && seen.clear());
  form.addEventListener("submit", () => tab.set(JUST_SAVED, true));
  $("#look").addEventListener("click", () => seen.show(LOOKING));
  pointIn($("#seen"), form, {
    look: () => seen.show(LOOKING),
    offer: (wish) => previewer(`/preview/offers?wish=${wish}`, $("#offers"), form).show(LOOKING),
  });
}

function previewPrice(form) {
  const price = previewer("/preview/price", $("#price"), form);
  const { picked, monitor_url: address } = form.elements;
  $("#read-price").addEventListener("click", () => price.show(LOOKING));
  $("#price").addEventListener("input", ({ target }) => (picked.value = target.value));
  address.addEventListener("input", () => {
    picked.value = "";
    price.clear();
  });
}

// A sample may cost money, so a second click while one is written asks for no other.
function previewBriefing(form) {
  const tried = previewer("/preview/briefing", $("#tried"), form);
  $("#try").addEventListener("click", () => $("#tried").ariaBusy || tried.show("Reading your sources, and writing a sample…"));
}

export function preview(form) {
  for (const [target, start] of [["#times", previewTimes], ["#seen", previewPage], ["#price", previewPrice], ["#tried", previewBriefing]]) {
    if ($(target)) start(form);
  }
  if (!$("#previews")) return;
  const sections = $$("[data-beside]");
  ONE_COLUMN.addEventListener("change", () => place(sections, $("#previews")));
  place(sections, $("#previews"));
}

export function lookAfterSaving(target) {
  if (target && tab.get(JUST_SAVED)) previewer(target.dataset.path, target).show(LOOKING);
  tab.set(JUST_SAVED, null);
}
