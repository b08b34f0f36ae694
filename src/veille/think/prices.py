"""What one reply cost."""

import math
from contextlib import suppress

from genai_prices import calc_price
from pydantic_ai.messages import ModelResponse

from veille.think.providers import PROVIDERS, ModelChoice

XAI_TICKS_PER_USD = 10**10


def cost_of(response: ModelResponse, choice: ModelChoice) -> float | None:
    """What the provider says it charged, else its list price. Unknown is None, never zero."""
    billed = _billed(response)
    if 0 < billed < math.inf:
        return billed
    prices = PROVIDERS[choice.provider].prices
    if prices and response.usage.total_tokens:
        # An alias may have no price of its own, but the reply names the model behind it.
        for name in filter(None, (choice.name, response.model_name)):
            with suppress(LookupError, ValueError):
                return float(calc_price(response.usage, name, provider_id=prices).total_price)
    return None


def _billed(response: ModelResponse) -> float:
    if ticks := response.usage.details.get("cost_in_usd_ticks"):
        return ticks / XAI_TICKS_PER_USD
    details = response.provider_details or {}
    own, upstream = (float(details.get(name) or 0) for name in ("cost", "upstream_inference_cost"))
    # With the user's own key, OpenRouter's cost is only its fee. Otherwise it includes the other figure.
    return own + upstream if details.get("is_byok", upstream > own) else own
