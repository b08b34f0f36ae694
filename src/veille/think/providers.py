"""Which model a job uses, where it is served and with which key. No SDK is imported here."""

from dataclasses import dataclass, field
from urllib.parse import urlsplit

from veille.errors import BlockedError, InvalidError
from veille.jobs.spec import EFFORTS, JobSpec
from veille.settings import Settings
from veille.util.language import phrase
from veille.util.text import is_web_address

CUSTOM = "custom"
MAX_RETRIES = 10


@dataclass(frozen=True)
class Provider:
    """Where a provider is served. Its variables are `PREFIX_API_KEY` and `PREFIX_BASE_URL`."""

    url: str
    prefixes: tuple[str, ...]
    needs_key: bool = True
    prices: str | None = None  # its id in genai-prices
    profiles: str | None = None  # its id in pydantic-ai, where that serves it through OpenAI's SDK


PROVIDERS = {
    "openai": Provider("https://api.openai.com/v1", ("OPENAI",), prices="openai"),
    "anthropic": Provider("https://api.anthropic.com", ("ANTHROPIC",), prices="anthropic"),
    "google": Provider(
        "https://generativelanguage.googleapis.com/v1beta/openai", ("GEMINI", "GOOGLE"), prices="google"
    ),
    "openrouter": Provider("https://openrouter.ai/api/v1", ("OPENROUTER",), prices="openrouter"),
    "ollama": Provider("http://localhost:11434/v1", ("OLLAMA",), needs_key=False),
    "cerebras": Provider("https://api.cerebras.ai/v1", ("CEREBRAS",), prices="cerebras", profiles="cerebras"),
    "deepseek": Provider(
        "https://api.deepseek.com/v1", ("DEEPSEEK",), prices="deepseek", profiles="deepseek"
    ),
    "fireworks": Provider(
        "https://api.fireworks.ai/inference/v1", ("FIREWORKS",), prices="fireworks", profiles="fireworks"
    ),
    "groq": Provider("https://api.groq.com/openai/v1", ("GROQ",), prices="groq"),
    "mistral": Provider("https://api.mistral.ai/v1", ("MISTRAL",), prices="mistral"),
    "moonshot": Provider(
        "https://api.moonshot.ai/v1", ("MOONSHOT",), prices="moonshotai", profiles="moonshotai"
    ),
    "together": Provider(
        "https://api.together.xyz/v1", ("TOGETHER",), prices="together", profiles="together"
    ),
    "xai": Provider("https://api.x.ai/v1", ("XAI",), prices="x-ai"),
    CUSTOM: Provider("", ("VEILLE",), needs_key=False),
}
PROVIDER_ALIASES = {"gemini": "google"}

_KNOWN = phrase("The providers are {names}.", names=", ".join(PROVIDERS))
_HOW_TO_NAME = phrase(
    "Set VEILLE_MODEL or --model to provider:name, like anthropic:claude-sonnet-4-6. For a server"
    " of your own, set VEILLE_BASE_URL and give the bare name."
)


@dataclass(frozen=True, kw_only=True)
class ModelChoice:
    """All that is needed to call one model."""

    provider: str
    name: str
    base_url: str = field(repr=False)  # it may hold a password
    key: str | None = field(default=None, repr=False)
    effort: str | None = None
    retries: int | None = None  # unset, it depends on the failure

    @property
    def label(self) -> str:
        """The model as `--model` takes it."""
        return f"{self.provider}:{self.name}"

    @property
    def host(self) -> str:
        """The server, without the parts of its address that may be secret."""
        return urlsplit(self.base_url).netloc.rpartition("@")[2]

    def variable(self, ending: str) -> str:
        """The name of the provider's `API_KEY` or `BASE_URL` variable."""
        return f"{PROVIDERS[self.provider].prefixes[0]}_{ending}"


def check_model(spec: JobSpec, settings: Settings | None = None) -> None:
    """Refuse a provider that does not exist, or a model with no name.

    `llama3:8b` is a misspelt provider unless the user has a server of their own, so it takes
    `settings` to refuse that.
    """
    if spec.provider and not _provider_named(spec.provider):
        raise InvalidError(phrase("There is no provider {provider!r}", provider=spec.provider), _KNOWN)
    if not spec.model:
        return
    provider, name = _split_model(spec.model, spec.provider)
    if not name:
        raise InvalidError(phrase("The model {model!r} has no name", model=spec.model), _HOW_TO_NAME)
    if provider is None and ":" in name and settings and not _default_provider(settings):
        raise InvalidError(
            phrase("There is no provider {name!r}", name=name.partition(":")[0]),
            _KNOWN + " " + _HOW_TO_NAME,
        )


