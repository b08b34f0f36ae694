"""Three short ways to a first job: a briefing, a page to watch and a price alert."""

import base64
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, count
from typing import Any, Literal
from urllib.parse import quote

from fastapi import APIRouter, Response

from veille.doors.web.pages import editing, fields, pointing
from veille.doors.web.pages.page import CurrentPage, Form, Page, PageRoute, redirect
from veille.errors import InvalidError, VeilleError
from veille.jobs.conditions import PRICE, STOCK, parse_condition
from veille.jobs.source_list import DEFAULT_SERVICE
from veille.jobs.spec import JobSpec
from veille.records.chat import Proposal
from veille.records.drafts import Draft
from veille.records.imports import Omission
from veille.records.inspection import Inspection
from veille.util.amounts import CURRENCY, POINT, SIGNS, amounts_in, is_amount, write_number
from veille.values.value import IN_STOCK

Start = Literal["briefing", "page", "price"]

MAX_OPML_BYTES = 1_000_000  # in base64, it must fit the guard's limit on a body

# The job's settings that each screen has a field for, and what it asks besides.
_SHARED = ("schedule", "timezone", "deliver", "language", "name")
_SETTINGS: dict[Start, tuple[str, ...]] = {
    "briefing": ("prompt", "model", *_SHARED),
    "page": ("monitor_url", "prompt", *_SHARED),
    "price": ("monitor_url", *_SHARED),
}
_ASKED = (
    *("addresses", "topics", "opml", "opml_name", "mail_user", "mail_server", "mail_folder"),
    *("filters", "picked", "limit", "in_stock"),
)
_SCHEDULES: dict[Start, str] = {"briefing": "every day at 08:00", "page": "every 1h", "price": "every 6h"}

# By job, for the page that follows its making. That is a redirect, so that a reload makes no second job.
_left_out: dict[str, Sequence[Omission]] = {}

router = APIRouter(route_class=PageRoute)


@router.get("/start")
def choose(page: CurrentPage) -> Response:
    return _choices(page)


@router.post("/start")
def from_sentence(page: CurrentPage, form: Form) -> Response:
    """Fill in the screen that can show all that the model proposes; failing that, the full form."""
    try:
        proposal = page.veille.suggest_job(form.get("sentence", ""))
    except VeilleError as error:
        return _choices(page, form.get("sentence", ""), error)
    values = fields.proposed(proposal)
    if fitting := _fitting(proposal, values):
        return _screen(page, *fitting, is_suggested=True)
    return editing.form_page(page, None, values, is_suggested=True)


@router.get("/start/{start}")
def screen(page: CurrentPage, start: Start) -> Response:
    return _screen(page, start, {})


@router.post("/start/{start}")
def create(page: CurrentPage, start: Start, form: Form) -> Response:
    try:
        job_id = _create(page, start, form)
    except VeilleError as error:
        return _screen(page, start, form, error)
    return redirect(f"/start/{start}/{job_id}")


@router.get("/start/{start}/{job}")
def what_happens_next(page: CurrentPage, start: Start, job: str) -> Response:
    found = page.veille.jobs.get(job)
    return page.show(
        "started.html",
        start=start,
        job=found,
        warnings=page.veille.jobs.warnings(found),
        left_out=_left_out.get(found.id, ()),
        dead=sum(bool(each.error) for each in page.veille.sources.list(found.id)),
    )


@router.post("/preview/briefing")
def preview_briefing(page: CurrentPage, form: Form) -> Response:
    try:
        tried = page.veille.drafts.sample(_draft(form))
    except VeilleError as error:
        return page.part("parts/refusal.html", message=error)
    return page.part("parts/tried.html", tried=tried, sample=tried.sample)


@router.post("/preview/price")
def preview_price(page: CurrentPage, form: Form) -> Response:
    try:
        seen = _look(page, form, {})
    except VeilleError as error:
        return page.part("parts/refusal.html", message=error)
    values = {each.name: each.text for each in seen.values}
    choices = list(_price_choices(seen))
    return page.part("parts/price.html", seen=seen, values=values, choices=choices, picked=form.get("picked"))


def _create(page: Page, start: Start, form: Mapping[str, str]) -> str:
    if start == "briefing":
        made = page.veille.drafts.create(_draft(form))
        _left_out[made.job_id] = made.refused
        return made.job_id
    settings = _settings(start, form)
    settings["monitor_url"] = _address(form)
    if start == "page":
        settings |= pointing.chosen_filters(form, JobSpec().changed(settings))[0]
    else:
        settings |= _alert(page, form)
    return page.veille.jobs.create(**settings).id


def _settings(start: Start, form: Mapping[str, str]) -> dict[str, Any]:
    settings = fields.changes({name: form.get(name, "").strip() for name in _SETTINGS[start]}, JobSpec())
    return settings | {"continuity": "prompt" in settings}


def _address(form: Mapping[str, str]) -> str:
    if address := JobSpec().changed({"monitor_url": form.get("monitor_url")}).monitor_url:
        return address
    raise InvalidError("--monitor-url: The address is missing", "Paste it from your browser.")


def _draft(form: Mapping[str, str]) -> Draft:
    user, server, folder = (form.get(f"mail_{each}", "").strip() for each in ("user", "server", "folder"))
    password = form.get("mail_password", "")
    if (user or server or password) and not (user and server and password):
        raise InvalidError("The mailbox needs a user name, a server and a password", "Fill in all three.")
    if set(server) & set("/@ "):
        raise InvalidError("That is not the name of a mail server", "Write it like imap.example.com.")
    try:
        opml = base64.b64decode(form.get("opml", ""), validate=True)
    except ValueError:
        raise InvalidError("The file did not arrive whole", "Choose it again.") from None
    draft = Draft(
        settings=_settings("briefing", form),
        addresses=[each for word in form.get("addresses", "").split() if (each := word.rstrip(",;"))],
        topics=[each.strip() for each in form.get("topics", "").splitlines() if each.strip()],
        opml=opml,
        mailbox=user and f"imaps://{quote(user, safe='')}@{server}/{quote(folder)}",
        password=password,
    )
    if not (draft.addresses or draft.topics or draft.opml or draft.mailbox):
        raise InvalidError("There is nothing to read yet", "Give a site, a topic, a file or a mailbox.")
    return draft


