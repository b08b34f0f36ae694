// Live progress, previews, drafts and keys. Everything else works without scripts.

import { keepDrafts } from "./drafts.js";
import { listenForKeys } from "./keys.js";
import { $, rememberBase } from "./page.js";
import { lookAfterSaving, preview, suggestZone } from "./previews.js";
import { runLive } from "./running.js";
import { limitUploads } from "./uploads.js";

const RELOAD_MS = 2000;

if ($("nav[aria-label=Main]")) rememberBase();
if ($("#job")) suggestZone($("#job"));
keepDrafts();
limitUploads();
lookAfterSaving($("#first-look"));
if ($("#run")) runLive($("#run"), $("#progress"), $("#sample"));
if ($("#job")) preview($("#job"));
if ($("[data-reload]")) setTimeout(() => location.reload(), RELOAD_MS);
listenForKeys();