def choose_model(spec: JobSpec, settings: Settings) -> ModelChoice:
    """The job's model, else the global one. Raises `BlockedError` if it cannot be called."""
    try:
        check_model(spec, settings)
        provider, name = _provider_and_model(spec, settings)
        return ModelChoice(
            provider=provider,
            name=name,
            base_url=_base_url(provider, settings),
            key=_key(provider, settings),
            effort=spec.reasoning_effort or _global_effort(settings),
            retries=_retries(settings),
        )
    except InvalidError as error:
        raise BlockedError(error.cause, error.fix) from error


def model_label(spec: JobSpec, settings: Settings) -> str | None:
    """The model that a job would use, whether or not its key is set; None if it has none."""
    try:
        return ":".join(_provider_and_model(spec, settings))
    except InvalidError:
        return None


def _provider_named(word: str) -> str | None:
    word = word.strip().lower()
    return word if word in PROVIDERS else PROVIDER_ALIASES.get(word)


def _split_model(model: str, provider: str | None = None) -> tuple[str | None, str]:
    """A model as provider and name. Beside an explicit provider, another one's prefix is part of the name."""
    prefix, colon, rest = model.partition(":")
    named, given = _provider_named(prefix) if colon else None, _provider_named(provider or "")
    if named and given in (None, named):
        return named, rest.strip()
    return given, model


def _global_model(settings: Settings) -> tuple[str | None, str]:
    # With a server of the user's own the name is bare: `mistral:7b` must not go to Mistral.
    return _split_model(settings.get("model") or "", CUSTOM if settings.get("base_url") else None)


def _default_provider(settings: Settings) -> str | None:
    """The provider that takes any bare name, colons and all."""
    provider = _global_model(settings)[0]
    return provider if provider in (CUSTOM, "ollama", "openrouter") else None


def _provider_and_model(spec: JobSpec, settings: Settings) -> tuple[str, str]:
    global_provider, global_name = _global_model(settings)
    if spec.model:
        provider, name = _split_model(spec.model, spec.provider)
        if spec.model == global_name and not spec.provider:
            provider, name = global_provider, global_name
        provider = provider or global_provider
    else:
        provider, name = _provider_named(spec.provider or "") or global_provider, global_name
        if name and global_provider not in (None, provider):
            raise InvalidError(
                phrase("The job names the provider {provider} but none of its models", provider=provider),
                phrase("Add --model."),
            )
    if not name:
        raise InvalidError(phrase("No model is set"), _HOW_TO_NAME)
    if provider is None:
        raise InvalidError(
            phrase("The model {name!r} names no known provider", name=name),
            _HOW_TO_NAME + " " + _KNOWN,
        )
    return provider, name


def _lookup(provider: str, ending: str, settings: Settings) -> tuple[str, str | None]:
    """The name and value of one of a provider's own variables."""
    names = [f"{prefix}_{ending}" for prefix in PROVIDERS[provider].prefixes]
    if provider == CUSTOM:
        return names[0], settings.get(ending.lower())
    return next(((name, value) for name in names if (value := settings.variable(name))), (names[0], None))


def _base_url(provider: str, settings: Settings) -> str:
    variable, url = _lookup(provider, "BASE_URL", settings)
    url, mark, query = (url or PROVIDERS[provider].url).partition("?")
    url = url.rstrip("/").removesuffix("/chat/completions")
    if not is_web_address(url + mark + query):
        raise InvalidError(
            phrase("{variable} is not an http:// or https:// address", variable=variable)
            if url
            else phrase("{variable} is not set", variable=variable),
            phrase("Give the server's address, like http://localhost:8080/v1."),
        )
    if provider == "anthropic":
        url = url.removesuffix("/v1")  # its SDK adds this
    elif provider == "ollama" and not urlsplit(url).path:
        url += "/v1"
    return url + mark + query


def _key(provider: str, settings: Settings) -> str | None:
    variable, key = _lookup(provider, "API_KEY", settings)
    fix = phrase(
        "Put {variable}=... in {path} or in the environment.", variable=variable, path=settings.home / ".env"
    )
    if key is None and PROVIDERS[provider].needs_key:
        raise InvalidError(phrase("{variable} is not set", variable=variable), fix)
    if key and not (key.isascii() and key.isprintable()):
        raise InvalidError(phrase("{variable} holds a character that no key has", variable=variable), fix)
    return key


def _global_effort(settings: Settings) -> str | None:
    effort = (settings.get("reasoning_effort") or "").lower()
    if effort and effort not in EFFORTS:
        raise InvalidError(
            phrase("VEILLE_REASONING_EFFORT is {effort!r}", effort=effort),
            phrase("Give one of {names}.", names=", ".join(EFFORTS)),
        )
    return effort or None


def _retries(settings: Settings) -> int | None:
    if not (value := settings.get("model_retries")):
        return None
    if value not in map(str, range(MAX_RETRIES + 1)):
        raise InvalidError(
            phrase("VEILLE_MODEL_RETRIES is {value!r}", value=value),
            phrase("Give a number from 0 to {limit}.", limit=MAX_RETRIES),
        )
    return int(value)
