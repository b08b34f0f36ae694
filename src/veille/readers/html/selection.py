"""Apply --select and --exclude to a page."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

from veille.errors import InvalidError, OutsideError
from veille.jobs.source import Source
from veille.sources.markup import parse_html
from veille.util.language import phrase

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser, LexborNode

_SELECTED, _EXCLUDED = "data-veille-selected", "data-veille-excluded"
_XPATH = re.compile(r"\(*\.{0,2}/|xpath:|(?:string|count|normalize-space|concat|id)\(")


class NoMatchError(OutsideError):
    """A selector finds nothing on the page."""


def is_selector(text: str) -> bool:
    """Whether it is valid CSS or XPath."""
    try:
        if _XPATH.match(text):
            _apply_xpaths(parse_html("<p>"), [], [text])
        else:
            _css(parse_html("<p>"), text)
    except InvalidError:
        return False
    return True


def select(tree: LexborHTMLParser, spec: Source) -> tuple[LexborHTMLParser, list[LexborNode], list[str]]:
    """The tree without what is excluded, the elements to read, and the strings that an XPath gave."""
    strings: list[str] = []
    _apply_css(tree, spec)
    wanted, unwanted = (
        [each for each in group if _XPATH.match(each)] for group in (spec.select, spec.exclude)
    )
    if wanted or unwanted:
        tree, strings = _apply_xpaths(tree, wanted, unwanted)
    if spec.exclude:
        for node in tree.css(f"[{_EXCLUDED}]"):
            if node.tag == "html":
                return tree, [], strings
            node.decompose(recursive=False)
    if spec.select:
        return tree, tree.css(f"[{_SELECTED}]:not([{_SELECTED}] *)"), strings
    return tree, [node for node in (tree.root.iter() if tree.root else ()) if node.tag == "body"], strings


def _apply_css(tree: LexborHTMLParser, spec: Source) -> None:
    for flag, selectors in ((_SELECTED, spec.select), (_EXCLUDED, spec.exclude)):
        for selector in selectors:
            if not _XPATH.match(selector):
                if not (nodes := _css(tree, selector)) and flag == _SELECTED:
                    raise _no_match(selector)
                for node in nodes:
                    node.attrs[flag] = ""


def _css(tree: LexborHTMLParser, selector: str) -> list[LexborNode]:
    from selectolax.lexbor import SelectolaxError

    try:
        return tree.css(selector)
    except SelectolaxError as error:
        raise InvalidError(
            phrase("The source is HTML, and {selector!r} is not a CSS selector", selector=selector),
            phrase("An XPath starts with a slash."),
        ) from error


def _apply_xpaths(
    tree: LexborHTMLParser, wanted: list[str], unwanted: list[str]
) -> tuple[LexborHTMLParser, list[str]]:
    """lxml has the XPath, so the page goes there and back, with its matches flagged."""
    from lxml import etree

    parser = etree.HTMLParser(encoding="utf-8", huge_tree=True, no_network=True)
    root = etree.fromstring((tree.html or "<p>").encode(), parser)
    if any(error.level_name == "FATAL" for error in parser.error_log):
        raise OutsideError(phrase("The page nests tags too deep for an XPath"), phrase("Use a CSS selector."))
    strings = []
    for flag, selectors in ((_SELECTED, wanted), (_EXCLUDED, unwanted)):
        for selector in selectors:
            try:
                found = root.xpath(selector.removeprefix("xpath:"))
            except (etree.XPathError, ValueError) as error:
                raise InvalidError(
                    phrase("{selector!r} is not an XPath: {error}", selector=selector, error=error)
                ) from error
            if found in ([], "") and flag == _SELECTED:
                raise _no_match(selector)
            for each in found if isinstance(found, list) else [found]:
                if isinstance(getattr(each, "tag", None), str):
                    each.set(flag, "")
                elif flag == _SELECTED:
                    strings.append(str(each))
                else:
                    _erase(each)
    return parse_html("<!doctype html>" + etree.tostring(root, method="html", encoding="unicode")), strings


def _erase(each: Any) -> None:
    """Take out a text or an attribute that an XPath found."""
    if getattr(each, "is_text", False):
        each.getparent().text = ""
    elif getattr(each, "is_tail", False):
        each.getparent().tail = ""
    elif getattr(each, "is_attribute", False):
        each.getparent().attrib.pop(each.attrname, None)


def _no_match(selector: str) -> NoMatchError:
    return NoMatchError(
        phrase("--select {selector!r} matches nothing on the page", selector=selector),
        phrase("Try others with 'veille check URL --select ...'."),
    )
