"""What a failed model request means: whether it will pass, how long to wait, what to tell the user."""

import json
import re
from contextlib import suppress

from pydantic_ai import exceptions as sdk
from pydantic_ai.messages import ModelResponse

from veille.errors import CutOffError, FilteredError, OutsideError, PromptTooLongError
from veille.think import overflow
from veille.think.providers import ModelChoice
from veille.util.language import phrase, reworded
from veille.util.text import clean, labelled, shorten

FIRST_WAIT_SECONDS = 0.5
MAX_WAIT_SECONDS = 30
MAX_DETAIL = 300
MAX_SAID = 4_000  # characters of an error that are searched

# The SDKs do not validate a response, so JSON of the wrong shape surfaces as one of these.
MALFORMED_RESPONSE_ERRORS = (
    AssertionError,
    AttributeError,
    LookupError,
    RecursionError,
    TypeError,
    ValueError,
)


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


_PASSING_STATUSES = {408, 409, 425, 429, 498, *range(500, 600)} - {501, 505}  # 498 is Groq's "no capacity"
_BOTCHED_CALL = _words(
    r"tool_use_failed|output_parse_failed|malformed_function_call|unexpected_tool_call"
    r"|(error parsing|failed to parse) tool call"
)
_NO_CREDIT = _words(
    r"insufficient.(balance|credit|fund|quota)|credit balance|(out of|all available) credits"
    r"|spending limit|exceeded_current_quota|余额不足"
)
_DAILY_QUOTA = _words(r"quotaId\W+\w*PerDay|free-models-per-day")
# Causes that no wait mends, and that a status does not tell apart: Gemini and xAI refuse a key with 400.
_BAD_KEY = _words(r"(invalid|incorrect|valid|missing) api.key|api.key.(is )?(not valid|invalid|expired)")
_WRONG_REGION = _words(
    r"location is not supported|unsupported_country|not available in your (country|region)"
)
# A filter's verdict under any status, and words that may also say that the filter itself is down.
_FILTER_VERDICT = _words(
    r"content exists risk|prohibited.content|data.?inspection.?failed|(in|out)put new_sensitive"
    r"|(inappropriate|sensitive|unsafe) content|considered high risk|敏感内容"
    r"|(input|prompt|content|request|message) (was|is|has been) flagged"
    r"|violat\w+ (our )?usage (polic|guideline)"
)
_FILTER_NAMED = _words(
    r"content.?(filter|policy|management)|moderation|safety.(system|reasons|check)|guardrail.intervened"
)
_FILTER_FIX = phrase("Reword the prompt, or use another model.")
_LASTING_CONNECTION_FAULT = _words(r"certificate|wrong.version.number|over the limit")
_NAMED_WAIT = _words(r"(?:retryDelay\W+|(?:try again|retry) in )(\d{1,6}(?:\.\d+)?)s\b")

_GOOD_ENDS = {"", "stop", "end", "end_turn", "eos", "eos_token", "stop_sequence", "complete", "completed"}
_GOOD_ENDS |= {"finished", "tool_call", "tool_calls", "tool_use", "function_call"}
_ENDED_BY_LENGTH = _words(r"length|max_\w*tokens|context")
_ENDED_BY_FILTER = _words(r"filter|safety|recitation|refusal|prohibited|blocklist|spii|sensitive|guardrail")
_ENDED_BY_ERROR = _words(r"error|resource|abort|cancel|time.?out|overload")


class BusyError(OutsideError):
    """The provider is overloaded, failing or limiting the rate. Asking again costs nothing."""


class UnreachableError(OutsideError):
    """No answer came. The server may be restarting, or the address may be wrong."""


def retries_for(error: OutsideError) -> int:
    """How often a run asks again, unless the user has said. Any other reply may have been billed."""
    return 8 if isinstance(error, BusyError) else 5 if isinstance(error, UnreachableError) else 2


