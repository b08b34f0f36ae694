"""The settings that each source may have for itself: how it is fetched, read and compared."""

from dataclasses import dataclass, fields
from typing import Any

from veille.jobs import options as read
from veille.jobs.options import Option, option, option_of

# The grammar of conditions is slow to load, and every command declares these two options.


def _condition(value: object) -> str:
    from veille.jobs import conditions

    return conditions.condition(value)


def _at_ands(written: str) -> list[str]:
    from veille.jobs import conditions

    return conditions.split_conditions(written)


def _value_to_follow(value: object) -> str:
    from veille.jobs import conditions

    return conditions.value_to_follow(value)


# fmt: off
@dataclass(frozen=True, kw_only=True, init=False, repr=False, eq=False)  # its subclasses make their own
class SourceOptions:
    """The settings that each source may have for itself. A job has them too, as its sources' defaults."""

    interpreter: str | None = option(
        None, "What", "The program that runs scripts. Default: their #! line, else by their ending.",
        read.line, "COMMAND")
    workdir: str | None = option(
        None, "What", "The folder for scripts and for the files and shell tools.",
        read.line, "DIR", label="Working folder")
    env: tuple[str, ...] = option(
        (), "What", "Give scripts this variable from the environment or .env. May be repeated.",
        read.several(read.variable, read.at_commas), "NAME", label="Variables for scripts")

    select: tuple[str, ...] = option(
        (), "Monitor", "Watch only this part: CSS or XPath; JMESPath for JSON. May be repeated.",
        read.several(read.line), "SELECTOR", agent="harmless", affects="reading", may_hold_hash=True)
    exclude: tuple[str, ...] = option(
        (), "Monitor", "Leave this part out, written as for --select. May be repeated.",
        read.several(read.line), "SELECTOR", agent="harmless", affects="reading", may_hold_hash=True)
    ignore: tuple[str, ...] = option(
        (), "Monitor", "Disregard text that matches this regular expression. May be repeated.",
        read.several(read.line), "REGEX", agent="harmless", affects="comparing", may_hold_hash=True)
    match: tuple[str, ...] = option(
        (), "Monitor", "Keep only the findings that hold these words. May be repeated.",
        read.several(read.line), "TEXT", agent="harmless", may_hold_hash=True, label="Words to look for")
    skip: tuple[str, ...] = option(
        (), "Monitor", "Pass over the findings that hold these words. May be repeated.",
        read.several(read.line), "TEXT", agent="harmless", may_hold_hash=True, label="Words to pass over")
    whole_words: bool = option(
        False, "Monitor", "The words of --match, --skip and --urgent-match must stand alone, and one in"
        " capitals keeps its case.", read.switch, agent="harmless")
    values: tuple[str, ...] = option(
        (), "Monitor", "Follow this value. price and stock need no selector in a shop. May be repeated.",
        read.several(_value_to_follow), "NAME=SELECTOR",
        flag="--value", agent="harmless", affects="comparing", may_hold_hash=True)
    when: tuple[str, ...] = option(
        (), "Monitor", "Report only when this comes to hold: 'price < 300', 'price drops 10%', 'in stock',"
        " 'contains TEXT' or 'lacks TEXT'. May be repeated, and all must hold.",
        read.several(_condition, _at_ands), "CONDITION",
        agent="harmless", affects="comparing", may_hold_hash=True, label="Only when")
    decimal: str | None = option(
        None, "Monitor", "The source's decimal mark, for a value like 1.299: point or comma.",
        read.Choice("point", "comma"), "MARK", agent="harmless", affects="comparing", label="Decimal mark")
    follow_links: bool = option(
        False, "Monitor", "Read the page behind each new finding.", read.switch, agent="harmless")
    method: str | None = option(
        None, "Monitor", "The HTTP method. Default: GET, or POST with --body.",
        read.method, "METHOD", affects="fetching")
    body: str | None = option(
        None, "Monitor", "Send this JSON or form. ${NAME} in it is read from the environment or .env.",
        read.text(read.MAX_BODY_CHARS), secret="body", affects="fetching", may_hold_hash=True)
    headers: tuple[str, ...] = option(
        (), "Monitor", "Send this header. $NAME in its value is read from the environment or .env.",
        read.several(read.header), "'NAME: VALUE'",
        flag="--header", agent="safe headers", secret="header", affects="fetching")
    password_env: str | None = option(
        None, "Monitor", "The variable that holds a mailbox's password. Default: VEILLE_IMAP_PASSWORD.",
        read.variable, "NAME", affects="fetching", label="Password's variable")
    encoding: str | None = option(
        None, "Monitor", "The source's encoding, where it declares a wrong one.",
        read.encoding, "NAME", agent="harmless", affects="reading")
    exact: bool | None = option(
        None, "Monitor", "Count every difference: no noise rules. Default for scripts, not for pages.",
        read.switch, agent="harmless", affects="reading")
    keep_order: bool = option(
        False, "Monitor", "Count a new order of the same items as a change.",
        read.switch, agent="harmless", affects="comparing")
    only_added: bool = option(
        False, "Monitor", "Do not wake for items that were only removed.", read.switch, agent="harmless",
        label="Ignore what is removed")
    confirm: int = option(
        1, "Monitor", "Wake only for a change that this many checks in a row have seen.",
        read.integer(1, 100), "N", agent="harmless")
    render: bool = option(
        False, "Monitor", "Load the page in a browser, for pages that JavaScript builds.",
        read.switch, agent="harmless", label="Read it in a browser")
    # fmt: on


SOURCE_OPTIONS: dict[str, Option] = {each.name: option_of(each) for each in fields(SourceOptions)}
SOURCE_DEFAULTS: dict[str, Any] = {each.name: each.default for each in fields(SourceOptions)}
