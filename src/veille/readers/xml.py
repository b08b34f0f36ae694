"""Read XML: feeds as entries, and anything else, such as a sitemap, as records."""

import re
from typing import Any

from lxml import etree

from veille.errors import InvalidError, OutsideError
from veille.jobs.source import Source
from veille.readers.feed_text import local_name
from veille.readers.feeds import read_xml_feed
from veille.readers.items import Ignored, Reading
from veille.readers.records import read_records
from veille.readers.xml_parsing import feed_entries, parse_xml
from veille.util.language import phrase
from veille.util.text import shorten

_NAMES = re.compile(r"[\w-]+(?:[ >]+[\w-]+)*")


def read_xml(text: str, url: str, spec: Source) -> Reading:
    """Read a whole document, or the parts that XPath selectors name."""
    root = parse_xml(text.strip())
    is_feed = _is_xml_feed(root) and not spec.exact
    if spec.select or spec.exclude:
        _drop_default_namespace(root)
    excluded = [_remove(node, selector) for selector in spec.exclude for node in _find(root, selector)]
    parts = [(selector, _selected(root, selector)) for selector in spec.select]
    entries = [node for _, nodes in parts for node in nodes] if parts else feed_entries(root)
    if is_feed and all(etree.iselement(node) and local_name(node) in ("item", "entry") for node in entries):
        reading = read_xml_feed(root, entries, url)
    else:
        values = [(selector, [_value(node) for node in nodes]) for selector, nodes in parts]
        reading = read_records("xml", values or [("", _value(root))], spec)
    return reading._replace(ignored=[*excluded, *reading.ignored], ages_out=is_feed)


def texts_at(text: str, selector: str) -> list[Any]:
    """The text of each node that an XPath finds, or the number that it computes."""
    root = parse_xml(text.strip())
    _drop_default_namespace(root)
    return [
        "".join(map(str, node.itertext())) if etree.iselement(node) else node
        for node in _find(root, selector)
    ]


def _is_xml_feed(root: Any) -> bool:
    if local_name(root) != "feed":
        has_parts = root.find("{*}channel") is not None or bool(feed_entries(root))
        return local_name(root) in ("rss", "RDF") and has_parts
    # Catalogues call their root "feed" too, and hold their records under other names.
    return bool(feed_entries(root)) or all(not len(node) or local_name(node) == "author" for node in root)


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
        cause = phrase(
            "The selector {selector} is not XPath that fits this source ({error})",
            selector=selector,
            error=error,
        )
        raise InvalidError(cause, phrase("Write it like //item/title.")) from error
    return found if isinstance(found, list) else [] if found == "" else [found]


def _selected(root: Any, selector: str) -> list[Any]:
    if found := _find(root, selector):
        return found
    raise OutsideError(
        phrase("The selector {selector} matches nothing", selector=selector),
        phrase("See the source with `veille check`."),
    )


def _remove(node: Any, selector: str) -> Ignored:
    parent = node.getparent() if hasattr(node, "getparent") else None
    text = " ".join(node.itertext()) if etree.iselement(node) else str(node)
    if parent is None:
        raise InvalidError(
            phrase("--exclude {selector} does not name a part", selector=selector),
            phrase("Name an element or an attribute."),
        )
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
