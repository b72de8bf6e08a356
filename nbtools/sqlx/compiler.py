"""Compile definitions in two passes: learn every action's name, then evaluate its SQL."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from nbtools.errors import Error, Origin
from nbtools.sqlx.actions import TABLE_TYPES, Action, Reference, Script, Sql, Stretch, Target
from nbtools.sqlx.assertions import inline_assertions
from nbtools.sqlx.config import ConfigError, as_target, checked_config
from nbtools.sqlx.lexer import Section, Text
from nbtools.sqlx.modules import as_module, is_definition, is_global
from nbtools.sqlx.sandbox import LimitError, Sandbox
from nbtools.sqlx.settings import UNSET, Settings

_ERRORS_SHOWN = 10
_BLOCK_TYPES = {
    "pre_operations": TABLE_TYPES,
    "post_operations": TABLE_TYPES,
    "incremental_where": ("incremental",),
    "input": ("test",),
}

type Json = dict[str, Any]


def compile_files(
    files: Mapping[str, Origin],
    settings: Settings,
    definitions: Iterable[str] | None = None,
    answers: Mapping[Target, str] | None = None,
) -> list[Action]:
    """The actions that `definitions` make (by default, all the definitions among `files`).

    A reference to anything else gets its text from `answers`, or failing that a guess. Each
    is recorded in `Action.references`, for the caller or for `link` to check.
    """
    paths = sorted(filter(is_definition, files) if definitions is None else definitions)
    return _Compilation(files, settings).run(paths, answers or {})


def raise_all(errors: list[Error]) -> None:
    """Raise the first error, with the others listed under it."""
    if distinct := list({str(error): error for error in errors}.values()):
        first, *others = distinct[:_ERRORS_SHOWN]
        left = len(distinct) - _ERRORS_SHOWN
        more = [*map(str, others), *([f"And {left} more."] if left > 0 else [])]
        first.hint = "\n\n".join([first.hint, *more]).rstrip()
        raise first


class _Compilation:
    def __init__(self, files: Mapping[str, Origin], settings: Settings) -> None:
        self.files, self.settings = files, settings
        self.errors: list[Error] = []
        modules = {}
        for path, origin in files.items():
            with self.collecting():
                modules[path] = as_module(path, origin)
        raise_all(self.errors)
        self.sandbox = Sandbox(modules)

    @contextmanager
    def collecting(self) -> Iterator[None]:
        try:
            yield
        except LimitError:
            raise
        except Error as error:
            self.errors.append(error)

    def run(self, paths: list[str], answers: Mapping[Target, str]) -> list[Action]:
        includes = sorted(filter(is_global, self.files))
        self.sandbox.call("start", [self.settings.values, UNSET, includes])
        for path in paths:
            with self.collecting():
                self.sandbox.call("define", path, path)
        drafts = self.drafts(0)
        raise_all(self.errors)

        known = defaultdict(list)
        for action, draft in drafts:
            for each in (action, *self.assertions(action, draft)):
                known[each.written.name].append([*each.written[:2], each.target.sql])
        given = [[".".join(reference), text] for reference, text in answers.items()]
        self.sandbox.call("learn", [list(known.items()), given])

        actions = self.render_all(drafts)
        # A `${...}` may itself call assert() or operate(), though it is too late for a table.
        late = [pair for pair in self.drafts(len(drafts)) if pair[0].type not in TABLE_TYPES]
        actions += self.render_all(late)
        raise_all(self.errors)
        return actions

    def drafts(self, start: int) -> list[tuple[Action, Json]]:
        named = []
        for draft in self.sandbox.call("drafts", start):
            with self.collecting():
                named.append((self.name(draft), draft))
        return named

    def render_all(self, drafts: list[tuple[Action, Json]]) -> list[Action]:
        actions = []
        for action, draft in drafts:
            with self.collecting():
                if action.type != "declaration":
                    action = self.render(draft["number"], action)
                actions += [action, *self.assertions(action, draft)]
        return actions

    def name(self, draft: Json) -> Action:
        path = draft["file"]
        origin = self.files[path]
        module = self.sandbox.modules[path]
        sqlx = None if draft["stack"] else module.sqlx  # it has a stack if JavaScript made it
        line = module.user_line(1) if sqlx else self.sandbox.line_in(path, str(draft["stack"]))
        line = line or origin.first_line
        with _placing(origin, line):
            config = checked_config(draft["config"])
        kind = config["type"]
        if kind == "assertion" and self.settings.values.get("disableAssertions"):
            config["disabled"] = True
        given = Target(*(config.get(part, "") for part in Target._fields))
        written = self.settings.complete(given, is_assertion=kind == "assertion")
        target = written if kind == "declaration" else self.settings.decorate(written)
        for section in sqlx.sections if sqlx else ():
            _check_section(section, kind, origin)
        return Action(kind, path, origin, line, written, target, config)

    def assertions(self, table: Action, draft: Json) -> Iterator[Action]:
        schema = draft.get("assertedSchema") or self.settings.text("defaultSchema")
        return inline_assertions(table, schema, self.settings)

    def render(self, number: int, action: Action) -> Action:
        result = self.sandbox.call("render", [number, action.target], action.path)
        with _placing(action.origin, action.line):
            if "config" in result:  # ctx.tags() and its like have changed it
                action = action._replace(
                    config={**action.config, **checked_config(result["config"])}
                )
            full, *incremental = [self.script(action, each) for each in result["scripts"]]
            return action._replace(
                full=full,
                incremental=next(iter(incremental), None),
                where=next(iter(self.sql(action, result["where"])), None),
                inputs={
                    as_target(".".join(name) if isinstance(name, list) else name): sql
                    for name, pieces in result["inputs"]
                    for sql in self.sql(action, pieces)
                },
                references=tuple(dict.fromkeys(self.references(action, result["references"]))),
            )

    def script(self, action: Action, result: Json) -> Script:
        statements = self.sql(action, result["query"])
        if action.type != "operations":
            if len(statements) > 1:
                raise Error("Only an operation may have a list of statements.")
            for sql in statements:
                if (text := sql.text.rstrip()).endswith(";"):
                    line = action.origin.line_at(sql.source_of(len(text) - 1))
                    raise Error("A query may not end with a semicolon.", line=line)
        return Script(
            statements,
            self.sql(action, [*action.config.get("preOperations", []), *result["pre"]]),
            self.sql(action, [*action.config.get("postOperations", []), *result["post"]]),
        )

    def sql(self, action: Action, pieces: list[Any]) -> tuple[Sql, ...]:
        """Each piece is text from the JavaScript API, or the values for a section of SQLX."""
        sqlx = self.sandbox.modules[action.path].sqlx
        statements = []
        for piece in pieces:
            if isinstance(piece, str):
                statements.append(action.sql(piece))
            elif sqlx and isinstance(piece, dict) and "section" in piece:
                statements += _fill(sqlx.sections[piece["section"]], piece.get("values"))
            else:
                raise Error(f"Expected SQL as text, not {piece!r:.80}.")
        return tuple(statements)

    def references(self, action: Action, lookups: list[Json]) -> Iterator[Reference]:
        for written in action.config.get("dependencies", []):
            target = as_target(written)
            flag = written.get("includeDependentAssertions") if isinstance(written, dict) else None
            line = _line_of(target.name, action.origin, action.line)
            yield Reference(target, "dependencies", line, with_assertions=flag and bool(flag))
        for lookup in lookups:
            line = self.sandbox.line_in(action.path, str(lookup.get("stack"))) or action.line
            flag = lookup.get("withAssertions")
            to = Target(*lookup["to"])
            yield Reference(to, lookup["via"], line, lookup["answer"], flag and bool(flag))


def _fill(section: Section, values: object) -> Iterator[Sql]:
    if not isinstance(values, list) or len(values) != len(section.placeholders):
        raise Error("A js block may not return.")
    remaining = iter(values)
    for parts in section.statements:
        yield Sql.of(
            *(
                Stretch(part.text, part.start, part.start + len(part.text), is_literal=True)
                if isinstance(part, Text)
                else Stretch(str(next(remaining)), part.start, part.end, is_literal=False)
                for part in parts
            )
        )


def _check_section(section: Section, kind: str, origin: Origin) -> None:
    allowed = _BLOCK_TYPES.get(section.name, (kind,))
    if kind not in allowed:
        message = f"{section.name} is for type {' or '.join(allowed)}, but this is '{kind}'."
        raise Error(message, origin=origin, line=section.line)
    may_split = kind == "operations" or section.name.endswith("_operations")
    if len(section.statements) > 1 and not may_split:
        raise Error(
            "'---' separates statements, and only operations may have several.",
            origin=origin,
            line=section.statements[1][0].line,
        )


def _line_of(word: str, origin: Origin, start: int) -> int:
    """The first line from `start` on that holds the word; failing that, `start`."""
    rest = origin.text.split("\n", start - origin.first_line)[-1]
    return Origin(origin.label, rest, start).line_of(word) or start


@contextmanager
def _placing(origin: Origin, line: int) -> Iterator[None]:
    try:
        yield
    except ConfigError as error:
        raise error.at(origin, _line_of(error.word, origin, line)) from None
    except Error as error:
        raise error.at(origin, error.line or line) from None
