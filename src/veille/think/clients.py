"""Turn a model choice into an SDK client and the settings of its requests."""

from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, cast
from urllib.parse import parse_qsl

import httpx2
from pydantic_ai.models import Model
from pydantic_ai.profiles import ModelProfile
from pydantic_ai.settings import ModelSettings

from veille.net.proxies import read_proxies
from veille.think.providers import PROVIDERS, ModelChoice
from veille.util.language import phrase

CONNECT_SECONDS = 10
MAX_RESPONSE_BYTES = 8 << 20
# Anthropic's API wants a limit. This one is within reach of every current Claude.
ANTHROPIC_MAX_TOKENS = 32_000

# Every server that takes an effort at all has low, medium and high.
COMMON_EFFORT = {"minimal": "low", "xhigh": "high", "max": "high", "ultra": "high"}

# Only the run's own timeout limits the wait for an answer.
_TIMEOUT = httpx2.Timeout(None, connect=CONNECT_SECONDS)
_PLAIN_HEADERS = {"accept", "accept-encoding", "content-length", "content-type", "host", "user-agent"}
# Tags that no reply holds: `reasoning.py` alone decides what is reasoning.
_NO_TAGS = ("<\0>", "</\0>")
# The server says when a model is gone; a Python warning about it is only noise on the terminal.
_NO_DEPRECATION_WARNING = ModelProfile(deprecation=None)


@dataclass(frozen=True)
class ModelClient:
    """One model, with its open connections."""

    model: Model
    http: httpx2.AsyncClient = field(repr=False)


def connect(choice: ModelChoice, *, searches: bool = False) -> ModelClient:
    """Make the client. Nothing is sent yet, and only the SDK that is needed is imported."""
    own_sdk = choice.provider in ("openai", "anthropic")
    http = httpx2.AsyncClient(
        transport=httpx2.AsyncHTTPTransport(proxy=read_proxies().choose(choice.base_url)),
        timeout=_TIMEOUT,
        follow_redirects=False,  # a redirect could take the key to another host
        event_hooks={
            "request": [] if own_sdk else [partial(_keep_own_headers, choice)],
            "response": [_limit_size],
        },
        headers={"Accept-Encoding": "identity"},  # so that the size limit counts real bytes
    )
    model = _anthropic(choice, http) if choice.provider == "anthropic" else _openai(choice, http, searches)
    return ModelClient(model, http)


def request_settings(choice: ModelChoice, model: Model, effort: str | None, *, caches: bool) -> ModelSettings:
    """The settings of one request: prompt caching, and `effort` in the form that this model takes."""
    # The library would add a kilobyte of its own to the system prompt of some models.
    settings: dict[str, Any] = {"framing_announcement": "never"}
    if choice.provider == "anthropic":
        settings |= {"max_tokens": ANTHROPIC_MAX_TOKENS}
        settings |= {"anthropic_cache_instructions": caches, "anthropic_cache_messages": caches}
    elif caches and model.system == "openrouter" and choice.name.startswith("anthropic/"):
        settings |= {"openrouter_cache_instructions": True, "openrouter_cache_messages": True}
    if effort:
        level = "max" if effort == "ultra" else effort
        if model.profile.get("supports_thinking"):  # pydantic-ai knows its levels, and clamps
            settings["thinking"] = False if level == "none" else level
        else:
            # pydantic-ai drops `thinking` for a model that it does not know, which is every local one.
            three_levels = choice.provider in ("google", "ollama")
            settings["openai_reasoning_effort"] = COMMON_EFFORT.get(level, level) if three_levels else level
    return cast(ModelSettings, settings)


class _SizeLimitedStream(httpx2.AsyncByteStream):
    """A body that ends in an error once it is too long."""

    def __init__(self, stream: httpx2.AsyncByteStream) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            size += len(chunk)
            if size > MAX_RESPONSE_BYTES:
                raise httpx2.ReadError(
                    phrase("its response is over the limit of {limit:,} bytes", limit=MAX_RESPONSE_BYTES)
                )
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


