"""A watch's trigger texts, conditions and restock settings as --value and --when."""

import re
from collections.abc import Sequence

from veille.admin.importers.fields import LenientFields
from veille.admin.importers.watches import Watch

REGEX = re.compile(r"/(.+)/([a-z]*)", re.IGNORECASE)  # how a pattern is told from a text

_COMPARISONS = {"<": "<", "<=": "<=", ">": ">", ">=": ">=", "==": "=", "!=": "!="}
_TEXT_TESTS = {"in": "contains", "!in": "lacks"}
_ONCE = "veille reports when it comes to hold, and not the changes that follow while it holds"


def read_triggers(watch: Watch, wanted: Sequence[str], unwanted: Sequence[str]) -> None:
    """Any one of the `wanted` texts must be there, and none of the `unwanted`."""
    for what, texts in (("trigger_text", wanted), ("text_should_not_be_present", unwanted)):
        if any(map(REGEX.fullmatch, texts)):
            watch.hold(what, "A condition takes plain words; for a pattern, see --value NAME=re:PATTERN")
        elif what == "trigger_text" and len(texts) > 1:
            watch.lists["match"] += texts
            watch.lose(what, "Only the changes that hold one of its texts are reported, by --match")
        elif texts:
            test = "contains" if what == "trigger_text" else "lacks"
            watch.lists["when"] += (f'{test} "{text}"' for text in texts)
            watch.lose(what, _ONCE)


def read_rules(watch: Watch, fields: LenientFields) -> None:
    listed = fields.values.get("conditions")
    rules = [
        [LenientFields(each, fields.complain).text(name) for name in ("field", "operator", "value")]
        for each in (listed if isinstance(listed, list) else [])
        if isinstance(each, dict)
    ]
    rules = [rule for rule in rules if all(rule) and "None" not in rule[:2]]  # its form saves empty rows
    if len(rules) > 1 and fields.word("conditions_match_logic") == "any":
        watch.hold("conditions", "In veille all conditions must hold; make a job for each")
        return
    for field, operator, value in rules:
        if field == "page_filtered_text" and operator in _TEXT_TESTS:
            watch.lists["when"].append(f'{_TEXT_TESTS[operator]} "{value}"')
        elif field == "extracted_number" and operator in _COMPARISONS and len(watch.lists["select"]) == 1:
            watch.lists["values"] = [f"number={watch.lists['select'][0]}"]
            watch.lists["when"].append(f"number {_COMPARISONS[operator]} {_figure(value)}")
        else:
            watch.hold(f"condition on {field}", "Write it with --value and --when")
            continue
        watch.lose("conditions", _ONCE)


def hold_if_always_true(watch: Watch, last_text: str | None) -> None:
    """Words that a page always has, or always lacks, guard against a bad page. --when would stay silent."""
    tests = [each.partition(" ")[::2] for each in watch.lists["when"]]
    if last_text and tests and all(test in _TEXT_TESTS.values() for test, _ in tests):
        text = " ".join(last_text.lower().split())
        if all((words[1:-1].lower() in text) == (test == "contains") for test, words in tests):
            watch.hold(
                "condition", "It already holds, so no further change would be reported; keep or clear --when"
            )


def read_restock(watch: Watch, settings: LenientFields, last: LenientFields) -> None:
    """`last` is what the watch last read of the product."""
    stock = settings.word("in_stock_processing") or "in_stock_only"
    follows_price = settings.switch("follow_price_changes") is not False
    if last.values.get("price") is not None and last.values.get("in_stock") is None:
        stock = "off"  # the shop does not publish it
    if last.values.get("in_stock") is not None and last.values.get("price") is None and stock != "off":
        follows_price = False
    limits = [
        f"price {sign} {_figure(limit)}"
        for sign, name in (("<", "price_change_min"), (">", "price_change_max"))
        if follows_price and settings.values.get(name) and (limit := settings.text(name))
    ]
    if len(limits) == 1:
        watch.lists["when"] += limits if stock == "off" else [*limits, "in stock"]
        watch.lose("price limit", _ONCE)
    elif stock == "in_stock_only" and not follows_price:
        watch.lists["when"].append("in stock")
    elif stock == "off" and not follows_price:
        watch.hold("restock setting", "It follows neither the price nor the stock")
    else:
        watch.lists["values"] += ["price"] * follows_price + ["stock"] * (stock != "off")
        watch.lists["ignore"].append(".+")  # the values are news, and the rest of the page is not
        if limits:
            watch.lose("price limits", "Each change of the price is reported, also between them")
        if stock == "in_stock_only":
            watch.lose("in_stock_only", "Going out of stock is reported too")
    if follows_price and settings.values.get("price_change_threshold_percent"):
        watch.lose(
            "price_change_threshold_percent", "Smaller changes count too; see --when 'price drops 10%'"
        )


def _figure(number: str) -> str:
    """Without the zeros by which 1.500 could be taken for thousands."""
    return number.rstrip("0").rstrip(".") if re.fullmatch(r"-?\d+\.\d+", number) else number
