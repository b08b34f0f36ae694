"""Any amount of findings ends in one report, and each reaches the model in exactly one committed run."""

import re

import pytest

from tests.support.feeds import entry, rss
from tests.support.model import calls, fails, hangs, says
from tests.support.tables import table
from veille.report.batches import MAX_BATCHES, MAX_CUT_OFFS

pytestmark = pytest.mark.both_databases

TOO_LONG = fails(400, "prompt is too long")
WAITING = "the next run has the rest"


def prompt_of(request):
    return request["messages"][1]["content"]


def stories(text):
    return [int(number) for number in re.findall(r"Story (\d+)", text)]


def retell(request):
    return "\n".join(f"- Story {number}" for number in stories(prompt_of(request)))


def small_context(chars):
    return lambda request: TOO_LONG if len(prompt_of(request)) > chars else retell(request)


@pytest.fixture
def backlog(veille, model, site):
    """Make a job whose feed has new entries, of which about 50 fill a batch."""

    def make(count, words=220, **settings):
        site.serve(rss(entry(0)))
        job = veille.jobs.create("1h", "Brief me.", monitor_url=site.url(), read_all=True, **settings)
        model.script("[SILENT]")
        veille.runs.now(job.id)
        model.requests.clear()
        model.default = retell
        site.serve(rss(*(entry(number, description="word " * words) for number in range(1, count + 1))))
        return job.id

    return make


def drain(veille, job):
    runs = []
    while (run := veille.runs.now(job)).status == "reported":
        runs.append(run)
    assert run.status == "unchanged", run.error
    return runs


def test_what_fits_takes_one_request(veille, model, backlog):
    assert veille.runs.now(backlog(10)).model_calls == 1


def test_several_batches_end_in_one_merged_report(veille, model, backlog):
    job = backlog(70)
    model.script("First half", "Second half", "Both halves")
    assert veille.runs.now(job).report == "Both halves"
    assert stories(model.prompts[0] + model.prompts[1]) == list(range(1, 71))
    assert re.findall(r"\w+ half", model.prompts[2]) == ["First half", "Second half"]


@pytest.mark.parametrize("merge", [fails(500), "[SILENT]", TOO_LONG], ids=["fails", "silent", "too long"])
def test_without_a_merge_the_batches_texts_are_sent(veille, model, backlog, merge):
    job = backlog(70)
    model.script("First half", "Second half", merge)
    assert veille.runs.now(job).report == "First half\n\nSecond half"


TEA = "- Green tea rose to $4 a pound: https://tea.test/green\n- The harvest in Assam is late."
RICE = "- Brown rice fell to $2 a pound: https://rice.test/brown\n- India has lifted its export ban."
TEA_ZH, RICE_ZH = (
    "绿茶价格上涨到每斤四元，阿萨姆的收成推迟了。",
    "糙米价格下跌到每斤两元，印度取消了出口禁令。",
)


@table(
    ("parts", "merge", "is_sent"),
    {
        "a remark": ((TEA, RICE), "I have merged the reports.", False),
        "a remark in a block": ((TEA, RICE), "<report>J'ai fusionné les rapports.</report>", False),
        "a remark with the links": (
            (TEA, RICE),
            "Merged: https://tea.test/green https://rice.test/brown",
            False,
        ),
        "a remark on short parts": (("Tea is $4.", "The shop is shut."), "I have merged the reports.", False),
        "a remark in Chinese": ((TEA_ZH, RICE_ZH), "我已经合并了这些报告。", False),
        "only one of the parts": ((TEA, RICE), TEA, False),
        "the links are gone": ((TEA, RICE), "Green tea rose to $4, and brown rice fell to $2.", False),
        "all of both": ((TEA, RICE), f"## Prices\n{RICE}\n{TEA}", True),
        "a short choice": (
            (TEA, RICE),
            "[Tea](https://tea.test/green) is up at $4, [rice](https://rice.test/brown) fell to $2.",
            True,
        ),
        "a short choice in Chinese": ((TEA_ZH, RICE_ZH), "绿茶上涨到四元，而糙米下跌到两元。", True),
    },
)
def test_a_merge_replaces_the_parts_only_if_it_is_made_of_them(veille, model, backlog, parts, merge, is_sent):
    job = backlog(70)
    veille.jobs.edit(job, fetch=["tea.test", "rice.test"])
    model.script(*parts, merge)
    run = veille.runs.now(job)
    assert run.report == (merge if is_sent else "\n\n".join(parts))
    assert bool(run.warnings) != is_sent


def test_a_silent_batch_adds_nothing_and_needs_no_merge(veille, model, backlog):
    job = backlog(70)
    model.script("[SILENT]", "Second half")
    assert veille.runs.now(job).report == "Second half"
    assert len(model.requests) == 2


