"""A cell's text as a file's. A notebook may define a thing twice, which dbt refuses."""

import re
from typing import Any

import yaml

from nbtools.engines import sqltext
from nbtools.export.reach import Reach, table_positions
from nbtools.inputs.yaml_text import read_mapping
from nbtools.jinja.macros import blocks, read_macros
from nbtools.load import properties
from nbtools.load.definitions import Definition
from nbtools.load.workspace import Workspace

_STATEMENT_TAG = re.compile(r"\{%.*?%\}|\{#.*?#\}", re.DOTALL)


def as_yaml(value: Any) -> str:
    return yaml.safe_dump(value, sort_keys=False, allow_unicode=True, width=100)


def file_name(definition: Definition) -> str:
    """A cell without a label is known by all that it defines; its file, by the first of those."""
    if definition.kind not in ("macros", "yaml"):
        return definition.file
    name = re.sub(r"\W+", "_", definition.name.split("__")[0])[:80].strip("_") or definition.kind
    if definition.kind == "macros":
        return f"macros/{name}.sql"
    sections = read_mapping(definition.origin).keys() - {"version"}
    folder = sections.pop() if sections in ({"seeds"}, {"snapshots"}) else "models"
    return f"{folder}/_{name}.yml"


def macros_text(workspace: Workspace, definition: Definition) -> str:
    """Without the macros that a later cell has defined again."""
    scope, text = workspace.scope, definition.origin.text
    for macro in reversed(list(read_macros(definition.origin, scope.root))):
        if scope.macros.get(scope.root, macro.name) != macro:
            text = text[: macro.block.opener.start] + text[macro.block.closer.end :]
    return text


def yaml_text(workspace: Workspace, definition: Definition) -> str:
    """Without the entries that a later cell has described again."""
    replaced = [
        entry
        for key, entry in properties.entries(definition).items()
        if (used := workspace.definitions.get(key)) and used.origin is not definition.origin
    ]
    if not replaced:
        return definition.origin.text
    document = read_mapping(definition.origin)
    for entry in replaced:
        section = entry.kind.removeprefix(properties.ENTRY)
        holders = [(document, section)]
        if section == "sources":
            name = entry.body["source"]["name"]
            holders = [(source, "tables") for source in document[section] if source["name"] == name]
        for holder, key in holders:
            holder[key] = [one for one in holder[key] if _subject(one) != _subject(entry.body)]
    if "sources" in document:
        document["sources"] = [source for source in document["sources"] if source.get("tables")]
    kept = {key: value for key, value in document.items() if value and key != "version"}
    return as_yaml(kept) if kept else ""


def _subject(entry: dict[str, Any]) -> tuple[str, Any]:
    return str(entry["name"]), entry.get("model")  # a unit test's name is its model's own


def sql_text(definition: Definition, reach: Reach) -> str:
    """With a ref() for all that it reads, so that dbt builds that first."""
    text = _without_final_semicolon(definition.origin.text)
    unreferred = dict.fromkeys(reach.hidden_parents)
    tokens = list(sqltext.tokens(text))
    for position in reversed(list(table_positions(tokens))):
        token, name = tokens[position], tokens[position].text.strip('"')
        if name in reach.frames and text[token.end : token.end + 1] not in (".", "("):
            text = f"{text[: token.start]}{_ref(name)}{text[token.end :]}"
            unreferred.pop(name, None)
    notes = "".join(f"-- depends_on: {_ref(name)}\n" for name in unreferred)
    if definition.kind == "snapshots" and notes:
        start = next(blocks(definition.origin)).opener.end
        return f"{text[:start]}\n{notes}{text[start:]}"
    return notes + text


def _without_final_semicolon(template: str) -> str:
    """dbt puts a select in brackets, where a semicolon is an error."""
    sql = _STATEMENT_TAG.sub(lambda tag: " " * len(tag[0]), template)
    blanked = sqltext.without_final_semicolon(sql)
    return "".join(own for own, old, new in zip(template, sql, blanked, strict=True) if old == new)


def _ref(name: str) -> str:
    return f"{{{{ ref({name!r}) }}}}"
