"""Choose which of another program's variables the imported jobs need, and name its models our way."""

from collections.abc import Iterator, Mapping
from urllib.parse import urlsplit

from veille.errors import InvalidError
from veille.jobs.spec import EFFORTS
from veille.records.imports import Bundle, ForeignJob, ForeignModel, Omission
from veille.settings import Settings
from veille.think.providers import CUSTOM, PROVIDERS
from veille.util.text import shorten

VariableGroup = dict[str, str]  # variables that belong together; "" for one that the source leaves unset

_SERVICE_VARIABLES = {
    "telegram": ("BOT_TOKEN", "HOME_CHANNEL", "BASE_URL"),
    "discord": ("BOT_TOKEN", "HOME_CHANNEL", "BASE_URL"),
    "slack": ("BOT_TOKEN", "HOME_CHANNEL", "BASE_URL"),
    "email": ("ADDRESS", "PASSWORD", "SMTP_HOST", "SMTP_PORT", "SMTP_USER", "HOME_ADDRESS"),
    "ntfy": ("TOPIC", "SERVER_URL", "TOKEN"),
}


def missing_variables(bundle: Bundle, settings: Settings) -> tuple[dict[str, str], list[Omission]]:
    """The variables to add to the home, and why others stay behind."""
    added: dict[str, str] = {}
    omissions = []
    model = bundle.model
    if model.name and model.provider not in PROVIDERS and not settings.get("model"):
        omissions.append(Omission("the model", f"{_no_provider(model)}; set VEILLE_MODEL"))
    for group in _groups(bundle):
        ours = {name: _home_value(name, settings) for name in group}
        differing = [name for name, value in ours.items() if value and value != group[name]]
        # Half of each side's settings would send one side's key to the other side's server.
        mixed = differing and any(ours[n] != group[n] for n in group if n.endswith(("_URL", "_HOST")))
        if not mixed:
            added |= {name: value for name, value in group.items() if value and not ours[name]}
        if left := [
            name for name, value in group.items() if value and value != ours[name] and name not in added
        ]:
            omissions.append(Omission(", ".join(left), f"veille has its own {', '.join(differing)}"))
    return added, omissions


def model_setting(model: ForeignModel, settings: Settings) -> str:
    """A job's model as `--model` takes it. Raises `InvalidError` if that would reach another server."""
    if model.base_url and not model.name:
        raise InvalidError("It has a base_url of its own, and names no model there")
    if not (model.provider and model.name):
        return model.name
    if model.provider not in PROVIDERS:
        raise InvalidError(_no_provider(model))
    provider = PROVIDERS[model.provider]
    variable = f"{provider.prefixes[0]}_BASE_URL"
    if model.base_url and _host_of_url(model.base_url) != _host_of_url(
        _home_value(variable, settings) or provider.url
    ):
        raise InvalidError(f"A job has no base_url of its own, and {variable} does not name this one")
    return f"{model.provider}:{_model_name(model)}"


def _groups(bundle: Bundle) -> Iterator[VariableGroup]:
    model, variables = bundle.model, bundle.variables
    if model.name and model.provider in PROVIDERS:
        own = model.provider == CUSTOM
        yield {
            "VEILLE_MODEL": model.name if own else f"{model.provider}:{_model_name(model)}",
            "VEILLE_BASE_URL": model.base_url if own else "",
            "VEILLE_API_KEY": model.key if own else "",
        }
    if bundle.reasoning_effort.lower() in EFFORTS:
        yield {"VEILLE_REASONING_EFFORT": bundle.reasoning_effort.lower()}
    used = {model.provider, *(job.model.provider for job in bundle.jobs if job.model)}
    for name in sorted(used & PROVIDERS.keys() - {CUSTOM}):
        yield _provider_group(model if name == model.provider else ForeignModel(provider=name), variables)
    targets = [each for job in bundle.jobs for each in _targets(job)]
    services = {target.lower().partition(":")[0] for target in targets}
    for service, endings in _SERVICE_VARIABLES.items():
        if services & {service, "all"}:
            yield {name: variables.get(name, "") for name in (f"{service.upper()}_{end}" for end in endings)}


def _targets(job: ForeignJob) -> tuple[str, ...]:
    return (*job.lists.get("deliver", ()), *job.lists.get("failure_deliver", ()))


def _provider_group(model: ForeignModel, variables: Mapping[str, str]) -> VariableGroup:
    provider = PROVIDERS[model.provider]

    def theirs(ending: str) -> str:
        return next(filter(None, (variables.get(f"{each}_{ending}") for each in provider.prefixes)), "")

    url, prefix = model.base_url or theirs("BASE_URL"), provider.prefixes[0]
    return {
        f"{prefix}_API_KEY": model.key or theirs("API_KEY"),
        f"{prefix}_BASE_URL": "" if _host_of_url(url) == _host_of_url(provider.url) else url,
    }


def _home_value(name: str, settings: Settings) -> str:
    is_setting = name.startswith("VEILLE_")
    return (
        settings.get(name.removeprefix("VEILLE_").lower()) if is_setting else settings.variable(name)
    ) or ""


def _model_name(model: ForeignModel) -> str:
    """A provider's own name for a model that may be written as OpenRouter writes it."""
    if model.provider in (CUSTOM, "openrouter"):
        return model.name
    name = model.name.removeprefix(f"{model.provider}/")
    return name.replace(".", "-") if model.provider == "anthropic" and name.startswith("claude") else name


def _host_of_url(url: str) -> str:
    try:
        return urlsplit(url).netloc.lower() or url
    except ValueError:
        return url


def _no_provider(model: ForeignModel) -> str:
    if not model.provider:
        return "Its settings name no provider for it"
    return f"veille has no provider {shorten(model.provider, 40)!r}"
