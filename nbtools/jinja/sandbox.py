"""The Jinja environments: sandboxed, with dbt's filters, and with limits on time and size."""

import ast
import re
from collections.abc import Callable, Iterable, Iterator, Sized
from contextvars import ContextVar
from functools import lru_cache
from typing import Any, Protocol

import jinja2
from jinja2 import nodes
from jinja2.sandbox import SandboxedEnvironment
from jinja2.utils import missing
from jinja2.visitor import NodeTransformer

from nbtools.errors import Error
from nbtools.jinja import patterns

LARGEST_VALUE = 20_000_000  # characters of a text, or items of a list
MOST_STEPS = 2_000_000  # turns of loops, for one node
DEEPEST_CALLS = 64
_CHARACTERS_A_STEP = 100
_GROWING_FILTERS = frozenset({"join", "replace", "format", "indent", "string", "tojson"})


class Rendering(Protocol):
    """What the sandbox needs of the context that is being rendered."""

    def spend(self, steps: int) -> None: ...

    def printed_undefined(self, name: str) -> None: ...


rendering: ContextVar[Rendering] = ContextVar("rendering")


class Direct:
    """A callable of ours, which needs none of the checks that Jinja makes before each call."""

    __call__: Callable[..., Any]


class Watched(jinja2.Undefined):
    """An undefined name in a model's own text. Printing it is a slip."""

    __slots__ = ()

    def __str__(self) -> str:
        if self._undefined_name and self._undefined_obj is missing and not self._undefined_hint:
            rendering.get().printed_undefined(self._undefined_name)
        return ""


class Absorbing(jinja2.ChainableUndefined):
    """An undefined name while parsing: it may be a macro that is defined later."""

    __slots__ = ()

    def __call__(self, *args: Any, **kwargs: Any) -> Absorbing:  # type: ignore[override]
        return self


class Kept(str):
    """An expression's output in YAML, which keeps its Python value if it stands alone."""

    value: Any

    def __str__(self) -> str:
        return self


def _keep(value: Any) -> Kept:
    kept = Kept(value)
    kept.value = value
    return kept


def _printed(value: Any) -> Any:
    """Output piles up before it is joined and measured, so a long one counts as many steps."""
    if type(value) is str and len(value) > _CHARACTERS_A_STEP and (now := rendering.get(None)):
        now.spend(len(value) // _CHARACTERS_A_STEP)
    return value


def _refuse_size(size: int) -> None:
    if size > LARGEST_VALUE:
        raise Error(f"A value here grows past the limit of {LARGEST_VALUE:,} characters or items.")


def _bounded(value: Any) -> Any:
    if isinstance(value, (str, list, tuple)):
        _refuse_size(len(value))
    elif isinstance(value, int):
        _refuse_size(value.bit_length() * 100)
    return value


def paced(items: Iterable[Any]) -> Iterator[Any]:
    spend = rendering.get().spend
    for item in items:
        spend(1)
        yield item


class _Limits(NodeTransformer):
    def visit_For(self, node: nodes.For) -> nodes.Node:
        node.iter = _through("_paced", node.iter)
        return self.generic_visit(node)

    def visit_Concat(self, node: nodes.Concat) -> nodes.Node:
        return _through("_bounded", self.generic_visit(node))

    def visit_Filter(self, node: nodes.Filter) -> nodes.Node:
        visited = self.generic_visit(node)
        return _through("_bounded", visited) if node.name in _GROWING_FILTERS else visited


def _through(filter_name: str, node: nodes.Node) -> nodes.Filter:
    return nodes.Filter(node, filter_name, [], [], None, None, lineno=node.lineno)


class Sandbox(SandboxedEnvironment):
    intercepted_binops = frozenset({"*", "**", "+"})

    def __init__(self, undefined: type[jinja2.Undefined], *, native: bool = False) -> None:
        super().__init__(
            extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"],
            undefined=undefined,
            finalize=_keep if native else _printed,
            optimized=False,
        )
        if native:  # as in dbt, a constant such as 1 + 1 is folded, and so becomes text
            self.intercepted_binops = frozenset({"*", "**"})
        self.filters.update(
            _paced=jinja2.pass_context(lambda _, items: paced(items)),
            _bounded=_bounded,
            is_list=lambda value: isinstance(value, list),
            **{name: _cast(name, kinds) if native else _same for name, kinds in _CASTS.items()},
        )

    @staticmethod
    def concat(parts: Iterable[str]) -> str:
        parts = list(parts)
        _refuse_size(sum(map(len, parts)))
        return "".join(parts)

    def call_binop(self, context: Any, operator: str, left: Any, right: Any) -> Any:
        if operator == "**" and isinstance(left, int) and isinstance(right, int):
            _refuse_size((left.bit_length() - 1) * right * 100)
        for many, times in ((left, right), (right, left)):
            if operator == "*" and isinstance(many, Sized) and isinstance(times, int):
                _refuse_size(len(many) * times)
        return _bounded(super().call_binop(context, operator, left, right))

    def call(__self, __context: Any, __obj: Any, *args: Any, **kwargs: Any) -> Any:
        owner = getattr(__obj, "__self__", None)
        if isinstance(owner, re.Pattern):
            patterns.try_first(owner, __obj.__name__, (*args, *kwargs.values()))
        if isinstance(__obj, Direct):
            kwargs.pop("_loop_vars", None)  # which Jinja offers to whatever is called in a loop
            kwargs.pop("_block_vars", None)
            return _bounded(__obj(*args, **kwargs))
        result = super().call(__context, __obj, *args, **kwargs)
        if isinstance(owner, list):  # it may have been extended
            _refuse_size(len(owner))
        return _bounded(result)

    @lru_cache(maxsize=4096)  # noqa: B019  (the environments last as long as the process)
    def compiled(self, source: str) -> jinja2.Template:
        tree = _Limits().visit(self.parse(source)).set_environment(self)
        return self.from_string(tree)


def _same(value: Any) -> Any:
    return value


def _cast(name: str, kinds: tuple[type, ...]) -> Callable[..., Any]:
    @jinja2.pass_context  # keeps Jinja from folding the result into text
    def cast(_: Any, value: Any) -> Any:
        if name == "as_text":
            return str(value)
        try:
            result = ast.literal_eval(str(value))
        except ValueError, SyntaxError:
            result = value
        if kinds and type(result) not in kinds:
            raise Error(f"{name} cannot convert {value!r}.")
        return result

    return cast


_CASTS = {"as_bool": (bool,), "as_number": (int, float), "as_native": (), "as_text": ()}
MACROS = Sandbox(jinja2.Undefined)
PARSING = Sandbox(Absorbing)
RUNNING = Sandbox(Watched)
NATIVE = Sandbox(jinja2.Undefined, native=True)
