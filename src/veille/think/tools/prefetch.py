"""Fetch the pages that a prompt names, for a model that cannot call `fetch_url` and would invent them."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from veille.deliver.markup import BARE_LINK
from veille.errors import OutsideError
from veille.records import ToolCall
from veille.think.tools.kinds import Result, Tool
from veille.util.language import phrase
from veille.util.text import counted, shorten

MAX_PAGES = 20

_LEAD_IN = (
    "## Pages\nYou have no tools, so the addresses above were fetched for you. "
    "Say so if one could not be read, and do not guess what it holds."
)


@dataclass
class Pages:
    """What was read ahead. `calls` are those that the model would have made."""

    calls: list[ToolCall] = field(default_factory=list)
    sections: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    spare_chars: int = 0  # beyond each page's first part, which a smaller request can do without

    @property
    def text(self) -> str:
        return "\n\n".join([_LEAD_IN, *self.sections]) if self.sections else ""

    def check_any_read(self) -> None:
        if self.calls and all(call.failure for call in self.calls):
            raise OutsideError(
                phrase(
                    "The model has no tools, and its page could not be fetched for it: {failure}",
                    failure=self.calls[0].failure,
                )
            )


def addresses_in(prompt: str, watched: Collection[str]) -> list[str]:
    """Those of the job's sources are left out, since the model is shown what changed there."""
    return [each for each in dict.fromkeys(BARE_LINK.findall(prompt)) if each not in watched]


async def read_pages(addresses: Sequence[str], fetch_url: Tool, room: int) -> Pages:
    """Each page's first part, and further ones while it has not had its share of `room` characters."""
    if len(addresses) > MAX_PAGES:
        raise OutsideError(
            phrase(
                "The model has no tools, and the prompt names more than {limit} addresses to fetch for it",
                limit=MAX_PAGES,
            ),
            phrase("Make them the job's sources, or use a model that takes tools."),
        )
    pages = Pages()
    for address in addresses:
        parts: list[Result] = [await fetch_url(address)]
        while parts[-1].has_more and sum(map(len, parts)) + len(parts[-1]) <= room // len(addresses):
            parts.append(await fetch_url(address, len(parts) + 1))
        pages.calls += (
            ToolCall(
                name="fetch_url",
                arguments=json.dumps({"url": address, "part": number}, ensure_ascii=False),
                result=part,
                failure=part.failure,
            )
            for number, part in enumerate(parts, 1)
        )
        pages.sections.append("\n".join([address, *parts]))
        pages.spare_chars += sum(map(len, parts[1:]))
        if parts[-1].has_more:
            read = counted(sum(map(len, parts)), "character")
            pages.warnings.append(
                f"The model has no tools, and was shown only {read} of {shorten(address, 200)}."
            )
    return pages