def _look(page: Page, form: Mapping[str, str], settings: Mapping[str, Any]) -> Inspection:
    return page.veille.monitors.check(_address(form), timeout=editing.LOOK_TIMEOUT, **settings)


def _price_choices(seen: Inspection) -> Iterator[tuple[str, str, str]]:
    """What the form sends for each price, its text, and its meaning. One that reads two ways is two."""
    for choice in seen.price_choices:
        doubtful = amounts_in(choice.text)[:1] if choice.amount is None else []
        readings = doubtful[0].readings if doubtful else {}
        for mark, number in sorted(readings.items(), key=lambda each: -each[1]):
            meaning = write_number(number) if number % 1 == 0 else f"a little over {int(number)}"
            yield f"{'point' if mark == POINT else 'comma'} {choice.option}", choice.text, meaning
        if not readings:
            yield f" {choice.option}", choice.text, ""


def _alert(page: Page, form: Mapping[str, str]) -> dict[str, Any]:
    """The settings of a price alert, once the page has been seen to give what they need."""
    limit, (decimal, _, value) = form.get("limit", "").strip(), form.get("picked", "").partition(" ")
    if not is_amount(limit):
        raise InvalidError("The limit is not an amount", "Write it like 300, 299.90 or 1 299,90 €.")
    under = parse_condition(f"{PRICE} < {limit}")
    if not under.number or under.number < 0:
        raise InvalidError("No price can fall under that limit", "Give one above zero.")
    when = [under.written, *([IN_STOCK] if form.get("in_stock") else [])]
    settings = {"values": [value] if value else None, "decimal": decimal}
    read = {each.name: each.text for each in _look(page, form, settings).values}
    if PRICE not in read:
        raise InvalidError("veille is not sure of the price", "Press “Read the price”, and pick it.")
    if (asked := _currencies(limit)) and (shown := _currencies(read[PRICE])) and asked.isdisjoint(shown):
        cause = f"The shop asks {read[PRICE]}, and veille converts no currency"
        raise InvalidError(cause, "Write the limit in the shop’s currency, as a number alone.")
    if IN_STOCK in when and STOCK not in read.keys() | {each.name for each in _look(page, form, {}).values}:
        raise InvalidError("The page does not say whether this is in stock", "Untick that box.")
    return settings | {"when": when}


def _currencies(text: str) -> set[str]:
    return {SIGNS.get(each, each) for each in re.findall(rf"{CURRENCY}|\b[A-Z]{{3}}\b", text)}


def _fitting(proposal: Proposal, values: Mapping[str, str]) -> tuple[Start, dict[str, str]] | None:
    """The screen for a proposed job, and what its fields hold. None if it would hide a setting."""
    start: Start | None = None
    spec, asked = proposal.job.spec, {}
    chosen = spec.differences().keys() - {"continuity"}
    tests = [parse_condition(each) for each in spec.when]
    limits = [each.text for each in tests if (each.name, each.test) == (PRICE, "<")]
    in_stock = any(each.test == IN_STOCK for each in tests)
    if len(limits) == 1 and len(tests) == 1 + in_stock:
        start, asked = "price", {"limit": limits[0], "in_stock": fields.ON * in_stock}
        chosen -= {"when", *(["values"] if spec.values == (PRICE,) else [])}
    elif "monitor_url" in proposal.request:
        start = "page"
    elif spec.sources and not any(each.options for each in spec.sources):
        pages = [each.address for each in spec.sources if each.kind == "url"]
        topics = [each.address for each in spec.sources if each.via == DEFAULT_SERVICE]
        if len(pages) + len(topics) == len(spec.sources):
            start, asked = "briefing", {"addresses": "\n".join(pages), "topics": "\n".join(topics)}
            chosen -= {"sources", "monitor_url"}
    return (start, {**values, **asked}) if start and chosen <= set(_SETTINGS[start]) else None


def _choices(page: Page, sentence: str = "", error: VeilleError | None = None) -> Response:
    has_model = not page.veille.setup.model_problem()
    return page.show("start.html", error=error, sentence=sentence, has_model=has_model)


def _free_name(page: Page) -> str:
    taken = {job.name.casefold() for job in page.veille.jobs.list(all=True)}
    names = chain(["Briefing"], (f"Briefing {number}" for number in count(2)))
    return next(each for each in names if each.casefold() not in taken)


def _screen(
    page: Page,
    start: Start,
    typed: Mapping[str, str],
    error: VeilleError | None = None,
    *,
    is_suggested: bool = False,
) -> Response:
    values = fields.texts(JobSpec(schedule=_SCHEDULES[start], name=_free_name(page) * (start == "briefing")))
    values = {name: values.get(name, "") for name in (*_SETTINGS[start], *_ASKED)}
    values |= {name: typed[name] for name in values.keys() & typed.keys()}
    shown = {name: values[name] for name in _SETTINGS[start]}
    return page.show(
        f"start_{start}.html",
        start=start,
        values=values,
        max_opml_bytes=MAX_OPML_BYTES,
        is_suggested=is_suggested,
        **editing.form_context(page, shown, error),
    )