def wait_before_retry(
    error: OutsideError, retried: int, retries: int, longest: float = MAX_WAIT_SECONDS
) -> float | None:
    """Seconds to wait before trying again, or None to give up."""
    if not error.transient or retried >= retries:
        return None
    wait = min(FIRST_WAIT_SECONDS * 2.0**retried, MAX_WAIT_SECONDS)
    if error.retry_after is not None:
        # A server that says "in a second" each time must not use up the retries in a few seconds.
        wait = error.retry_after and max(error.retry_after, wait)
    return wait if wait <= longest else None


def check_finished(response: ModelResponse) -> None:
    """Refuse a reply that did not end well: half a report or half a tool call must not be used."""
    given = shorten(clean(str((response.provider_details or {}).get("finish_reason") or "")), 60)
    reasons = f"{response.finish_reason or ''} {given}"
    named = f" ({given})" if given else ""
    if _BOTCHED_CALL.search(reasons):
        raise OutsideError(
            phrase("The model botched a tool call") + named,
            phrase("Use a model that is better with tools."),
            transient=True,
        )
    if _ENDED_BY_LENGTH.search(reasons):
        raise CutOffError(
            phrase("The model's reply was cut off by its token limit") + named,
            phrase(
                "Ask for a shorter report, lower --reasoning-effort, or give the server a larger context."
            ),
        )
    if _ENDED_BY_FILTER.search(reasons):
        raise FilteredError(phrase("The model refused, or a content filter stopped it") + named, _FILTER_FIX)
    if _ENDED_BY_ERROR.search(reasons):
        raise OutsideError(
            phrase("The model's reply was cut off by an error") + named,
            phrase("Try again later."),
            transient=True,
        )
    if not (response.finish_reason or response.state == "suspended" or given.lower() in _GOOD_ENDS):
        raise OutsideError(
            phrase("The model's reply may be cut off: it ended oddly") + named,
            phrase("Use another model."),
        )


def explain(error: sdk.AgentRunError, choice: ModelChoice) -> OutsideError:
    """The library's error as one of ours."""
    check_address = phrase(
        "Check that the server is up, and {variable}.", variable=choice.variable("BASE_URL")
    )
    if isinstance(error, sdk.ModelConnectionError) and not isinstance(error, sdk.ModelHTTPError):
        reason = _detail(_root_cause(error), choice)
        return UnreachableError(
            phrase(
                "No answer from {label} at {host}: {reason}",
                label=choice.label,
                host=choice.host,
                reason=reason,
            ),
            check_address,
            transient=not _LASTING_CONNECTION_FAULT.search(reason),
        )
    status, detail = _status(error), _detail(said(error), choice)
    cause = (
        phrase("{label} answered HTTP {status}", label=choice.label, status=status)
        if status
        else phrase("{label} sent no usable answer", label=choice.label)
    )
    cause = labelled(cause, detail) if detail else cause
    if is_botched_call(error):
        return OutsideError(cause, phrase("Use a model that is better with tools."), transient=True)
    if is_filtered(error):
        return FilteredError(cause, phrase("A content filter refused the request.") + " " + _FILTER_FIX)
    if is_too_long(error):
        return PromptTooLongError(cause, overflow.advice(choice))
    if fix := _lasting_fix(error, choice):
        return OutsideError(cause, fix)
    if status in _PASSING_STATUSES or isinstance(error, sdk.ModelRateLimitError | sdk.ModelUnavailableError):
        fix = phrase("Try again later, or use another model.")
        if status == 429:
            fix = phrase("Run the job less often, or raise the account's rate limit.")
        return BusyError(cause, fix, transient=True, retry_after=_retry_after(error))
    if status or isinstance(error, sdk.ModelRequestRejectedError):
        return OutsideError(
            cause, phrase("Check the model's name and {variable}.", variable=choice.variable("BASE_URL"))
        )
    return OutsideError(cause, check_address, transient=isinstance(error, sdk.ModelAPIError))


def is_botched_call(error: sdk.AgentRunError) -> bool:
    """Some servers check the model's tool calls, and answer a bad one as if the request were wrong."""
    return bool(_BOTCHED_CALL.search(_everything(error)))