async def _limit_size(response: httpx2.Response) -> None:
    response.stream = _SizeLimitedStream(cast(httpx2.AsyncByteStream, response.stream))


async def _keep_own_headers(choice: ModelChoice, request: httpx2.Request) -> None:
    """OpenAI's SDK adds account headers from the environment. Other providers must not get them."""
    for name in [name for name in request.headers if name not in _PLAIN_HEADERS]:
        if not (name == "authorization" and request.url.username):
            del request.headers[name]
    if choice.key:
        request.headers["Authorization"] = f"Bearer {choice.key}"
        if "api-version" in request.url.params:  # Azure's deployments take the key in a header of their own
            request.headers["api-key"] = choice.key


def _sdk_options(choice: ModelChoice, http: httpx2.AsyncClient) -> dict[str, Any]:
    """An SDK appends its path to the address, so a query must be handed over apart."""
    url, _, query = choice.base_url.partition("?")
    return {
        "base_url": url,
        "default_query": dict(parse_qsl(query, keep_blank_values=True)),
        "http_client": http,
        "timeout": _TIMEOUT,
        "max_retries": 0,
    }


def _anthropic(choice: ModelChoice, http: httpx2.AsyncClient) -> Model:
    from anthropic import AsyncAnthropic
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    sdk = AsyncAnthropic(api_key=choice.key, **_sdk_options(choice, http))
    return AnthropicModel(
        choice.name, provider=AnthropicProvider(anthropic_client=sdk), profile=_NO_DEPRECATION_WARNING
    )


def _openai(choice: ModelChoice, http: httpx2.AsyncClient, searches: bool) -> Model:
    from openai import AsyncOpenAI
    from pydantic_ai.models.openai import OpenAIResponsesModel
    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.providers import infer_provider_class
    from pydantic_ai.providers.openai import OpenAIProvider
    from pydantic_ai.providers.openrouter import OpenRouterProvider

    from veille.think.lenient import LenientChatModel, LenientOpenRouterModel

    # Given no key, the SDK would take OpenAI's from the environment.
    sdk = AsyncOpenAI(api_key=choice.key or "unused", **_sdk_options(choice, http))
    profile = OpenAIModelProfile(deprecation=None, thinking_tags=_NO_TAGS)
    if choice.provider == "openrouter" and "/" in choice.name:
        router = OpenRouterProvider(openai_client=sdk)
        return LenientOpenRouterModel(choice.name, provider=router, profile=profile)
    if known_as := PROVIDERS[choice.provider].profiles:
        own = cast(Any, infer_provider_class(known_as))(openai_client=sdk)
        if (own.model_profile(choice.name) or {}).get("openai_chat_send_back_thinking_parts") == "tags":
            del profile["thinking_tags"]
        return LenientChatModel(choice.name, provider=own, profile=profile)
    provider = OpenAIProvider(openai_client=sdk)
    if choice.provider != "openai":
        # Another server may use OpenAI's names for its models, but has none of their rules.
        profile["supports_thinking"] = False
        profile["openai_supports_strict_tool_definition"] = False
        profile["openai_chat_function_tools_require_reasoning_off"] = False
    elif searches or _needs_responses_api(choice):  # chat completions have no search tool
        return OpenAIResponsesModel(choice.name, provider=provider, profile=_NO_DEPRECATION_WARNING)
    return LenientChatModel(choice.name, provider=provider, profile=profile)


def _needs_responses_api(choice: ModelChoice) -> bool:
    """Chat completions serve some of OpenAI's models not at all, and some not with tools and reasoning."""
    from pydantic_ai.providers.openai import OpenAIProvider

    profile = OpenAIProvider.model_profile(choice.name) or {}
    limited = profile.get("openai_chat_function_tools_require_reasoning_off")
    # Models that mark the phases of a reply are made for the Responses API, and take an effort only there.
    limited = limited or (choice.effort and profile.get("openai_supports_phase"))
    return bool(limited) or "-pro" in choice.name or "codex" in choice.name
