"""Write jobs as YAML that people can read, and that any YAML parser reads alike."""

from collections.abc import Mapping
from typing import Any

import yaml


class _Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)  # lists stand under their key, not level with it

    def ignore_aliases(self, data: object) -> bool:
        return True


def _represent_text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    # PyYAML falls back on double quotes where a block would lose something, such as a trailing space.
    style = '"' if "\u2028" in text or "\u2029" in text else "|" if "\n" in text else None
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _represent_text)


def to_yaml(document: Mapping[str, list[dict[str, Any]]]) -> str:
    """The file, with a blank line between jobs and no line folded."""
    text = yaml.dump(document, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=2**31)
    return text.replace("\n  - ", "\n\n  - ").replace("jobs:\n\n", "jobs:\n", 1)
