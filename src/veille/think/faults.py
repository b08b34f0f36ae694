"""What a failed model request means: what to leave out, how long to wait, what to tell the user."""

import re

from pydantic_ai import exceptions as sdk

from veille.errors import OutsideError, PromptTooLongError
from veille.text import clean, shorten
from veille.think import overflow
from veille.think.providers import ModelChoice

FIRST_WAIT_SECONDS = 0.5
MAX_WAIT_SECONDS = 30
MAX_DETAIL = 300

# The SDKs do not validate a response, so JSON of the wrong shape surfaces as one of these.
MALFORMED_RESPONSE_ERRORS = (
    AssertionError,
    AttributeError,
    LookupError,
    RecursionError,
    TypeError,
    ValueError,
)

_EFFORT = re.compile(r"reasoning|thinking|effort|\bthink\b", re.IGNORECASE)
_TOOLS = re.compile(r"\btools?\b|tool_choice|function[ _]call", re.IGNORECASE)
_UNSUPPORTED = re.compile(r"unsupported|not support|that support|--jinja", re.IGNORECASE)


def refuses_effort(error: sdk.AgentRunError) -> bool:
    return _refuses(error, _EFFORT)


def refuses_tools(error: sdk.AgentRunError) -> bool:
    return _refuses(error, _TOOLS)


def _refuses(error: sdk.AgentRunError, feature: re.Pattern[str]) -> bool:
    if not isinstance(error, sdk.ModelHTTPError) or _is_too_long(error):
        return False
    # A model's own name may hold the word, as in `qwen3-thinking`.
    said = re.sub(rf"(?<!\w){re.escape(error.model_name)}(?!\w)", "", str(error.body))
    # OpenRouter refuses with 404, and llama.cpp with 500.
    refusal = error.status_code in (400, 422) or (
        error.status_code in (404, 500) and _UNSUPPORTED.search(said)
    )
    return bool(refusal and feature.search(said))


def _is_too_long(error: sdk.ModelHTTPError) -> bool:
    if isinstance(error, sdk.ModelContextWindowExceededError) or error.status_code == 413:
        return True
    return overflow.says_too_long(str(error.body))


def wait_before_retry(error: OutsideError, retried: int, retries: int) -> float | None:
    """Seconds to wait before trying again, or None to give up."""
    if not error.transient or retried >= retries:
        return None
    if error.retry_after is None:
        return min(FIRST_WAIT_SECONDS * 2.0**retried, MAX_WAIT_SECONDS)
    return error.retry_after if error.retry_after <= MAX_WAIT_SECONDS else None


def explain(error: sdk.AgentRunError, choice: ModelChoice) -> OutsideError:
    """The library's error as one of ours."""
    check_address = f"Check that the server is up, and {choice.variable('BASE_URL')}."
    if isinstance(error, sdk.ModelHTTPError):
        status = error.status_code
        transient = (status in (408, 429) or status >= 500) and not isinstance(
            error, sdk.ModelQuotaExceededError
        )
        detail = _detail(error.body, choice)
        cause = f"{choice.label} answered HTTP {status}" + (f": {detail}" if detail else "")
        if _is_too_long(error):
            return PromptTooLongError(cause, overflow.advice(choice))
        return OutsideError(cause, _fix(error, choice), transient=transient, retry_after=error.retry_after)
    if isinstance(error, sdk.ModelConnectionError):
        cause = f"No answer from {choice.label} at {choice.host}: {_detail(_root_cause(error), choice)}"
        return OutsideError(cause, check_address, transient=True)
    cause = f"{choice.label} sent no usable answer: {_detail(error.message, choice)}"
    return OutsideError(cause, check_address, transient=isinstance(error, sdk.ModelAPIError))


def _fix(error: sdk.ModelHTTPError, choice: ModelChoice) -> str:
    if isinstance(error, sdk.ModelQuotaExceededError) or error.status_code == 402:
        return "Check the account's credit and limits."
    if error.status_code in (401, 403):
        return f"Check {choice.variable('API_KEY')}."
    if error.status_code == 429:
        return "Run the job less often, or raise the account's rate limit."
    if error.status_code >= 500:
        return "Try again later, or use another model."
    return f"Check the model's name and {choice.variable('BASE_URL')}."


def _root_cause(error: BaseException) -> str:
    """The deepest cause that says something, such as "Connection refused"."""
    return (error.__cause__ and _root_cause(error.__cause__)) or str(error)


def _detail(body: object, choice: ModelChoice) -> str:
    """The server's own words, on one line and without the key, which some servers echo."""
    if isinstance(body, list) and body:
        body = body[0]
    while isinstance(body, dict) and (
        inner := body.get("error") or body.get("message") or body.get("detail")
    ):
        body = body.get("message") or inner
    text = clean(str(body or ""))
    return shorten(text.replace(choice.key, "[key]") if choice.key else text, MAX_DETAIL)
