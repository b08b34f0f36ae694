"""Say what a report of usage leaves out."""

from veille.records.usage import COST_RULE, TOKENS_RULE, Usage
from veille.util.text import counted


def unknowns(usage: Usage) -> list[str]:
    """A sentence for each thing that is not known, with what the budgets count in its place."""
    said = []
    if usage.unpriced_calls:
        said.append(f"The cost leaves out {counted(usage.unpriced_calls, 'call')} of unknown price.")
    if usage.estimated_cost_usd:
        said.append(f"Budgets count ${usage.estimated_cost_usd:.4f} more, by {COST_RULE}.")
    if usage.estimated_tokens:
        tokens = counted(usage.estimated_tokens, "token")
        said.append(f"A server gave no count. Budgets count {tokens} more, by {TOKENS_RULE}.")
    return said
