"""A procedure's body runs wherever the script calls it, with variables of its own each time."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from nbtools.migrate.naming import unused
from nbtools.migrate.reading import guards
from nbtools.migrate.reading.calls import given_values
from nbtools.migrate.reading.declarations import variable_name
from nbtools.migrate.reading.statements import (
    BODY_FOLLOWS,
    DEEPEST_BLOCK,
    Assignment,
    Call,
    Procedure,
    Statement,
    expect_few_enough,
)


def in_running_order(script: Sequence[Statement]) -> list[Statement]:
    """The statements that run, and in their places those of procedures that never do."""
    guards.refuse_early_returns(script)
    inliner = _Inliner(script)
    inliner.read()
    listed: list[Statement] = []
    for statement in inliner.statements:
        if not statement.defines:
            listed.append(statement)
        elif statement.defines not in inliner.has_run:
            listed += _idle(statement)
    return listed


def _idle(statement: Statement) -> Iterator[Statement]:
    yield Statement(statement.line, statement.text, ignored="The script never runs this procedure.")
    for each in statement.defines.body if statement.defines else ():
        yield from _idle(each)


def _called(call: Call | None, defined: Sequence[Procedure]) -> Procedure | None:
    """The latest definition that the call fits."""
    fitting = (each for each in reversed(defined) if call and given_values(call, each) is not None)
    return next(fitting, None)


def _entry_points(script: Sequence[Statement], defined: Sequence[Procedure]) -> set[Procedure]:
    """A script that calls none of its procedures stands for those that no other one calls."""
    if any(_called(statement.calls, defined) for statement in script):
        return set()
    latest = {(each.name, len(each.parameters)): each for each in defined}.values()
    calls = ((caller, _called(each.calls, defined)) for caller in latest for each in caller.body)
    return set(latest) - {callee for caller, callee in calls if callee is not caller}


def _variables(statements: Iterable[Statement]) -> list[str]:
    return [name for statement in statements for name in statement.variables_set]


class _Inliner:
    def __init__(self, script: Sequence[Statement]) -> None:
        self.statements: list[Statement] = []
        self.has_run: set[Procedure] = set()
        self._script = script
        self._heads = {each.defines: each for each in script if each.defines}
        self._callable: list[Procedure] = []
        self._running: list[Procedure] = []
        self._taken = set(_variables(script))

    def read(self) -> None:
        entries, outermost = _entry_points(self._script, [*self._heads]), {*self._taken}
        for statement in self._script:
            self._add(statement)
            if procedure := statement.defines:
                self._callable.append(procedure)
            if procedure and procedure in entries:
                self._run_unasked(procedure, statement)
                # One var serves all of them that have a parameter of its name.
                self._taken -= {each.name for each in procedure.parameters} - outermost

    def _run_unasked(self, procedure: Procedure, head: Statement) -> None:
        """Whoever runs it does so after the script, when all its procedures are defined."""
        so_far, self._callable = self._callable, [*self._heads]
        self._run(procedure, {}, head)
        self._callable = so_far

    def _add(self, statement: Statement) -> None:
        procedure = _called(statement.calls, self._callable)
        can_enter = procedure not in self._running and len(self._running) < DEEPEST_BLOCK
        if statement.calls and procedure and can_enter:
            why = "The procedure runs here, with these arguments."
            self.statements.append(
                replace(statement, sql="", assignments=(), forgets=(), refused="", ignored=why)
            )
            self._run(procedure, given_values(statement.calls, procedure) or {}, statement)
        else:
            self.statements.append(statement)
        expect_few_enough(self.statements)

    def _run(self, procedure: Procedure, given: dict[str, Assignment], caller: Statement) -> None:
        head, scope = self._heads[procedure], self._new_scope(procedure)
        parameters = [
            replace(
                each,
                name=scope[each.name],
                value=given.get(each.name, each).value or each.value,
                is_parameter=not self._running,
            )
            for each in procedure.parameters
        ]
        self.statements.append(
            replace(
                head,
                defines=None,
                assignments=parameters,
                guard="",
                scope=caller.scope,
                ignored="" if parameters else BODY_FOLLOWS,
            )
        )
        self.has_run.add(procedure)
        self._running.append(procedure)
        for statement in procedure.body:
            self._add(_within(statement, scope, caller.guard))
        self._running.pop()
        given_back = [
            Assignment(caller.variable(variable_name(each.value)), value=f"getvariable('{name}')")
            for name, each in given.items()
            if each.is_output
        ]
        if given_back:
            self.statements.append(
                Statement(
                    caller.line,
                    caller.text,
                    assignments=given_back,
                    guard=caller.guard,
                    scope=scope,
                )
            )

    def _new_scope(self, procedure: Procedure) -> dict[str, str]:
        """A name for each of its variables that no other has; also for `$1`, `$2` and so on."""
        parameters = [each.name for each in procedure.parameters]
        names = dict.fromkeys([*parameters, *_variables(procedure.body)])
        scope = {name: unused(name, self._taken) for name in names}
        return scope | {str(number): scope[name] for number, name in enumerate(parameters, 1)}


def _within(statement: Statement, scope: dict[str, str], guard: str) -> Statement:
    """A statement of a procedure's body, as it is in one call."""
    if statement.defines:
        text = "\n".join(each.text for each in _idle(statement))
        why = "It defines a procedure inside another. Is an END missing above?"
        return Statement(statement.line, text, refused=why)
    return replace(
        statement,
        assignments=[replace(each, name=scope[each.name]) for each in statement.assignments],
        forgets=[scope[name] for name in statement.forgets],
        guard=scope.get(statement.guard, guard),
        scope=scope,
    )
