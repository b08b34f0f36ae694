// Live progress, previews and the "new" badges. Everything else works without this file.

const TYPING_PAUSE_MS = 250;
const RELOAD_MS = 2000;
const NO_ANSWER = "veille did not answer. Check that it still runs, and reload this page.";

const $ = (selector, within = document) => within.querySelector(selector);
const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];

async function post(path, form, submitter) {
  const body = new URLSearchParams(new FormData(form, submitter));
  const response = await fetch(path, { method: "POST", body });
  if (!response.ok) throw new Error(response.statusText);
  return response;
}

async function* events(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const lines = (rest + read.value).split("\n");
    rest = lines.pop();
    yield* lines.filter(Boolean).map((line) => JSON.parse(line));
  }
}

function runLive(form, panel) {
  const steps = $$("li", panel);
  const status = $("[role=status]", panel);

  function enter(stage) {
    for (const step of steps) {
      if (step.ariaCurrent) step.classList.add("done");
      step.ariaCurrent = step.dataset.stage === stage ? "step" : null;
      if (step.ariaCurrent) status.textContent = step.dataset.doing;
    }
  }

  async function follow(submitter) {
    for await (const event of events(await post(`${form.action}/live`, form, submitter))) {
      if (event.stage) enter(event.stage);
      else return event;
    }
    return { error: NO_ANSWER };
  }

  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (form.ariaBusy) return;
    form.ariaBusy = "true";
    panel.hidden = false;
    status.className = "";
    status.textContent = "Starting…";
    for (const step of steps) step.classList.remove("done");
    const end = await follow(event.submitter).catch(() => ({ error: NO_ANSWER }));
    enter(null);
    form.ariaBusy = null;
    status.textContent = end.error ?? "Done.";
    if (end.run) location.assign(`/runs/${end.run}`);
    else status.className = "notice bad";
  });
}

// Returns a function that fills `target` from the server. A late answer never replaces a newer one.
function previewer(form, path, target) {
  let latest = 0;
  return async () => {
    const turn = ++latest;
    target.ariaBusy = "true";
    const html = await post(path, form).then((response) => response.text(), () => null);
    if (turn !== latest) return;
    target.ariaBusy = null;
    if (html === null) target.textContent = NO_ANSWER;
    else target.innerHTML = html; // one of our templates, which escape all outside text
  };
}

function preview(form) {
  const showTimes = previewer(form, "/preview/times", $("#times"));
  let timer;
  for (const field of $$("#schedule, #timezone, #active_hours, #jitter")) {
    field.addEventListener("input", () => {
      clearTimeout(timer);
      timer = setTimeout(showTimes, TYPING_PAUSE_MS);
    });
  }
  $("#look").addEventListener("click", previewer(form, "/preview/monitor", $("#seen")));
  $("#previews").hidden = false;
  showTimes();
}

// A report is new if it is later than the newest that this browser had shown before this tab was opened.
function markNew(reports) {
  const seen = Number((sessionStorage.seen ??= localStorage.seen ?? Date.now() / 1000));
  for (const report of reports) $(".badge", report).hidden = !(Number(report.dataset.time) > seen);
  localStorage.seen = Math.max(localStorage.seen ?? seen, ...reports.map((report) => report.dataset.time));
}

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
