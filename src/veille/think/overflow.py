"""Notice that a request does not fit in the model's context, whether or not the server says so."""

import re
from collections.abc import Sequence

from pydantic_ai.messages import ModelMessage, ModelRequest

from veille.errors import PromptTooLongError
from veille.think.providers import CUSTOM, ModelChoice
from veille.util.language import phrase

# Providers give this failure no common status or code, so it is known by its words.
_TOO_LONG = re.compile(
    r"""
    (prompt|input|request|messages?|payload|entity)[ _](is[ _]|was[ _])?too[ _](long|large)
    | maximum\ (context|prompt|input|model)\ (length|size)
    | (exceed|greater\ than|longer\ than|larger\ than|overflow).{0,40}
        (context[ _](length|size|window|limit)|max\w*\ context|token\ limit|max_seq_len)
    | context[ _](length|size|window).{0,30}exceed
    | (input|prompt)\ (token\ count|length).{0,40}exceed
    | reduce\ the\ length\ of | too\ large\ for\ model | too\ many\ (input\ )?tokens
    | range\ of\ input\ length
    | `inputs`\ tokens.{0,40}must\ be\ <=
    """,
    re.IGNORECASE | re.VERBOSE,
)

# No tokenizer makes fewer tokens than about one of each of these.
_TOKEN = re.compile(
    r"""
    [\u2e80-\ud7ff]{1,2}  # Chinese, Japanese and Korean
    | [0-9]{1,3}
    | [A-Za-z\u00c0-\u1fff]{1,12}  # letters with their marks
    | [!-/:-@\[-`{-~]+
    """,
    re.VERBOSE,
)
_WINDOW_STEP = 1024
# Ollama cuts a prompt to its context, to one token less, or to half of it and two tokens.
_CUT_REMAINDERS = (0, _WINDOW_STEP - 1, 2)
_SMALLEST_WINDOW = 512
_OLLAMA_PORT = ":11434"


def says_too_long(words: str) -> bool:
    return bool(_TOO_LONG.search(words))


def advice(choice: ModelChoice) -> str:
    if _is_ollama(choice):
        return phrase("Raise OLLAMA_CONTEXT_LENGTH where Ollama runs, or give the model less to read.")
    if choice.provider == CUSTOM:
        return phrase(
            "Give the model less to read, or the server a larger context: --ctx-size for llama.cpp,"
            " OLLAMA_CONTEXT_LENGTH for Ollama."
        )
    return phrase("Give the model less to read, or use one with a larger context.")


def check_read_whole(choice: ModelChoice, messages: Sequence[ModelMessage], tokens_read: int) -> None:
    """Refuse the answer of a local server that cut the prompt. Only its count of tokens gives that away."""
    if choice.provider not in ("ollama", CUSTOM) or tokens_read < _SMALLEST_WINDOW:
        return
    fewest = _fewest_tokens(messages)
    filled_window = tokens_read % _WINDOW_STEP in _CUT_REMAINDERS and fewest > tokens_read * 0.7
    # Ollama also drops a conversation's oldest messages whole, and then the count is not a round one.
    dropped_messages = _is_ollama(choice) and fewest > tokens_read * 1.25
    if filled_window or dropped_messages:
        raise PromptTooLongError(
            phrase(
                "{label} cut the prompt to fit its context, and read only {tokens_read:,} tokens of it",
                label=choice.label,
                tokens_read=tokens_read,
            ),
            advice(choice),
        )


def _is_ollama(choice: ModelChoice) -> bool:
    return choice.provider == "ollama" or choice.host.endswith(_OLLAMA_PORT)


def _fewest_tokens(messages: Sequence[ModelMessage]) -> int:
    requests = [message for message in messages if isinstance(message, ModelRequest)]
    texts = [str(getattr(part, "content", "")) for request in requests for part in request.parts]
    return sum(len(_TOKEN.findall(text)) for text in [*texts, requests[-1].instructions or ""])
