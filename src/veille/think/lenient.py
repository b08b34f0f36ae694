"""Chat-completions models that accept what servers send, which is not always what OpenAI specifies."""

import json
from typing import Any

from openai.types.chat import ChatCompletion, ChatCompletionMessage
from pydantic_ai.messages import ThinkingPart
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.models.openrouter import OpenRouterModel


class LenientChatModel(OpenAIChatModel):
    def validate_completion(self, response: ChatCompletion) -> Any:
        body = response.model_dump(warnings=False)
        if body.get("choices"):
            _fill_missing_fields(body, self.model_name)
        return super().validate_completion(ChatCompletion.construct(**body))

    def _process_thinking(self, message: ChatCompletionMessage) -> list[ThinkingPart] | None:
        parts = super()._process_thinking(message)
        if not parts and message.tool_calls and getattr(message, "reasoning_content", None) == "":
            # DeepSeek wants this field back even when it is empty, also behind a gateway.
            return [ThinkingPart("", id="reasoning_content", provider_name=self.system)]
        return parts


class LenientOpenRouterModel(LenientChatModel, OpenRouterModel):
    pass


def _fill_missing_fields(body: dict[str, Any], model: str) -> None:
    _set_defaults(body, id="", model=model, object="chat.completion", provider="")
    if usage := body.get("usage"):
        _count_as_openai_does(usage)
    for index, choice in enumerate(body["choices"]):
        _set_defaults(choice, index=index)
        if choice.get("finish_reason") != "stop":  # Gemini sends no message with an answer that it blocked
            _set_defaults(choice, message={})
        _set_defaults(choice["message"], role="assistant")
        for call in choice["message"].get("tool_calls") or ():
            _set_defaults(call, id="", type="function")
            if not isinstance(arguments := call["function"].get("arguments"), str):
                call["function"]["arguments"] = json.dumps(arguments or {}, ensure_ascii=False)


def _count_as_openai_does(usage: dict[str, Any]) -> None:
    """Reasoning is a part of `completion_tokens`, and cached tokens are among the prompt's details."""
    _set_defaults(usage, prompt_tokens=0, completion_tokens=0, total_tokens=0, prompt_tokens_details={})
    reasoning = (usage.pop("completion_tokens_details", None) or {}).get("reasoning_tokens") or 0
    if reasoning > usage["completion_tokens"]:
        usage["completion_tokens"] += reasoning
    # xAI and Gemini count reasoning only in the total.
    usage["completion_tokens"] = max(
        usage["completion_tokens"], usage["total_tokens"] - usage["prompt_tokens"]
    )
    usage["total_tokens"] = usage["prompt_tokens"] + usage["completion_tokens"]
    # DeepSeek's name for them, and Moonshot's.
    cached = usage.get("prompt_cache_hit_tokens") or usage.get("cached_tokens") or 0
    _set_defaults(usage["prompt_tokens_details"], cached_tokens=cached)


def _set_defaults(fields: dict[str, Any], **defaults: object) -> None:
    fields.update({name: value for name, value in defaults.items() if fields.get(name) is None})
