// Show that a question is being answered, keep it until veille has it, and send it with Ctrl+Enter.
// The form works without this.

import { $, $$ } from "./page.js";

const POLL_MS = 1500;

const form = $("#ask");
const box = $("textarea", form);
const hint = $("[aria-live]", form);
const usualHint = hint.textContent;
const { run } = $("#follow-ups").dataset;
const asked = $$(".exchange .question");

// A session may have ended, and the link that begins the next one opens another tab. So the tab cannot keep it.
function unsent(question) {
  const key = `question ${run}`;
  try {
    const kept = JSON.parse(localStorage.getItem(key));
    if (question) localStorage.setItem(key, JSON.stringify(question));
    else if (question === null) localStorage.removeItem(key);
    return kept;
  } catch {
    return null; // a browser may refuse storage
  }
}

function offerUnsent() {
  const kept = unsent();
  if (!kept) return;
  const hasArrived = location.hash.startsWith("#follow-up-") && asked.length > kept.after;
  const isShown = asked.slice(kept.after).some((each) => each.textContent.endsWith(kept.text.trim()));
  if (hasArrived || isShown || box.defaultValue) {
    if (box.value === kept.text && !box.defaultValue) setText("");
    unsent(null);
  } else {
    box.value = kept.text;
    $("#unsent").hidden = false;
    box.addEventListener("input", () => unsent(null), { once: true });
  }
}

function setText(text) {
  box.value = text;
  box.dispatchEvent(new Event("input", { bubbles: true })); // for its draft
}

async function reloadWhenAnswered() {
  const response = await fetch(`/api/runs/${run}/follow-ups`).catch(() => null);
  const waiting = response?.ok ? (await response.json()).filter((each) => each.waiting).length : Infinity;
  if (waiting < $$("[data-waiting]").length) location.reload();
  else if (!response || response.ok) setTimeout(reloadWhenAnswered, POLL_MS);
}

function showBusy(isBusy) {
  $("button", form).ariaBusy = isBusy ? "true" : null;
  hint.textContent = isBusy ? "Waiting for the answer…" : usualHint;
}

offerUnsent();
if ($("[data-waiting]")) setTimeout(reloadWhenAnswered, POLL_MS);
form.addEventListener("submit", () => {
  unsent({ text: box.value, after: asked.length });
  showBusy(true);
});
addEventListener("pageshow", (event) => event.persisted && showBusy(false)); // after Back
form.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
});
