// Live progress, previews, drafts and the "new" badges. Everything else works without scripts.

import { keepDrafts } from "./drafts.js";
import { $, $$ } from "./page.js";
import { lookAfterSaving, preview, suggestZone } from "./previews.js";
import { runLive } from "./running.js";

const RELOAD_MS = 2000;

// A report is new if it is later than the newest that this browser had shown before this tab was opened.
function markNew(reports) {
  const seen = Number((sessionStorage.seen ??= localStorage.seen ?? Date.now() / 1000));
  for (const report of reports) $(".badge", report).hidden = !(Number(report.dataset.time) > seen);
  localStorage.seen = Math.max(localStorage.seen ?? seen, ...reports.map((report) => report.dataset.time));
}

if ($("#job")) suggestZone($("#job"));
keepDrafts();
lookAfterSaving($("#first-look"));
if ($("#run")) runLive($("#run"), $("#progress"));
if ($("#job")) preview($("#job"));
if ($("[data-reload]")) setTimeout(() => location.reload(), RELOAD_MS);

addEventListener("keydown", (event) => {
  const search = $("[type=search]");
  if (event.key !== "/" || !search || event.target.matches("input, textarea, select")) return;
  event.preventDefault();
  search.focus();
});

markNew($$(".report[data-time]")); // last, since a browser may refuse storage
