"""Chat-completions models that accept what servers send, which is not always what OpenAI specifies."""

import json
from typing import Any

from openai.types.chat import ChatCompletion
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.models.openrouter import OpenRouterModel


class LenientChatModel(OpenAIChatModel):
    def validate_completion(self, response: ChatCompletion) -> Any:
        body = response.model_dump(warnings=False)
        if body.get("choices"):
            _fill_missing_fields(body, self.model_name)
        return super().validate_completion(ChatCompletion.construct(**body))


class LenientOpenRouterModel(LenientChatModel, OpenRouterModel):
    pass


def _fill_missing_fields(body: dict[str, Any], model: str) -> None:
    _set_defaults(body, id="", model=model, object="chat.completion", provider="")
    if usage := body.get("usage"):
        _set_defaults(usage, prompt_tokens=0, completion_tokens=0)
        _set_defaults(usage, total_tokens=usage["prompt_tokens"] + usage["completion_tokens"])
    for index, choice in enumerate(body["choices"]):
        _set_defaults(choice, index=index)
        _set_defaults(choice["message"], role="assistant")
        for call in choice["message"].get("tool_calls") or ():
            _set_defaults(call, id="", type="function")
            if not isinstance(arguments := call["function"].get("arguments"), str):
                call["function"]["arguments"] = json.dumps(arguments or {}, ensure_ascii=False)


def _set_defaults(fields: dict[str, Any], **defaults: object) -> None:
    fields.update({name: value for name, value in defaults.items() if fields.get(name) is None})
