"""The settings page: the model and the delivery services, each with a test; the time zone; signing out."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse

from veille.doors.web.pages.page import CurrentPage, Form, Page, PageRoute, redirect, render
from veille.errors import NotFoundError, VeilleError
from veille.jobs.zones import zone_names
from veille.masking.redact import redact
from veille.records.setup import Connection

MODEL = "model"
FIRST_PROVIDER = "anthropic"

router = APIRouter(route_class=PageRoute)


@dataclass(frozen=True)
class FormOutcome:
    """What became of one of the page's forms."""

    form: str = ""
    error: VeilleError | None = None
    is_saved: bool = True
    is_tested: bool = False
    typed: Mapping[str, str] = field(default_factory=dict)  # to show again after a refusal; never a secret


@router.get("/settings")
def settings(page: CurrentPage, provider: str = "", saved: str = "") -> Response:
    return _settings_page(page, provider, FormOutcome(saved))


@router.post("/settings/timezone")
def save_timezone(page: CurrentPage, form: Form) -> Response:
    try:
        page.veille.setup.set({"VEILLE_TIMEZONE": form.get("VEILLE_TIMEZONE")})
    except VeilleError as error:
        return _answer(page, FormOutcome("timezone", error, is_saved=False), "")
    return _answer(page, FormOutcome("timezone"), "")


@router.post("/settings/model/{provider}")
def save_model(page: CurrentPage, provider: str, form: Form) -> Response:
    setup = page.veille.setup
    connection = _named(setup.providers(), provider)
    name, values = form.get("VEILLE_MODEL", ""), _values(connection, form)
    outcome = _save(page, MODEL, form, connection, lambda: setup.set_model(provider, name, values))
    return _answer(page, _tested(outcome, form, setup.test_model), provider)


@router.post("/settings/services/{service}")
def save_service(page: CurrentPage, service: str, form: Form) -> Response:
    setup = page.veille.setup
    connection = _named(setup.services(), service)
    outcome = _save(page, service, form, connection, lambda: setup.set(_values(connection, form)))
    return _answer(page, _tested(outcome, form, lambda: setup.test_service(service)), "")


@router.post("/sign-out")
def sign_out(request: Request, form: Form) -> Response:
    sessions, everywhere = request.app.state.sessions, bool(form.get("everywhere"))
    answer = HTMLResponse(render("signed_out.html", everywhere=everywhere))
    if everywhere:
        sessions.sign_out_everywhere(request, answer)
    else:
        sessions.sign_out(request, answer)
    return answer


def _named(connections: list[Connection], name: str) -> Connection:
    if found := next((each for each in connections if each.name == name), None):
        return found
    raise NotFoundError("There is no such provider or service", "Choose one under Settings.")


def _values(connection: Connection, form: Mapping[str, str]) -> dict[str, str | None]:
    """The field of a secret is always shown empty, so leaving it empty keeps the secret."""
    values: dict[str, str | None] = {}
    for each in connection.variables:
        typed = form.get(each.name)
        if typed is not None and (typed.strip() or not each.is_secret):
            values[each.name] = typed
        elif form.get(f"remove {each.name}"):
            values[each.name] = None
    return values


def _save(
    page: Page, name: str, form: Mapping[str, str], connection: Connection, save: Callable[[], object]
) -> FormOutcome:
    try:
        save()
    except VeilleError as error:
        shown = ["VEILLE_MODEL", *(each.name for each in connection.variables if not each.is_secret)]
        settings = page.veille.home.settings()
        typed = {each: redact(form[each], settings) for each in shown if each in form}
        return FormOutcome(name, error, is_saved=False, typed=typed)
    return FormOutcome(name)


def _tested(outcome: FormOutcome, form: Mapping[str, str], test: Callable[[], None]) -> FormOutcome:
    if not (outcome.is_saved and form.get("test")):
        return outcome
    try:
        test()
    except VeilleError as error:
        return FormOutcome(outcome.form, error, is_tested=True)
    return FormOutcome(outcome.form, is_tested=True)


def _answer(page: Page, outcome: FormOutcome, provider: str) -> Response:
    if outcome.is_tested or outcome.error:
        return _settings_page(page, provider, outcome)
    return redirect(f"/settings?saved={outcome.form}")


def _settings_page(page: Page, provider: str, outcome: FormOutcome) -> Response:
    setup = page.veille.setup
    providers, model = setup.providers(), setup.model()
    in_use, _, name = model.value.partition(":")
    chosen = _named(providers, provider or in_use or FIRST_PROVIDER)
    return page.show(
        "settings.html",
        error=None if outcome.is_saved else outcome.error,
        outcome=outcome,
        providers=providers,
        provider=chosen,
        model=model,
        model_name=name if chosen.name == in_use else "",
        model_problem=setup.model_problem(),
        services=setup.services(),
        known_models=setup.known_models(chosen.name),
        timezone=setup.timezone(),
        zones=zone_names(),
    )