def test_300_entries_that_are_refused_as_too_long_are_each_told_once(veille, model, backlog):
    job = backlog(300, words=20)
    model.default = small_context(6_000)
    runs = drain(veille, job)
    assert stories("\n".join(run.report for run in runs)) == list(range(1, 301))
    assert [WAITING in run.report for run in runs] == [True] * (len(runs) - 1) + [False]


def test_a_model_with_a_small_context_gets_more_batches_and_leaves_no_backlog(veille, model, backlog):
    job = backlog(100)
    model.default = small_context(12_000)
    run = veille.runs.now(job)
    assert stories(run.report) == list(range(1, 101))
    assert run.model_calls > MAX_BATCHES + 1
    assert WAITING not in run.report


def lots(text):
    return [int(number) for number in re.findall(r"lot(\d+)x", text)]


def catalogue(count):
    return " ".join(f"lot{number}x" for number in range(count))


def test_a_single_finding_that_is_too_long_is_read_to_its_end_and_the_next_whole(
    veille, model, site, backlog
):
    job = backlog(0)
    site.serve(rss(entry(1, description=catalogue(4000)), entry(2, description="word " * 400 + "end")))
    model.default = small_context(4_000)
    reports = drain(veille, job)
    shown = "\n".join(veille.runs.transcript(run.id).diff for run in reports)
    assert lots(shown) == list(range(4000))
    assert "word " * 400 + "end" in shown
    assert reports[0].warnings == ()


def test_a_finding_of_a_megabyte_is_read_in_one_run(veille, model):
    source = veille.jobs.create("1h", "Collect.", name="source")
    chained = veille.jobs.create("1h", "Sum up.", context_from="source")
    model.script(catalogue(105_000))
    veille.runs.now(source.id)
    assert WAITING not in veille.runs.now(chained.id).report
    assert lots("".join(model.prompts)) == list(range(105_000))


def test_the_next_run_goes_on_where_a_finding_was_left(veille, model, site, backlog):
    job = backlog(0)
    site.serve(rss(entry(1, description=catalogue(20_000))))
    model.script("First piece", fails(503))
    first, second = drain(veille, job)
    assert WAITING in first.report
    assert lots("\n".join(veille.runs.transcript(run.id).diff for run in (first, second))) == list(
        range(20_000)
    )


def test_a_model_that_refuses_every_size_fails_the_run_and_loses_nothing(veille, model, backlog):
    job = backlog(70)
    model.default = TOO_LONG
    assert "too long" in veille.runs.now(job).error
    model.default = retell
    assert stories(veille.runs.now(job).report) == list(range(1, 71))


def test_the_earlier_reports_shrink_with_the_batch(veille, model, site, backlog):
    job = backlog(1, words=1, continuity=True)
    model.script("Rain fell all day. " * 500)
    veille.runs.now(job)
    site.serve(rss(entry(2)))
    model.default = small_context(4_000)
    assert veille.runs.now(job).report == "- Story 2"


def test_a_run_takes_a_bounded_number_of_batches_and_says_so_though_the_model_is_silent(
    veille, model, backlog
):
    job = backlog(60 * MAX_BATCHES)
    model.default = "[SILENT]"
    run = veille.runs.now(job)
    assert run.model_calls == MAX_BATCHES
    assert f"({60 * MAX_BATCHES - len(stories(''.join(model.prompts)))} findings)" in run.report


def test_the_notice_of_a_backlog_survives_the_ledger(veille, model, backlog, monkeypatch):
    monkeypatch.setenv("VEILLE_JUDGE_MODEL", "off")
    job = backlog(150, continuity=True)
    model.script("- The same news", fails(500), "- The same news", fails(500))
    assert [WAITING in veille.runs.now(job).report for _ in range(2)] == [True, True]


def test_a_later_batch_that_fails_waits_and_the_earlier_one_commits(veille, model, backlog):
    job = backlog(70)
    model.script(retell, fails(503))
    first, second = drain(veille, job)
    assert WAITING in first.report
    assert stories(first.report + second.report) == list(range(1, 71))


def test_a_report_that_is_json_stays_so_while_more_is_waiting(veille, model, backlog):
    job = backlog(70)
    model.script('{"stories": 1}', fails(503))
    run = veille.runs.now(job)
    assert run.report == '{"stories": 1}'
    assert any(WAITING in warning for warning in run.warnings)


def test_a_later_batch_that_hangs_is_given_up_in_time_to_commit(veille, model, backlog):
    job = backlog(70)
    veille.jobs.edit(job, timeout="4s")
    model.script("First half", hangs())
    assert veille.runs.now(job).report.startswith("First half\n\nMore is waiting")


