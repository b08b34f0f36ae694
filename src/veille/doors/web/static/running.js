// Show the stages of a run as it goes.

import { hasDraft } from "./drafts.js";
import { $, $$, NO_ANSWER, post } from "./page.js";

async function* events(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const lines = (rest + read.value).split("\n");
    rest = lines.pop();
    yield* lines.filter(Boolean).map((line) => JSON.parse(line));
  }
}

export function runLive(form, panel, sample) {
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
    sample.replaceChildren();
    status.className = "";
    status.textContent = "Starting…";
    for (const step of steps) step.classList.remove("done");
    const end = await follow(event.submitter).catch(() => ({ error: NO_ANSWER }));
    enter(null);
    form.ariaBusy = null;
    status.textContent = end.error ?? end.said ?? "Done. ";
    if (end.sample) {
      panel.hidden = true;
      sample.innerHTML = end.sample; // one of our templates, which escape all outside text
      sample.focus({ preventScroll: true });
    } else if (!end.run) status.className = end.error ? "notice bad" : "notice";
    else if (hasDraft()) status.append(Object.assign(document.createElement("a"), { href: `/runs/${end.run}`, text: "See the run" }));
    else location.assign(`/runs/${end.run}`);
  });
}
