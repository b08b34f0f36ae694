"""What one reply used and cost. Where that is not known, a high estimate for the budgets."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress

from genai_prices import calc_price
from pydantic_ai.messages import ModelMessage, ModelRequest, ModelResponse
from pydantic_ai.tools import ToolDefinition
from pydantic_ai.usage import RequestUsage

from veille.records.usage import ASSUMED_BYTES_PER_TOKEN, ASSUMED_INPUT_USD, ASSUMED_OUTPUT_USD, Usage
from veille.think.providers import PROVIDERS, ModelChoice

XAI_TICKS_PER_USD = 10**10


def usage_of(
    response: ModelResponse,
    choice: ModelChoice,
    asked: Sequence[ModelMessage],
    tools: Sequence[ToolDefinition],
) -> Usage:
    """The cost is what the provider says it charged, else its list price. Unknown is None, never zero."""
    counted = response.usage
    whole = RequestUsage(
        input_tokens=counted.input_tokens or _tokens_in(_request_texts(asked, tools)),
        output_tokens=counted.output_tokens or _tokens_in(_texts(response)),
    )
    uncounted = whole.total_tokens - counted.total_tokens
    billed = _billed(response)
    cost = billed if 0 < billed < math.inf else None if uncounted else _list_price(counted, response, choice)
    return Usage(
        model_calls=1,
        unpriced_calls=int(cost is None),
        input_tokens=counted.input_tokens,
        output_tokens=counted.output_tokens,
        cost_usd=cost,
        estimated_tokens=uncounted,
        estimated_cost_usd=_estimated_cost(whole, response, choice) if cost is None else 0.0,
    )


def _list_price(tokens: RequestUsage, response: ModelResponse, choice: ModelChoice) -> float | None:
    if prices := PROVIDERS[choice.provider].prices:
        # An alias may have no price of its own, but the reply names the model behind it.
        for name in filter(None, (choice.name, response.model_name)):
            with suppress(LookupError, ValueError):
                return float(calc_price(tokens, name, provider_id=prices).total_price)
    return None


def _estimated_cost(tokens: RequestUsage, response: ModelResponse, choice: ModelChoice) -> float:
    """Ollama, a server of the user's own and OpenRouter's free models send no bill."""
    is_free = choice.provider == "openrouter" and choice.name.endswith(":free")
    if is_free or not PROVIDERS[choice.provider].prices:
        return 0.0
    if (listed := _list_price(tokens, response, choice)) is not None:
        return listed
    return (tokens.input_tokens * ASSUMED_INPUT_USD + tokens.output_tokens * ASSUMED_OUTPUT_USD) / 1e6


def _tokens_in(texts: Iterable[object]) -> int:
    size = sum(len(str(text).encode(errors="replace")) for text in texts if text)
    return math.ceil(size / ASSUMED_BYTES_PER_TOKEN)


def _request_texts(asked: Sequence[ModelMessage], tools: Sequence[ToolDefinition]) -> list[object]:
    instructions = [each.instructions for each in asked if isinstance(each, ModelRequest)][-1:]
    described = [(tool.name, tool.description, tool.parameters_json_schema) for tool in tools]
    return [*instructions, *described, *(text for message in asked for text in _texts(message))]


def _texts(message: ModelMessage) -> list[object]:
    return [getattr(part, name, None) for part in message.parts for name in ("content", "tool_name", "args")]


def _billed(response: ModelResponse) -> float:
    if ticks := response.usage.details.get("cost_in_usd_ticks"):
        return ticks / XAI_TICKS_PER_USD
    details = response.provider_details or {}
    own, upstream = (float(details.get(name) or 0) for name in ("cost", "upstream_inference_cost"))
    # With the user's own key, OpenRouter's cost is only its fee. Otherwise it includes the other figure.
    return own + upstream if details.get("is_byok", upstream > own) else own
