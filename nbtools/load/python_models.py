"""A Python model's refs and config, which dbt reads from its source without running it."""

import ast
from collections.abc import Iterator
from typing import Any

from nbtools.errors import Error, Origin
from nbtools.graph.nodes import Node
from nbtools.load.parser import Parser
lazy from nbtools.jinja.parsing import ParseContext


def derive(parser: Parser) -> Iterator[Node]:
    node = parser.described("model", parser.definition.name, language="python")
    calls = list(_calls(node.origin))

    def visit(context: ParseContext) -> None:
        if context.node.materialized in ("view", "ephemeral"):
            context.name_config(materialized="table")
        for name, args, kwargs, line in calls:
            try:
                context.builtin(name)(*args, **kwargs)
            except Error as error:
                raise error.at(node.origin, line) from None

    node = parser.parsed(node, visit)
    if node.materialized in ("view", "ephemeral"):
        raise Error(f"A Python model cannot be materialized as {node.materialized}.")
    yield node


def _calls(origin: Origin) -> Iterator[tuple[str, list[Any], dict[str, Any], int]]:
    try:
        tree = ast.parse(origin.text)
    except SyntaxError as error:
        raise Error(
            f"Python cannot read this: {error.msg}.", origin=origin, line=error.lineno
        ) from None
    if not any(isinstance(one, ast.FunctionDef) and one.name == "model" for one in tree.body):
        raise Error("A Python model defines `def model(dbt, session):`.", origin=origin)
    for call in ast.walk(tree):
        match call:
            case ast.Call(ast.Attribute(ast.Name("dbt"), "ref" | "source" | "config" as name)):
                try:
                    args = [ast.literal_eval(one) for one in call.args]
                    kwargs = {str(one.arg): ast.literal_eval(one.value) for one in call.keywords}
                except ValueError:
                    message = f"dbt.{name}() takes literal values, since it is read before any run."
                    raise Error(message, origin=origin, line=call.lineno) from None
                yield name, args, kwargs, call.lineno
