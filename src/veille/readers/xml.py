"""Read XML: feeds as entries, and anything else, such as a sitemap, as records."""

import re
from html.entities import html5
from typing import Any

from lxml import etree

from veille.errors import InvalidError, OutsideError
from veille.jobs.source import Source
from veille.readers.feeds import local_name, read_xml_feed
from veille.readers.items import Ignored, Reading
from veille.readers.records import MAX_DEPTH, over_limit, read_records
from veille.text import shorten

MAX_TAGS = 1_500_000

_ENTRIES = ("{*}item", "{*}entry")
_DOCTYPE = re.compile(r"(?:<!--.*?-->|<\?.*?\?>|\s)*+<!DOCTYPE", re.S)
_AMPERSAND = re.compile(r"<!\[CDATA\[.*?(?:\]\]>|\Z)|&(?!#\d+;|#x[\da-fA-F]+;)(\w+;)?", re.S)
_NAMES = re.compile(r"[\w-]+(?:[ >]+[\w-]+)*")


def read_xml(text: str, url: str, spec: Source) -> Reading:
    """Read a whole document, or the parts that XPath selectors name."""
    root = _parse_xml(text.strip())
    is_feed = _is_xml_feed(root) and not spec.exact
    if spec.select or spec.exclude:
        _drop_default_namespace(root)
    excluded = [_remove(node, selector) for selector in spec.exclude for node in _find(root, selector)]
    parts = [(selector, _selected(root, selector)) for selector in spec.select]
    entries = [node for _, nodes in parts for node in nodes] if parts else _entries(root)
    if is_feed and all(etree.iselement(node) and local_name(node) in ("item", "entry") for node in entries):
        reading = read_xml_feed(root, entries, url)
    else:
        values = [(selector, [_value(node) for node in nodes]) for selector, nodes in parts]
        reading = read_records("xml", values or [("", _value(root))], spec)
    return reading._replace(ignored=[*excluded, *reading.ignored], ages_out=is_feed)


def _is_xml_feed(root: Any) -> bool:
    if local_name(root) != "feed":
        return local_name(root) in ("rss", "RDF") and root.find("{*}channel") is not None
    # Catalogues call their root "feed" too, and hold their records under other names.
    return bool(_entries(root)) or all(not len(node) or local_name(node) == "author" for node in root)


def _entries(root: Any) -> list[Any]:
    return [
        entry
        for parent in (root, *root.iterchildren("{*}channel"))
        for entry in parent.iterchildren(*_ENTRIES)
    ]


def _parse_xml(text: str) -> Any:
    if "<!ENTITY" in text and _DOCTYPE.match(text):
        raise OutsideError("The XML declares entities, which are refused", "Ask for it without them.")
    if text.count("<") > MAX_TAGS:
        raise over_limit(f"{MAX_TAGS:,} tags")
    try:
        return etree.fromstring(text.encode(), _parser())
    except etree.XMLSyntaxError:
        # Bare ampersands and HTML's entities are the usual faults. Recovering from others would drop text.
        text = _AMPERSAND.sub(_escape, text)
    try:
        return etree.fromstring(text.encode(), _parser())
    except etree.XMLSyntaxError as error:
        if "depth" in error.msg:
            raise over_limit(f"{MAX_DEPTH} levels of nesting") from error
        if (root := _recover(text)) is not None:
            return root
        cause = f"The XML is cut short or broken at line {error.lineno}"
        raise OutsideError(cause, "Check the address.", transient=True) from error


def _recover(text: str) -> Any:
    """Accept a sloppy document if it reaches its end and no entry is lost on the way."""
    try:
        root = etree.fromstring(text.encode(), _parser(recover=True))
    except etree.XMLSyntaxError:
        return None
    if root is None or not re.search(rf"</(?:\w+:)?{re.escape(local_name(root))}\s*>", text[-2_000:]):
        return None
    return root if len(_entries(root)) == len(re.findall(r"<(?:item|entry)[\s>]", text)) else None


def _parser(*, recover: bool = False) -> Any:
    return etree.XMLParser(
        encoding="utf-8",
        recover=recover,
        resolve_entities=False,
        no_network=True,
        load_dtd=False,
        remove_comments=True,
        remove_pis=True,
    )


def _escape(found: re.Match[str]) -> str:
    if found[0].startswith("<"):
        return found[0]
    if found[1] in html5:
        return "".join(f"&#{ord(character)};" for character in html5[found[1]])
    return "&amp;" + (found[1] or "")


def _drop_default_namespace(root: Any) -> None:
    """People write //loc, and XPath has no way to name a namespace that has no prefix."""
    for node in root.iter(etree.Element):
        if node.prefix is None and node.tag.startswith("{"):
            node.tag = local_name(node)


def _find(root: Any, selector: str) -> list[Any]:
    path = "//" + "//".join(re.split(r"[ >]+", selector)) if _NAMES.fullmatch(selector) else selector
    try:
        found = root.xpath(path, namespaces={prefix: uri for prefix, uri in root.nsmap.items() if prefix})
    except (etree.XPathError, ValueError) as error:
        cause = f"The selector {selector} is not XPath that fits this source ({error})"
        raise InvalidError(cause, "Write it like //item/title.") from error
    return found if isinstance(found, list) else [] if found == "" else [found]


def _selected(root: Any, selector: str) -> list[Any]:
    if found := _find(root, selector):
        return found
    raise OutsideError(f"The selector {selector} matches nothing", "See the source with `veille check`.")


def _remove(node: Any, selector: str) -> Ignored:
    parent = node.getparent() if hasattr(node, "getparent") else None
    text = " ".join(node.itertext()) if etree.iselement(node) else str(node)
    if parent is None:
        raise InvalidError(f"--exclude {selector} does not name a part", "Name an element or an attribute.")
    if etree.iselement(node):
        _unlink(node, parent)
    elif node.is_attribute:
        parent.attrib.pop(node.attrname, None)
    else:
        setattr(parent, "tail" if node.is_tail else "text", None)
    return Ignored(shorten(text, 200), f"--exclude {selector}")


def _unlink(node: Any, parent: Any) -> None:
    """Remove an element but not the text after it, which lxml counts as part of it."""
    if (before := node.getprevious()) is None:
        parent.text = (parent.text or "") + (node.tail or "")
    else:
        before.tail = (before.tail or "") + (node.tail or "")
    parent.remove(node)


def _value(node: Any) -> Any:
    """An element as JSON would hold it: attributes and children by name, repeated children as a list."""
    if not etree.iselement(node):
        return str(node) if isinstance(node, str | tuple) else node
    is_prose = (node.text or "").strip() or any((child.tail or "").strip() for child in node)
    text = "".join(node.itertext()).strip() if is_prose else ""
    groups: dict[str, list[Any]] = {}
    for name, value in node.items():
        groups.setdefault("@" + name.rpartition("}")[2], []).append(value)
    for child in node.iterchildren(etree.Element):
        if not is_prose or len(child) or child.keys():
            groups.setdefault(local_name(child), []).append(_value(child))
    fields = {name: values[0] if len(values) == 1 else values for name, values in groups.items()}
    return {**fields, "#text": text} if fields and text else fields or text
