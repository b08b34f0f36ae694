"""Say what the table of usage does not show."""

from veille.records.usage import COST_RULE, TOKENS_RULE, Usage
from veille.util.text import counted


def usage_notes(usage: Usage) -> list[str]:
    """The share of urgent questions, and each thing that is not known, with what budgets count for it."""
    said = []
    if usage.urgent_calls:
        cost = f", for ${usage.urgent_cost_usd:.4f}" if usage.urgent_cost_usd else ""
        said.append(f"In all, {counted(usage.urgent_calls, 'call')} asked what is urgent{cost}.")
    if usage.unpriced_calls:
        said.append(f"The cost leaves out {counted(usage.unpriced_calls, 'call')} of unknown price.")
    if usage.estimated_cost_usd:
        said.append(f"Budgets count ${usage.estimated_cost_usd:.4f} more, by {COST_RULE}.")
    if usage.estimated_tokens:
        tokens = counted(usage.estimated_tokens, "token")
        said.append(f"A server gave no count. Budgets count {tokens} more, by {TOKENS_RULE}.")
    return said
