// Pickers for schedules, targets and models. Each writes the text of the field that it stands for,
// which is what the form sends. A text that a picker cannot express stays in view.

import { $, $$ } from "./page.js";

const DAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];
const AS_TEXT = "text";

// `8am` or `8:00` as a time field takes it; else nothing.
function clock(typed) {
  const [, hour, minute = "00", half] = typed.match(/^(\d\d?)(?::([0-5]\d))? ?([ap]m)?$/) ?? [];
  if (!hour || hour > 23 || !(half || typed.includes(":"))) return "";
  return `${String(half ? (hour % 12) + (half === "pm" ? 12 : 0) : hour).padStart(2, "0")}:${minute}`;
}

function schedule(picker, field, write) {
  const rhythm = $("select", picker);
  const [first, second] = $$("[type=time]", picker);
  const boxes = $$("[type=checkbox]", picker);

  function read(text) {
    if ([...rhythm.options].some((each) => each.value === text && "whole" in each.dataset)) return text;
    const [, days = "", at = ""] = text.match(/^(.+) at (.+)$/) ?? [];
    const times = at.split(" and ").map(clock);
    const named = days.replace(/^every /, "").split(", ").map((day) => day.match(/^(...)(?:(?:s|nes|rs|ur)?days?)?$/)?.[1]);
    const isDaily = ["every day", "daily"].includes(days);
    if (!times.every(Boolean) || times.length > (isDaily ? 2 : 1)) return AS_TEXT;
    [first.value, second.value] = [times[0], times[1] ?? second.value];
    if (isDaily) return times[1] ? "twice" : "every day";
    if (days === "weekdays") return days;
    if (!named.every((day) => DAYS.includes(day))) return AS_TEXT;
    for (const box of boxes) box.checked = named.includes(box.value);
    return "days";
  }

  function show() {
    for (const part of $$("[data-for]", picker)) {
      part.hidden = !part.dataset.for.split(",").includes(rhythm.value);
      for (const time of $$("[type=time]", part)) time.required = !part.hidden;
    }
    field.hidden = $(`#${field.id}-help`).hidden = rhythm.value !== AS_TEXT;
    const lacksDays = rhythm.value === "days" && !boxes.some((box) => box.checked);
    boxes[0].setCustomValidity(lacksDays ? "Choose at least one day." : "");
  }

  rhythm.value = read(field.value.toLowerCase());
  show();
  picker.addEventListener("input", () => {
    show();
    const days = boxes.filter((box) => box.checked).map((box) => box.value).join(", ");
    if ("whole" in rhythm.selectedOptions[0].dataset) write(rhythm.value);
    else if (rhythm.value === "twice") write(`every day at ${first.value} and ${second.value}`);
    else if (rhythm.value !== AS_TEXT) write(`${rhythm.value === "days" ? days : rhythm.value} at ${first.value}`);
  });
}

function targets(picker, field, write) {
  const [here] = $$("[type=checkbox]", picker);
  const [mail, hook] = $$("[data-address]", picker);
  for (const line of field.value.split("\n").map((each) => each.trim()).filter(Boolean)) {
    const known = $$("[type=checkbox]", picker).find((box) => box.value === line);
    if (known) known.checked = true;
    else if (!mail.value && /^(email:)?[^\s:@/,]+@[^\s:@/,]+$/.test(line)) mail.value = line.replace(/^email:/, "");
    else if (!hook.value && /^https?:/.test(line)) hook.value = line;
    else {
      const label = here.parentElement.cloneNode(true);
      Object.assign($("input", label), { value: line, checked: true });
      $("span", label).textContent = line;
      $(".ticks", picker).append(label);
    }
  }
  field.hidden = true;
  picker.addEventListener("input", ({ target }) => {
    const others = $$("[type=checkbox]", picker).slice(1);
    if (target === here && here.checked) {
      for (const box of others) box.checked = false;
      mail.value = hook.value = "";
    }
    const chosen = [...others.filter((box) => box.checked), mail, hook].map((each) => each.value.trim()).filter(Boolean);
    here.checked = !chosen.length && (here.checked || field.name === "deliver");
    write(here.checked ? here.value : chosen.join("\n"));
  });
  $("button", picker).addEventListener("click", () => {
    picker.remove();
    field.hidden = false;
    field.focus();
  });
}

function model(picker, field, write) {
  const [provider, name, known] = ["select", "input", "datalist"].map((each) => $(each, picker));
  const [, prefix = "", rest = ""] = field.value.match(/^(\w+):(.+)$/) ?? [];
  [provider.value, name.value] = [prefix, rest];
  if (field.form.elements.provider?.value || (field.value && !provider.value)) return picker.remove();
  field.hidden = true;
  name.setAttribute("list", (known.id = `${field.id}-known`));

  async function show() {
    const asked = provider.value;
    name.parentElement.hidden = !asked;
    const options = asked && (await fetch(`/preview/models?provider=${asked}`).then((answer) => answer.text(), () => ""));
    if (asked === provider.value) known.innerHTML = options; // one of our templates
  }

  show();
  picker.addEventListener("input", ({ target }) => {
    if (target === provider) {
      name.value = "";
      show();
    }
    write(provider.value && `${provider.value}:${name.value.trim()}`);
  });
}

export function addPickers(form) {
  for (const field of $$("[data-picker]", form)) {
    const picker = $(`#${field.dataset.picker}-picker`).content.firstElementChild.cloneNode(true);
    picker.setAttribute("aria-labelledby", `${field.id}-label`);
    field.before(picker);
    ({ schedule, targets, model })[field.dataset.picker](picker, field, (text) => {
      field.value = text;
      field.dispatchEvent(new Event("input", { bubbles: true }));
    });
    // A link or a refusal that leads to the field leads to its picker.
    if (field.hidden && (field.autofocus || location.hash === `#${field.id}`)) $("select, input", picker).focus();
  }
}
