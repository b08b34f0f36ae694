"""The whole cost of a reply, however its provider counts."""

import pytest
from genai_prices import Usage, calc_price

from tests.support.model import Says, chat_completion, raw
from tests.support.tables import table
from veille.think.providers import PROVIDERS

MODELS = [
    "openai:gpt-5",
    "openai:gpt-5.6",
    "anthropic:claude-sonnet-4-5",
    "google:gemini-2.5-flash",
    "xai:grok-4",
    "deepseek:deepseek-reasoner",
    "moonshot:kimi-k2-thinking",
    "groq:openai/gpt-oss-120b",
]


@pytest.mark.parametrize("model", MODELS)
async def test_reasoning_and_cached_tokens_are_counted_once(ask, server, meter, model):
    server.script(Says("Hello.", input_tokens=1000, cached_tokens=800, reasoning_tokens=10))
    await ask(model)

    provider, name = model.split(":")
    usage = Usage(input_tokens=1000, cache_read_tokens=800, output_tokens=30)
    listed = calc_price(usage, name, provider_id=PROVIDERS[provider].prices).total_price
    assert meter.input_tokens == 1000
    assert meter.output_tokens == 30
    assert meter.cost_usd == pytest.approx(float(listed))


async def test_claudes_cache_has_a_price_for_reading_and_one_for_writing(ask, server, meter):
    server.script(Says("Hello.", input_tokens=1000, cached_tokens=600, cache_writes=300))
    await ask("anthropic:claude-sonnet-4-5")
    assert meter.cost_usd == pytest.approx((100 * 3 + 600 * 0.3 + 300 * 3.75 + 20 * 15) / 1e6)


def upstream(cost):
    return {"cost_details": {"upstream_inference_cost": cost}}


@table(
    ("model", "usage", "cost"),
    {
        "own key: the fee and the bill": (
            "openrouter:a/b",
            {"cost": 0.05, "is_byok": True} | upstream(1),
            1.05,
        ),
        "own key without a fee": ("openrouter:a/b", {"cost": 0, "is_byok": True} | upstream(1), 1),
        "own key, not marked": ("openrouter:a/b", {"cost": 0.05} | upstream(1), 1.05),
        "credits: not counted twice": ("openrouter:a/b", {"cost": 1, "is_byok": False} | upstream(1), 1),
        "xAI's own figure": ("xai:grok-4", {"cost_in_usd_ticks": 2_500_000_000}, 0.25),
    },
)
async def test_what_the_provider_billed_is_the_cost(ask, server, meter, model, usage, cost):
    body = chat_completion(Says("Hello."), model.split(":")[1], 1)
    body["usage"] |= usage
    server.script(raw(body))
    await ask(model)
    assert meter.cost_usd == pytest.approx(cost)


async def test_an_alias_has_the_price_of_the_model_that_answered(ask, server, meter):
    server.script(raw(chat_completion(Says("Hello."), "gpt-4o", 1)))
    await ask("openai:our-deployment")
    assert meter.cost_usd == pytest.approx((100 * 2.5 + 20 * 10) / 1e6)
