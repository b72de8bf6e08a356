"""What a node's template sees in either phase. `parsing` and `running` fill in the rest."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import cached_property
from types import SimpleNamespace
from typing import Any

from nbtools.errors import Error
from nbtools.graph.nodes import Node, Ref
from nbtools.jinja.context import Context, Names
from nbtools.jinja.observer import Observer
from nbtools.jinja.relation import Column, Relation, StringColumn
from nbtools.jinja.scope import Scope
from nbtools.results.base import Finding

_HIVE_LIKE = frozenset({"bigquery", "databricks", "hive", "spark"})
_BACKTICK_DIALECTS = _HIVE_LIKE | {"mysql"}


class NodeContext(Context, ABC):
    has_macros = True

    def __init__(self, scope: Scope, node: Node, observer: Observer | None = None) -> None:
        super().__init__(scope, node.package, observer)
        self.node = node
        self.dialect: str = node.config.get("dialect") or scope.target["type"]
        self.findings: list[Finding] = []
        self.defaults: dict[str, Any] = {}  # what stood in for each query that was not sent
        self.steps: Mapping[str, Callable[..., Any]] = {}  # for a custom materialization

    @property
    def quote_mark(self) -> str:
        return "`" if self.dialect in _BACKTICK_DIALECTS else '"'

    @abstractmethod
    def relation_for(self, ref: Ref) -> Relation: ...

    @abstractmethod
    def is_incremental(self) -> bool: ...

    def slip(self, error: Error) -> None:
        """A mistake that dbt lets through: an error in a cell, a finding in an opened project."""
        if self.node.in_cell:
            raise error
        own = [p for p in self.places() if not (p.macro and p.macro.is_builtin)]
        where = (own[-1].origin, own[-1].line) if own else (self.node.origin, None)
        self._finding("slip", str(Error(error.message).at(*where)), error.hint)

    def name_ref(self, *names: Any, v: Any = None, version: Any = None) -> Relation:
        _require_names("ref", names, (1, 2), "ref('model') or ref('package', 'model')")
        version = version if v is None else v
        package = str(names[0]) if len(names) == 2 else None
        pinned = None if version is None else str(version)
        return self.relation_for(Ref(str(names[-1]), "ref", package, pinned))

    def name_source(self, *names: Any, **named: Any) -> Relation:
        names += tuple(named[key] for key in ("source_name", "table_name") if key in named)
        _require_names("source", names, (2,), "source('source', 'table')")
        return self.relation_for(Ref(".".join(names), "source"))

    @property
    def name_is_incremental(self) -> MustBeCalled:
        return MustBeCalled(self, "is_incremental", self.is_incremental)

    @property
    def name_target(self) -> dict[str, Any]:
        return {**self.scope.target, "type": self.dialect}

    @property
    def name_builtins(self) -> Names:
        return Names(lambda name: _RefWithConfig(self) if name == "ref" else self.builtin(name))

    @property
    def runtime_config(self) -> SimpleNamespace:
        """The part of dbt's inner settings that packages reach for, by `adapter.config`."""
        projects = {
            name: SimpleNamespace(project_name=name, version=settings.get("version"))
            for name, settings in {self.scope.root: {}, **self.scope.settings}.items()
        }
        return SimpleNamespace(**vars(projects[self.scope.root]), dependencies=projects)

    @cached_property
    def name_api(self) -> SimpleNamespace:
        column = StringColumn if self.dialect in _HIVE_LIKE else Column
        return SimpleNamespace(Relation=Relation(_quote_mark=self.quote_mark), Column=column)

    @property
    def name_nbtools(self) -> SimpleNamespace:
        """What built-in macros can tell us, or have us do."""
        return SimpleNamespace(
            used_default=self._used_default,
            slip=lambda message: self.slip(Error(message)),
            **self.steps,
        )

    name_database = property(lambda self: self.node.database or self.scope.target["database"])
    name_schema = property(lambda self: self.node.schema or self.scope.target["schema"])
    name_pre_hooks = property(lambda self: [*self.node.config.get("pre-hook", ())])
    name_post_hooks = property(lambda self: [*self.node.config.get("post-hook", ())])

    def name_write(self, payload: str) -> str:
        return ""

    def _finding(self, code: str, message: str, cure: str = "") -> str:
        if (finding := Finding(code, message, cure)) not in self.findings:
            self.findings.append(finding)
        return ""

    def _used_default(self, sql: str, relation: object, default: Any) -> str:
        self.defaults[sql] = default
        if self.observer:
            self.observer.used_default(sql, relation, default)
        return self._finding(
            "used-default",
            f"{relation} does not exist, so the default {default!r} stood in for its values.",
            "Build that relation first, then this model again.",
        )


class _RefWithConfig:
    """`builtins.ref`, which is the other way in which packages reach the settings."""

    config = property(lambda self: self._context.runtime_config)

    def __init__(self, context: NodeContext) -> None:
        self._context = context

    def __call__(self, *names: Any, **version: Any) -> Relation:
        return self._context.name_ref(*names, **version)


class MustBeCalled:
    """A function that people forget to call, and that would then always be true."""

    def __init__(self, context: NodeContext, name: str, function: Callable[[], Any]) -> None:
        self._context, self._name, self._function = context, name, function

    def __call__(self) -> Any:
        return self._context.overridden_macros.get(self._name, self._function())

    def __bool__(self) -> bool:
        message = f"{self._name} without brackets is always true."
        self._context.slip(Error(message, hint=f"Write {self._name}()."))
        return True

    def __str__(self) -> str:
        return str(bool(self))


def _require_names(
    function: str, names: tuple[Any, ...], counts: tuple[int, ...], use: str
) -> None:
    if len(names) not in counts or not all(isinstance(name, str) for name in names):
        raise Error(f"{function}() takes names in quotes.", hint=f"Write {use}.")