def test_a_budget_that_runs_out_commits_what_it_paid_for(veille, model, backlog, clock):
    job = backlog(70, daily_tokens=300)
    first = veille.runs.now(job)
    assert first.model_calls == 2
    clock.skip(days=1)
    veille.jobs.edit(job, daily_tokens=1_000_000)
    assert stories(first.report + veille.runs.now(job).report) == list(range(1, 71))


def test_the_first_batch_is_small_when_few_dollars_are_left(veille, model, backlog, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "for-the-loopback-server")
    monkeypatch.setenv("OPENAI_BASE_URL", model.url)
    job = backlog(70, model="openai:gpt-4o", daily_cost="$0.04")  # about 10,000 tokens
    model.default = "Noted."
    veille.runs.now(job)
    assert 5 <= len(stories(model.prompts[0])) <= 10


def test_batches_are_smaller_after_a_run_that_paid_and_failed(veille, model, backlog):
    job = backlog(70)
    model.script(says(reasoning="Let me think."))
    assert veille.runs.now(job).status == "failed"
    veille.runs.now(job)
    assert len(stories(model.prompts[1])) <= len(stories(model.prompts[0])) / 2


def test_a_model_whose_answer_holds_40_items_stumbles_once_on_60_a_day(veille, model, site, backlog):
    job, cut_off = backlog(0), []

    def forty_at_most(request):
        if len(stories(prompt_of(request))) <= 40:
            return retell(request)
        cut_off.append(request)
        return says("- Story", cut_off=True)

    model.default = forty_at_most
    for first in (1, 61, 121, 181):
        site.serve(rss(*map(entry, range(first, first + 60))))
        assert stories(veille.runs.now(job).report) == list(range(first, first + 60))
    assert len(cut_off) == 1


def test_a_model_that_is_always_cut_off_is_given_up_after_a_few_requests(veille, model, backlog):
    job = backlog(70, words=1)
    model.default = says("On and on", cut_off=True)
    run = veille.runs.now(job)
    assert (run.status, run.model_calls, len(veille.findings.list(job))) == ("failed", MAX_CUT_OFFS + 1, 70)


def test_a_finding_that_takes_many_requests_holds_up_no_other(veille, model, site, backlog):
    job = backlog(0)
    site.serve(rss(entry(1, description=catalogue(20_000)), entry(2)))
    model.script(retell, fails(503))
    assert stories(veille.runs.now(job).report) == [2]


def test_of_a_backlog_the_oldest_come_first_whatever_their_source(veille, model, site):
    job = veille.jobs.create("1h", "Brief me.", sources=[site.url("/0"), site.url("/1")], read_all=True).id
    for numbers in ([0, 1], range(2, 142)):
        for feed in (0, 1):
            dated = (
                entry(
                    n, description="word " * 220, pubDate=f"Mon, 01 Jan 2024 {n // 60:02}:{n % 60:02}:00 GMT"
                )
                for n in numbers
                if n % 2 == feed
            )
            site.serve(rss(*dated), f"/{feed}")
        veille.findings.collect(job)
    model.script(retell, fails(503))
    told = sorted(stories(veille.runs.now(job).report))
    assert told == list(range(2, 2 + len(told)))
    assert 40 < len(told) < 60


@table("lines", {"many lines": (lambda text: text.split()), "one long line": (lambda text: [text])})
def test_a_first_look_at_a_long_page_is_read_to_its_end(veille, model, site, lines):
    site.serve("".join(f"<p>{line}</p>" for line in lines(catalogue(16_000))))
    run = veille.runs.now(veille.jobs.create("1h", "Is lot 15,999 there?", monitor_url=site.url()).id)
    assert lots("".join(model.prompts)) == list(range(16_000))
    assert run.warnings == ()


def test_a_batch_sees_the_notes_and_the_memory_of_the_one_before(veille, model, backlog):
    job = backlog(70, memory="write")
    note, fact = (
        calls("notepad_set", key="lead", value="sodium"),
        calls("memory_add", target="memory", text="Anodes"),
    )
    model.script(note, fact, "First half")
    veille.runs.now(job)
    assert "lead: sodium" in model.prompts[3]
    assert "Anodes" in model.prompts[3]


def test_the_notes_of_a_batch_that_failed_are_not_kept(veille, model, site, backlog):
    job = backlog(70)
    kept, dropped = (calls("notepad_set", key=key, value="yes") for key in ("kept", "dropped"))
    model.script(kept, "First half", dropped, fails(500))
    drain(veille, job)
    assert "## Notepad\n```data\nkept: yes\n```" in model.prompts[-1]


