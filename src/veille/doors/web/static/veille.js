// Live progress, previews, drafts and keys. Everything else works without scripts.

import { keepDrafts } from "./drafts.js";
import { listenForKeys } from "./keys.js";
import { $, rememberBase } from "./page.js";
import { addPickers } from "./pickers.js";
import { lookAfterSaving, preview, suggestZone } from "./previews.js";
import { runLive } from "./running.js";
import { carryFile, limitUploads } from "./uploads.js";

const RELOAD_MS = 2000;

if ($("nav[aria-label=Main]")) rememberBase();
if ($("[data-suggest-zone]")) suggestZone($("[data-suggest-zone]"));
keepDrafts();
if ($("#job")) addPickers($("#job"));
limitUploads();
if ($("#opml_file")) carryFile($("#opml_file"));
lookAfterSaving($("#first-look"));
if ($("#run")) runLive($("#run"), $("#progress"), $("#sample"));
if ($("#job")) preview($("#job"));
if ($("[data-reload]")) setTimeout(() => location.reload(), RELOAD_MS);
listenForKeys();
