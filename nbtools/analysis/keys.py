"""Finds a model's surrogate keys, or tries one out on a table, and changes nothing."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from nbtools.analysis.key_explorer import KeyExplorer, Recipe, spelling
from nbtools.analysis.recorder import choice_among
from nbtools.analysis.subjects import KeyParts, expose, key_parts, locate
from nbtools.errors import Error, Origin
from nbtools.graph.nodes import Node
from nbtools.inputs import frames
from nbtools.jinja.macros import Macro
from nbtools.jinja.observer import Observer
from nbtools.results.keys import NULLS_AS_EMPTY, Key, Keys
from nbtools.results.trace import Dispatch
from nbtools.run.compiled import Compiled
from nbtools.run.key_collisions import key_sql, sites_in
from nbtools.run.key_sites import Inputs, KeyCall, KeySite, site_over
from nbtools.run.session import Session


def keys(session: Session, subject: Any, fields: KeyParts = None, row: int | None = None) -> Keys:
    """With `fields`, or with no key in the model, the subject is taken as a plain table."""
    name = subject if isinstance(subject, str) else "frame"
    node = _node_named(session, subject)
    found = None
    if node and not fields and node.language == "sql" and node.kind in ("model", "snapshot"):
        found = _of_model(session, node)
    found = found or _of_table(session, subject, name, node, fields)
    if row is not None:
        for key in found.keys:
            key.row(row)  # a row that is not there fails now, and not while it is shown
    return replace(found, row=row)


def _of_model(session: Session, node: Node) -> Keys | None:
    found: list[Key] = []
    failures: list[tuple[str, Error]] = []
    for site, compiled, translate in _sites(session, node):
        name = _name_of(node, site, [key.name for key in found])
        try:
            inputs = site.inputs(session.engine, translate)
            explorer = _explorer(session, node, name, site, inputs, copy=bool(compiled.frames))
            found.append(explorer.examine(inputs.fields))
        except Error as error:
            failures.append((name, error))
    if failures and not found:
        raise _unexamined(session, node, failures[0][1])
    unreadable = tuple(f"{name}: {error.message}" for name, error in failures)
    return Keys(node.name, tuple(found), unreadable=unreadable) if found else None


def _sites(
    session: Session, node: Node
) -> Iterator[tuple[KeySite, Compiled, Callable[[str], str]]]:
    """The keys of a first build, which sees every row, then any that only later runs have."""
    seen: set[KeyCall] = set()
    for incremental in (False, True) if session.is_incremental(node) else (False,):
        context = session.context(node, incremental=incremental)
        compiled = session.compile(node, context)
        sites = [site for site in sites_in(compiled, context) if site.call not in seen]
        seen |= {site.call for site in sites}
        yield from ((site, compiled, context.translate) for site in sites)


def _of_table(
    session: Session, subject: Any, name: str, node: Node | None, given: KeyParts
) -> Keys:
    engine = session.engine
    rows, is_fleeting = _rows_of(session, subject, node)
    whole = Inputs(f"select * from {rows}", engine.describe(f"select * from {rows}"), ())
    columns = {column.name.lower(): column.name for column in whole.columns}
    fields = [
        spelling(engine, part) if part.lower() in columns else part
        for part in key_parts(given, whole.columns)
    ]
    site = site_over(rows, fields)
    inputs = site.inputs(engine) if fields else whole
    node = node or session.loose_node(Origin(name))
    explorer = _explorer(session, node, name, site, inputs, copy=is_fleeting)
    if fields:
        return Keys(name, (explorer.examine(inputs.fields),))
    declared = [columns.get(part.strip('"').lower(), "") for part in node.unique_key]
    if declared and all(declared) and node.kind != "snapshot":  # which keeps a key's old versions
        key = explorer.examine(declared)
        return Keys(name, (key,), None if key.is_unique else explorer.unique_sets)
    suggestions = explorer.unique_sets
    best = next(iter(suggestions.sets), list(columns.values()))
    return Keys(name, (explorer.examine(best),), suggestions)


def _rows_of(session: Session, subject: Any, node: Node | None) -> tuple[str, bool]:
    """What to select from, and whether it reads a frame, which goes when this command ends."""
    engine = session.engine
    if node and node.kind == "source":
        return session.context(node).relation_of(node).render(), False
    if node and engine.find(session.relation(node)):
        return str(session.relation(node)), False
    if node and node.kind != "seed":
        compiled = session.compile(node)
        return f"(\n{compiled.sql}\n) as model", bool(compiled.frames)
    if node:
        raise Error(f"The seed {node.name} is not loaded.", hint="Load it with `seed`.")
    if frames.is_frame(subject):
        return str(expose(engine, subject)), True
    if not isinstance(subject, str):
        raise Error(f"keys takes a name or a DataFrame, not {type(subject).__name__}.")
    return str(locate(session, subject)), session.is_frame(subject)


def _explorer(
    session: Session, node: Node, name: str, site: KeySite, inputs: Inputs, *, copy: bool
) -> KeyExplorer:
    engine, variables = session.engine, dict(session.scope.invocation.vars)

    def recipe_for(fields: Sequence[str], nulls_as_empty: bool | None) -> Recipe:
        watcher = _StepWatcher()
        context = session.context(node, observer=watcher)
        context.vars = variables | (
            {} if nulls_as_empty is None else {NULLS_AS_EMPTY: nulls_as_empty}
        )
        key = key_sql(context, site.call.macro, fields)
        return watcher.recipe(key, len(fields), bool(context.name_var(NULLS_AS_EMPTY, False)))

    copies = [engine.temp_table(inputs.sql, "inputs")] if copy else []
    if copies:
        inputs = inputs._replace(sql=f"select * from {copies[0]}")
    written = dict(zip(inputs.fields, site.call.fields, strict=True))
    explorer = KeyExplorer(engine, name, inputs, written, recipe_for)
    engine.drop_with(explorer, *copies)
    return explorer


class _StepWatcher(Observer):
    """Learns a key's steps from what its macro passes to `concat` and `hash`."""

    def __init__(self) -> None:
        self._calls: dict[str, tuple[Any, str]] = {}
        self._dispatches: dict[str, Dispatch] = {}

    def macro(
        self, macro: Macro, args: tuple[Any, ...], kwargs: dict[str, Any], call: Callable[[], Any]
    ) -> Any:
        result = call()
        if macro.name in ("concat", "hash") and len(args) == 1:
            self._calls[macro.name] = args[0], str(result).strip()
        return result

    def dispatch(self, name: str, candidates: Sequence[tuple[str, Macro | None]]) -> None:
        if choice := choice_among(name, candidates):
            self._dispatches[name] = choice

    def recipe(self, key: str, field_count: int, nulls_as_empty: bool) -> Recipe:
        hashed, digest = self._calls.get("hash", (None, ""))
        parts, concatenated = self._calls.get("concat", ((), ""))
        joined = str(hashed).strip() if digest and digest in key else None
        parts = [str(part).strip() for part in parts] if concatenated == joined else []
        is_usual = len(parts) == 2 * field_count - 1 and set(parts[1::2]) <= {"'-'"}
        pieces = tuple(parts[::2]) if is_usual else None
        return Recipe(key, joined, pieces, nulls_as_empty, tuple(self._dispatches.values()))


def _node_named(session: Session, subject: Any) -> Node | None:
    try:
        return session.node(subject) if isinstance(subject, str) else None
    except Error:
        return None


def _name_of(node: Node, site: KeySite, taken: list[str]) -> str:
    name = f"{node.name}.{site.alias}" if site.alias else f"{node.name}, an unnamed key"
    name += f" in {site.cte}" if site.cte else ""
    repeats = sum(other == name or other.startswith(f"{name} (") for other in taken)
    return f"{name} ({repeats + 1})" if repeats else name


def _unexamined(session: Session, node: Node, error: Error) -> Error:
    ancestors = session.graph.ancestors(node)
    unbuilt = [one.name for one in ancestors if session.freshness.state(one) == "unbuilt"]
    hint = f"Build {', '.join(unbuilt)} first." if unbuilt else error.hint
    return Error(f"Its key's inputs cannot be read. {error.message}", origin=node.origin, hint=hint)
