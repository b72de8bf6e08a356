"""One use of a generic test: a macro, called with arguments that YAML gave."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from nbtools.errors import Error, did_you_mean
from nbtools.graph.nodes import Ref
from nbtools.jinja.context import Context
from nbtools.jinja.macros import Macro
from nbtools.jinja.phase import NodeContext

_BARE_CALL = re.compile(r"\s*(env_var|ref|var|source|doc)\s*\(.+\)\s*")
_FOUR = frozenset({"unique", "not_null", "accepted_values", "relationships"})


@dataclass(frozen=True, slots=True)
class GenericTest:
    macro: str  # "unique", "dbt_utils.equality"
    tested: Ref
    arguments: Mapping[str, Any]

    def find(self, context: Context) -> Macro | None:
        package, dot, name = self.macro.rpartition(".")
        return context.macro(f"{package}{dot}test_{name}")

    def unknown(self, context: Context) -> Error:
        package, _, name = self.macro.rpartition(".")
        known = [one[5:] for one in context.known_names(package) if one.startswith("test_")]
        return Error(f"There is no test '{self.macro}'.", hint=did_you_mean(name, known))

    def sql(self, context: NodeContext) -> str:
        origin = context.node.origin
        model: Any = context.relation_for(self.tested)
        arguments = {
            key: value if key == "column_name" else context.value(_braced(value), origin)
            for key, value in self.arguments.items()
        }
        name, macro = self.macro.rpartition(".")[2], self.find(context)
        if not context.name_execute and (macro is None or (name in _FOUR and macro.is_builtin)):
            return ""  # it may be defined later; or it has no config and no refs to find
        try:
            if macro is None:
                raise self.unknown(context)
            if narrow := context.macro("get_where_subquery"):
                model = context.call(narrow, model)
            return str(context.call(macro, **{**arguments, "model": model}))
        except Error as error:
            raise error.at(origin, origin.line_of(name)) from None


def _braced(value: Any) -> Any:
    """dbt lets an argument be `ref('orders')`, without braces."""
    if isinstance(value, dict):
        return {key: _braced(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_braced(item) for item in value]
    return f"{{{{ {value} }}}}" if isinstance(value, str) and _BARE_CALL.fullmatch(value) else value
