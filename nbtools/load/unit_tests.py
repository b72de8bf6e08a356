"""A unit test, with its fixtures read."""

import csv
import io
from collections.abc import Iterator, Mapping
from typing import Any

from nbtools.errors import Error, did_you_mean
from nbtools.graph.nodes import Node, Ref
from nbtools.graph.unit_test import Fixture, UnitTest
from nbtools.load.parser import Parser
from nbtools.load.properties import ENTRY
lazy from nbtools.jinja.parsing import ParseContext


def derive(parser: Parser) -> Iterator[Node]:
    definition = parser.definition
    entry, origin = definition.body, definition.origin
    given = entry.get("given") or []
    has_inputs = all(one.get("input") for one in given)
    if not entry.get("model") or entry.get("expect") is None or not has_inputs:
        raise Error(
            "A unit test needs a model, an expect, and an input for each of its given.",
            origin=origin,
            line=origin.line_of(definition.name),
        )
    model = str(entry["model"])
    node = parser.draft(
        "unit_test",
        definition.name,
        id=f"unit_test.{parser.package}.{model}.{definition.name}",
        fqn=(parser.package, *definition.folders, model, definition.name),
        properties=parser.properties(entry, definition),
        refs=(Ref(model),),
    )
    inputs = {_input(parser, node, one["input"]): _fixture(parser, one) for one in given}
    overrides = parser.rendered(entry.get("overrides") or {}, origin)
    test = UnitTest(inputs, _fixture(parser, entry["expect"]), overrides)
    node = node.but(config=parser.config(node), body=test)
    if not (versions := _versions(parser, model, entry.get("versions") or {})):
        yield node
    for version in versions:
        refs = (Ref(model, version=version),)
        yield node.but(id=f"{node.id}_v{version}", name=f"{node.name}_v{version}", refs=refs)


def _versions(parser: Parser, model: str, choice: Mapping[str, Any]) -> list[str]:
    """Those of the model's versions that are tested: by default, all."""
    entries = (one.body for one in parser.definitions(f"{ENTRY}models"))
    known = {str(one["version"]) for one in entries if one["name"] == model and "version" in one}
    included, excluded = (set(map(str, choice.get(key) or ())) for key in ("include", "exclude"))
    versions = sorted((known & included if included else known) - excluded)
    if choice and not versions:
        origin = parser.definition.origin
        message = f"The versions of {parser.definition.name} choose no version of {model}."
        raise Error(message, origin=origin, line=origin.line_of(parser.definition.name))
    return versions


def _input(parser: Parser, node: Node, call: str) -> Ref | None:
    context = ParseContext(parser.scope, node)
    context.value(f"{{{{ {call} }}}}", node.origin)
    if not context.refs and call.strip() != "this":
        message = f"An input is a ref(), a source() or this, not {call}."
        raise Error(message, origin=node.origin, line=node.origin.line_of(call))
    return context.refs[0] if context.refs else None


def _fixture(parser: Parser, given: Mapping[str, Any]) -> Fixture:
    rows, form = given.get("rows"), given.get("format", "dict")
    if name := given.get("fixture"):
        files = {one.name: one.origin.text for one in parser.definitions("fixture")}
        if name not in files:
            raise Error(f"There is no fixture file '{name}'.", hint=did_you_mean(name, files))
        rows = files[name]
    if form == "sql" and isinstance(rows, str):
        return rows
    if form == "csv" and isinstance(rows, str):
        records = csv.DictReader(io.StringIO(rows.strip()), restkey="(extra field)")
        return [{key: value or None for key, value in record.items()} for record in records]
    if (
        form == "dict"
        and isinstance(rows, list | None)
        and all(isinstance(r, dict) for r in rows or ())
    ):
        return list(parser.rendered(rows or [], parser.definition.origin))
    raise Error("Rows are a list of mappings, or text with `format: csv` or `format: sql`.")