def is_filtered(error: sdk.AgentRunError) -> bool:
    """By the error's message and code alone: the rest of a body may list the filters that were passed."""
    body = getattr(error, "body", None)
    inner = (body.get("error") or body) if isinstance(body, dict) else None
    if not (_status(error) or (isinstance(body, dict) and body.get("error"))):
        return False  # the words are the library's, and may quote a reply
    words = (
        f"{said(error)} {inner.get('code')} {inner.get('type')}" if isinstance(inner, dict) else said(error)
    )
    is_lasting = _status(error) not in _PASSING_STATUSES
    return bool(_FILTER_VERDICT.search(words) or (is_lasting and _FILTER_NAMED.search(words)))


def is_too_long(error: sdk.AgentRunError) -> bool:
    if isinstance(error, sdk.ModelContextWindowExceededError) or _status(error) == 413:
        return True
    if _status(error) == 429:  # a request larger than a whole minute's allowance will never pass
        return "request too large" in said(error).lower()
    return overflow.says_too_long(said(error))


def said(error: sdk.AgentRunError) -> str:
    """The server's own words, else the library's."""
    body = getattr(error, "body", None)
    if isinstance(error, sdk.ModelHTTPError) or (isinstance(body, dict) and body.get("error")):
        return _message(body)[:MAX_SAID]
    return reworded(lambda text: text[:MAX_SAID], error.message)


def _lasting_fix(error: sdk.AgentRunError, choice: ModelChoice) -> str | None:
    everything, status = _everything(error), _status(error)
    # Gemini's limit for a minute has the words of OpenAI's empty account, but it names a wait.
    spent = "exceeded your current quota" in everything and choice.provider != "google"
    if (
        isinstance(error, sdk.ModelQuotaExceededError)
        or _NO_CREDIT.search(everything)
        or (spent and _retry_after(error) is None)
    ):
        return phrase("Check the account's credit, billing and limits.")
    if _DAILY_QUOTA.search(everything):
        return phrase("The account's quota for the day is spent. Run the job less often, or raise the quota.")
    if status in _PASSING_STATUSES:
        return None
    if _WRONG_REGION.search(everything):
        return phrase("The provider does not serve this region. Use another one.")
    if status in (401, 403) or _BAD_KEY.search(everything):
        return phrase("Check {variable}.", variable=choice.variable("API_KEY"))
    if status and "schema" in said(error).lower():
        return phrase("The provider refuses a tool's schema. Change --tools or --model.")
    return None


def _status(error: sdk.AgentRunError) -> int | None:
    """A redirect's status is only on the SDK's own error."""
    return getattr(error, "status_code", None) or getattr(error.__cause__, "status_code", None)


def _retry_after(error: sdk.AgentRunError) -> float | None:
    """The wait in the headers, else the one in the body."""
    if isinstance(error, sdk.ModelAPIError) and error.retry_after is not None:
        return error.retry_after
    return max(map(float, _NAMED_WAIT.findall(_everything(error))), default=None)


def _everything(error: sdk.AgentRunError) -> str:
    """The words with their codes and details."""
    return f"{said(error)} {str(getattr(error, 'body', ''))[:MAX_SAID]}"


def _message(body: object, depth: int = 6) -> str:
    """The message in an error body, however it is wrapped. OpenRouter quotes another body in its own."""
    if not depth:
        return ""
    if isinstance(body, str):
        with suppress(ValueError, RecursionError):
            body = json.loads(body) if body.startswith(("{", "[")) else body
    if isinstance(body, list) and body:
        return _message(body[0], depth - 1)
    if isinstance(body, dict) and (inner := body.get("message") or body.get("error") or body.get("detail")):
        metadata = body.get("metadata")
        quoted = metadata.get("raw") if isinstance(metadata, dict) else None
        return ": ".join(_message(each, depth - 1) for each in (inner, quoted) if each)
    return str(body or "")


def _root_cause(error: BaseException) -> str:
    """The deepest cause that says something, such as "Connection refused"."""
    return (error.__cause__ and _root_cause(error.__cause__)) or str(error)


def _detail(text: str, choice: ModelChoice) -> str:
    """On one line and without the key, which some servers echo."""

    def one_line(words: str) -> str:
        words = clean(words)
        return shorten(words.replace(choice.key, "[key]") if choice.key else words, MAX_DETAIL)

    return reworded(one_line, text)