def test_the_fallback_takes_over_from_the_batch_that_failed(veille, model, backlog):
    job = backlog(70, fallback_model="spare")
    model.script(retell, fails(500))
    assert stories(veille.runs.now(job).report) == list(range(1, 71))
    assert [request["model"] for request in model.requests] == ["scripted", "scripted", "spare", "spare"]


def test_a_request_that_is_too_long_shrinks_before_the_fallback_is_asked(veille, model, backlog):
    job = backlog(10, fallback_model="spare")
    model.script(TOO_LONG)
    assert veille.runs.now(job).model == "custom:scripted"


def test_seven_long_reports_of_another_job_all_arrive_whole(veille, model):
    source = veille.jobs.create("1h", "Collect.", name="source")
    chained = veille.jobs.create("1h", "Sum up.", context_from="source")
    for number in range(1, 8):
        model.script("word " * 1_600 + f"Story {number}")
        veille.runs.now(source.id)
    model.default = small_context(20_000)
    assert stories(veille.runs.now(chained.id).report) == list(range(1, 8))


def test_another_jobs_last_report_is_marked_as_seen_when_nothing_is_new(veille, model):
    source = veille.jobs.create("1h", "Collect.", name="source")
    chained = veille.jobs.create("1h", "Sum up.", context_from="source")
    for job in (source, chained, chained):
        veille.runs.now(job.id)
    assert ["already seen" in prompt for prompt in model.prompts[1:]] == [False, True]


def test_a_change_comes_with_all_of_a_small_page_and_the_period_covered(veille, model, site):
    page = (
        "<h1>Boots</h1><p>Price: $280</p>" + "".join(f"<p>Fact {word}</p>" for word in "abcde") + "<p>{}</p>"
    )
    job = veille.jobs.create("1h", "In stock and under 300?", monitor_url=site.url())
    for stock in ("Sold out", "In stock"):
        site.serve(page.format(stock))
        veille.runs.now(job.id)
    assert "Price: $280" in model.prompts[-1]
    assert "This report covers the time since" in model.prompts[-1]


def test_the_model_and_the_reader_are_told_of_a_source_that_could_not_be_checked(veille, model, site, hook):
    job = veille.jobs.create("1h", "Brief me.", sources=[site.url(), hook.url()])
    for feed in (site, hook):
        feed.serve(rss(entry(0)))
    veille.runs.now(job.id)
    site.serve(rss(entry(1)))
    hook.serve("Oops", status=503)
    model.default = retell
    assert veille.runs.now(job.id).report.startswith(
        f"- Story 1\n\nCould not be checked:\n\n- {hook.url()}: "
    )
    assert hook.url() in model.prompts[-1].partition("## Could not be checked")[2]


def test_an_entry_that_two_feeds_carry_reaches_the_model_once(veille, model, site, hook):
    job = veille.jobs.create("1h", "Brief me.", sources=[site.url(), hook.url()])
    for number in (0, 1):
        for feed in (site, hook):
            feed.serve(rss(entry(number)))
        veille.runs.now(job.id)
    assert stories("".join(model.prompts)) == [1]


@table(
    ("ending", "said"),
    {
        "--stop-after": ({"stop_after": 1}, "findings untold."),
        "the last of --repeat": ({"repeat": 1}, "No run is scheduled for the rest"),
    },
)
def test_a_job_that_ends_promises_no_next_run(veille, model, backlog, ending, said):
    job = backlog(70)
    veille.jobs.edit(job, **ending)
    veille.jobs.resume(job, run_now=True)
    model.script(retell, fails(503))
    (run,) = veille.tick()
    assert veille.jobs.get(job).state == "completed"
    assert said in run.report
    assert WAITING not in run.report


@table(("provider",), {"a server that refuses": ("custom",), "a server that cuts": ("ollama",)})
def test_notes_that_fill_the_context_are_named(veille, model, provider):
    job = veille.jobs.create("1h", "Go.")
    veille.notepads.set(job.id, "seen", "one more thing " * 2000)
    model.provider, model.context_tokens = provider, 2048
    assert f"shorten it with 'veille notepad {job.id}'" in veille.runs.now(job.id).error


def test_other_parts_that_fill_the_context_are_named(veille, model):
    model.context_tokens = 1024
    job = veille.jobs.create("1h", "Go on and on. " * 600)
    assert "The job's prompt takes" in veille.runs.now(job.id).error
    veille.jobs.edit(job.id, prompt="Go.")
    veille.memory.add("Likes tea and cake. " * 350)
    assert "Memory takes" in veille.runs.now(job.id).error
