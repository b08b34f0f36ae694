"""What the importable veille declares: Python names, commands, HTTP routes and MCP tools.

This runs against a release when it is pinned, and against today's code in the tests.
"""

import inspect
import re
from dataclasses import is_dataclass
from functools import reduce
from pkgutil import resolve_name

import click

import veille
from veille.doors.cli import main

METHODS_TABLE = re.compile(r"^\| Part \| Methods \|\n.*\n((?:\|.*\n)+)", re.MULTILINE)
PART_ARGUMENTS = {"chat": (), "service": ("systemd",), "delegate": ("an agent",)}
POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)


def documented_methods(page):
    """The methods in the table of docs/python.md, as "Veille.jobs.create" or "Veille.chat().say"."""
    found = ["Veille.__enter__", "Veille.__exit__"]
    for row in METHODS_TABLE.search(page)[1].splitlines():
        _, part, methods, _ = row.split("|")
        name, called = re.search(r"`(\w+)(\(?)", part).groups()
        owner = "Veille" if name == "Veille" else f"Veille.{name}{'()' if called else ''}"
        if called:
            found.append(f"Veille.{name}")
        remarks = r"\(.*?\)"
        found += [f"{owner}.{method}" for method in re.findall(r"`(\w+)`", re.sub(remarks, "", methods))]
    return found


def documented_readers(pages):
    """The functions of which the manual says "`a` and `b` are in `veille.module`", by their full names."""
    places = re.findall(r"((?:`\w+`(?:, | and )?)+) (?:is|are) in `(veille[\w.]+)`", pages)
    return [f"{module}.{name}" for names, module in places for name in re.findall(r"`(\w+)`", names)]


def python_names(paths):
    """The exports, and those of the methods and readers in `paths` that exist."""
    found = {f"veille.{name}": _export(getattr(veille, name)) for name in veille.__all__}
    with veille.Veille() as opened:
        for path in paths:
            if path.startswith("veille.doors."):
                found[path] = signature(resolve_name(path))
            elif path.startswith("Veille.") and (method := reduce(_step, path.split(".")[1:], opened)):
                found[path] = signature(method)
    return found


def _step(owner, step):
    name = step.removesuffix("()")
    found = getattr(owner, name, None)
    return found(*PART_ARGUMENTS[name]) if found and name != step else found


def _export(value):
    """The manual has nobody build a record or an error, so their constructors are no promise."""
    if is_dataclass(value):
        return {}
    if not (inspect.isclass(value) and issubclass(value, Exception)):
        return signature(value)
    bases = [base for base in value.__mro__[1:] if base is Exception or base.__name__ in veille.__all__]
    attributes = [name for name in dir(value("A cause", "A fix.")) if name not in dir(Exception())]
    return {f"base class {base.__name__}": {} for base in bases} | {
        f"attribute {name}": {} for name in attributes if not name.startswith("_")
    }


def signature(function):
    parts = {}
    for position, each in enumerate(inspect.signature(function).parameters.values(), 1):
        if each.kind is each.VAR_KEYWORD:
            parts["**keywords"] = {}
        elif each.kind is each.VAR_POSITIONAL:
            parts["*arguments"] = {"position": position}
        else:
            facts = {"required": True} if each.default is each.empty else {"default": _plain(each.default)}
            if each.kind in POSITIONAL:
                facts["position"] = position
            if each.kind is not each.POSITIONAL_ONLY:
                facts["keyword"] = True
            parts[each.name] = facts
    return parts


def _plain(default):
    if isinstance(default, list | tuple):
        return [_plain(each) for each in default]
    if default is None or isinstance(default, str | int | float):
        return default
    return "a function" if callable(default) else str(default)


def commands(known=()):
    """Every command that --help shows, with its other names, and those of `known` that exist."""
    context = click.Context(main, **main.context_settings, terminal_width=1000)
    aliases = re.findall(r"Also: ([\w, ]+)\.", main.get_help(context))
    paths = [*_command_paths(main, "veille", context), *known]
    paths += [f"veille {alias}" for listed in aliases for alias in listed.split(", ")]
    found = {}
    for path in paths:
        command = main
        for word in path.split()[1:]:
            command = command.get_command(context, word) if isinstance(command, click.Group) else None
        if command:
            found[path] = parameters(command, context)
    return found


def _command_paths(command, path, context):
    yield path
    if isinstance(command, click.Group):
        for name in command.list_commands(context):
            yield from _command_paths(command.get_command(context, name), f"{path} {name}", context)


def parameters(command, parent=None):
    # Not `get_params`: click keeps the help option as whichever test came first had it.
    context = click.Context(command, parent, **command.context_settings)
    help_option = click.Option(command.get_help_option_names(context), is_flag=True)
    parts, position = {}, 0
    for each in (*command.params, help_option):
        # None, False and no values all mean that it was not given.
        default = each.to_info_dict()["default"]
        unset = default is None or default is False or default == ()
        facts = {"required": True} if each.required else {"default": None if unset else _plain(default)}
        if isinstance(each.type, click.Choice):
            facts["choices"] = list(each.type.choices)
        if each.multiple or each.nargs == -1:
            facts["repeatable"] = True
        if isinstance(each, click.Argument):
            position += 1
            # A name like "[list | get KEY]" is a line of help, which may grow.
            shown = each.human_readable_name.strip("[].")
            parts[shown if shown.isalpha() else each.name.upper()] = facts | {"position": position}
        else:
            facts["values"] = 0 if each.is_flag or each.count else each.nargs
            parts |= dict.fromkeys([*each.opts, *each.secondary_opts], facts)
    return parts


def routes(openapi):
    """Each route of an OpenAPI document, with its query parameters and the fields of its body."""
    found = {}
    for path, operations in openapi["paths"].items():
        for method, operation in operations.items():
            parts = {
                f"?{each['name']}": _schema_facts(each["schema"], each.get("required"), openapi)
                for each in operation.get("parameters", ())
                if each["in"] == "query"
            }
            body = operation.get("requestBody", {}).get("content", {}).get("application/json", {})
            # A client never sends the name of a part of the path.
            route = re.sub(r"\{.*?\}", "{}", path)
            found[f"{method.upper()} {route}"] = parts | _properties(body.get("schema", {}), openapi)
    return found


def tools(listed):
    """Each tool of an MCP server's `tools/list`, with its arguments."""
    return {tool["name"]: _properties(tool["inputSchema"], tool["inputSchema"]) for tool in listed}


def _properties(schema, document):
    return {
        name: _schema_facts(each, name in form.get("required", ()), document)
        for form in _forms(schema, document)
        for name, each in form.get("properties", {}).items()
    }


def _schema_facts(schema, required, document):
    forms = _forms(schema, document)
    facts = {"required": True} if required else {"default": schema.get("default")}
    types = [form["type"] for form in forms if "type" in form]
    types = {name for each in types for name in ([each] if isinstance(each, str) else each)}
    choices = [choice for form in forms for choice in form.get("enum", ())]
    return facts | ({"types": sorted(types)} if types else {}) | ({"choices": choices} if choices else {})


def _forms(schema, document):
    """A JSON schema's alternatives, with their references followed."""
    if "$ref" in schema:
        return _forms(reduce(dict.get, schema["$ref"].split("/")[1:], document), document)
    alternatives = [each for key in ("anyOf", "oneOf", "allOf") for each in schema.get(key, ())]
    return [schema, *(form for each in alternatives for form in _forms(each, document))]
