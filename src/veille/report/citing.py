"""Find the findings that a report cites, by their marks or their links, and turn the marks into links."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple
from urllib.parse import unquote

from veille.addresses.spelling import markdown_address
from veille.addresses.unlinking import GONE
from veille.ledger.wording import address, links
from veille.net import host_of
from veille.records.findings import Finding, News
from veille.report import stories
from veille.report.listing import WHOLE_KINDS, is_of_a_page
from veille.think.blocks import without_code
from veille.think.marks import MARK, MARKS, marks_in
from veille.think.reply import is_json
from veille.util.text import is_json_document, is_web

NO_SUCH_MARK = "The model cited a finding that does not exist, and that mark was taken out."

_TARGET = r"\(https?://(?:[^\s()]|\([^\s()]*+\))*+\)"
_IN_TEXT = re.compile(
    rf"(?<=\])\((?P<target>{MARK})\)"  # [its title]([^3])
    rf"|(?<![ \t]) ?(?P<open>[(\[])?{MARKS.pattern}(?:{_TARGET})?(?(open)[)\]](?:{_TARGET})?)"
    rf"(?P<label_end>\]{_TARGET})?"  # [its title [^3]](address)
    rf"|(?P<apart>{MARKS.pattern})"
)
_IN_JSON = re.compile(rf'"(?:[^"\\]|\\.)*+"?|(?P<value>{MARKS.pattern})')
_DEFINITION = re.compile(rf" {{0,3}}({MARK}): *(.*)")
_INLINE_CODE = re.compile(r"`[^`\n]*`")


class Linked(NamedTuple):
    text: str
    cited: dict[str, list[Finding]]  # each line that cites findings, without its indent


def outside_code(text: str) -> list[str]:
    """Its lines, with their code blanked out. Every other character keeps its place."""
    return _INLINE_CODE.sub(lambda code: "`" * len(code[0]), without_code(text)).split("\n")


class Citations:
    """Of the findings that a model was shown."""

    def __init__(self, news: News) -> None:
        self._news = news
        self._by_mark = {each.mark: each for each in news.findings if each.mark}
        self._by_link: defaultdict[str, list[Finding]] = defaultdict(list)
        self._by_page: defaultdict[str, list[Finding]] = defaultdict(list)
        for each in news.findings:
            inner = links(each.text) if each.kind in WHOLE_KINDS else ()
            for link in {*inner, *map(address, filter(is_web, [each.link]))}:
                self._by_link[unquote(link)].append(each)
            if each.source_link and is_of_a_page(each):
                self._by_page[unquote(address(each.source_link))].append(each)

    def of(self, line: str) -> list[Finding]:
        """A link may lead to several findings of one source. It cites all, unless a mark says which."""
        marked = self._marked(line)
        found = list(marked)
        for link in sorted(map(unquote, links(line))):
            linked = self._by_link.get(link, [])
            settled = {each.source for each in linked if each in marked}
            found += (each for each in linked if each.source not in settled)
            found += () if marked else self._by_page.get(link, ())
        return each_once(found)

    def linked(self, text: str, warn: Callable[[str], None]) -> Linked:
        """The text with a link for each mark. Code stays as it is, and JSON gets bare addresses."""
        if document := self._as_json(text):
            named = self.of(text)
            return Linked(document, {document.partition("\n")[0].strip(): named} if named else {})
        lines = list(self._without_definitions(text))
        visible = outside_code("\n".join(lines))
        found = list(map(self.of, visible))
        own_notes = {note[1] for line in visible if (note := _DEFINITION.match(line))}
        unnamed = self._rest_of_stories(found)
        cited: dict[str, list[Finding]] = {}
        for at, line in enumerate(lines):
            if any(self._is_unknown(each[0], own_notes) for each in MARKS.finditer(visible[at])):
                warn(NO_SUCH_MARK)
            others = unnamed.get(at, [])
            lines[at] = self._in_line(line, visible[at], others, own_notes)
            if found[at]:
                key = lines[at].strip()
                cited[key] = each_once([*cited.get(key, ()), *found[at], *others])
        return Linked("\n".join(lines).strip("\n"), cited)

    def _is_unknown(self, marks: str, own_notes: set[str]) -> bool:
        return marks not in own_notes and not self._by_mark.keys() >= set(marks_in(marks))

    def _marked(self, marks: str) -> list[Finding]:
        return [self._by_mark[mark] for mark in marks_in(marks) if mark in self._by_mark]

    def _without_definitions(self, text: str) -> Iterator[str]:
        """A footnote that says what a mark stands for is not needed. One that says more is kept."""
        lines, visible = text.split("\n"), outside_code(text)
        used = set(marks_in("\n".join(line for line in visible if not _DEFINITION.match(line))))
        for line, seen in zip(lines, visible, strict=True):
            note = _DEFINITION.match(line) if _DEFINITION.match(seen) else None
            if not (note and (findings := self._marked(note[1]))):
                yield line
                continue
            words = note[2].replace(GONE, "").strip(' ."')
            names_it = findings[0] in self.of(note[2]) or words in findings[0].title
            if not (names_it and findings[0].mark in used):
                yield f"{note[2]} {note[1]}"

    def _rest_of_stories(self, found: Sequence[Sequence[Finding]]) -> dict[int, list[Finding]]:
        """By line, the findings that no line cites, of a story that this line tells.

        The model must have put them in that story, and code must find them alike: a text that talks the
        model into one story of everything would otherwise have it all counted as told.
        """
        line_of = {each.id: at for at, findings in reversed(list(enumerate(found))) for each in findings}
        partly = [ids for ids in self._news.chosen if 0 < sum(each in line_of for each in ids) < len(ids)]
        story_of = {each: number for number, ids in enumerate(partly) for each in ids}
        shown = {each.id for each in self._news.findings}
        day = [*self._news.findings, *self._news.passed_over] if partly else []
        rest: defaultdict[int, list[Finding]] = defaultdict(list)
        for alike in stories.stories(day, stories.SIDE_BY_SIDE):
            members = [each for each in alike if each.id in story_of and each.id in shown]
            told_at = {story_of[each.id]: line_of[each.id] for each in members if each.id in line_of}
            for each in members:
                if each.id not in line_of and each.link and story_of[each.id] in told_at:
                    rest[told_at[story_of[each.id]]].append(each)
        return rest

    def _as_json(self, text: str) -> str | None:
        """None unless it is JSON but for its marks. If it stands in a fence, it is code, and stays."""

        def addresses(marks: str) -> list[str]:
            return list(dict.fromkeys(filter(is_web, (each.leads_to for each in self._marked(marks)))))

        def in_string(marks: re.Match[str]) -> str:
            own = addresses(marks[0])
            gap = " " if own and marks.string[marks.start() - 1] not in '" ' else ""
            return gap + json.dumps(" ".join(own), ensure_ascii=False)[1:-1]

        def written(part: re.Match[str]) -> str:
            return json.dumps(addresses(part[0])) if part["value"] else MARKS.sub(in_string, part[0])

        if is_json_document(document := _IN_JSON.sub(written, text)):
            return document
        return next(filter(is_json, (text, MARKS.sub("", text).strip())), None)

    def _in_line(self, line: str, visible: str, others: Sequence[Finding], own_notes: set[str]) -> str:
        places = [each for each in _IN_TEXT.finditer(visible) if each[0].strip() not in own_notes]
        there = set(map(unquote, links(_IN_TEXT.sub(r"\g<label_end>", visible))))
        pieces: list[str] = []
        at = 0
        for place in places:
            findings = self._marked(place[0])
            if place["target"] and findings and is_web(findings[0].leads_to):
                written = f"({markdown_address(findings[0].leads_to)})"
                there.add(unquote(address(findings[0].leads_to)))
            else:
                written = _links(findings + list(others if place is places[-1] else ()), there)
                written = (place["label_end"] or "") + written
                others = () if place is places[-1] else others
            pieces += line[at : place.start()], written.lstrip() if place["apart"] else written
            at = place.end()
        return at_end("".join(pieces) + line[at:], _links(others, there))


def at_end(line: str, addition: str) -> str:
    """The line with a few more words. In a table they go in its last cell."""
    body = line.rstrip()
    body = body[:-1].rstrip() if body.endswith("|") else body
    return body + addition + line[len(body) :]


def _links(findings: Iterable[Finding], there: set[str]) -> str:
    """Each is named by its host, which no feed can choose. `there` has those that the line has, and grows."""
    written = []
    for link in filter(is_web, (each.leads_to for each in findings)):
        if (key := unquote(address(link))) not in there:
            there.add(key)
            written.append(f"[{host_of(link).removeprefix('www.')}]({markdown_address(link)})")
    return f" ({', '.join(written)})" if written else ""


def each_once(findings: Iterable[Finding]) -> list[Finding]:
    return list({each.id: each for each in findings}.values())
