"""Check a whole workspace's references as Dataform does, and turn them into dependencies."""

from collections import defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import PurePosixPath

from nbtools.errors import Error, did_you_mean
from nbtools.sqlx.actions import Action, Reference, Target
from nbtools.sqlx.compiler import raise_all


def link(actions: list[Action]) -> list[Action]:
    linker = _Linker(actions)
    raise_all(list(linker.duplicates()))
    linked = [action._replace(dependencies=linker.dependencies(action)) for action in actions]
    raise_all(linker.errors)
    _refuse_cycles(linked)
    return linked


def declare_it(target: Target) -> str:
    """What Dataform needs before it lets anything name a table that it does not build."""
    parts = ", ".join(f'{key}: "{part}"' for key, part in target._asdict().items() if part)
    return f'Dataform needs a declaration of it: config {{ type: "declaration", {parts} }}.'


def use_its_name(reference: Reference, action: Action) -> str:
    """What Dataform needs in place of the name of a file whose config renames its table."""
    name = action.written.name
    return f'Dataform knows it only by the name in its config: write {reference.via}("{name}").'


def wants_assertions(action: Action, reference: Reference) -> bool:
    if reference.with_assertions is not None:
        return reference.with_assertions
    return action.type != "assertion" and bool(action.config.get("dependOnDependencyAssertions"))


def check_readable(reference: Reference, found: Action) -> None:
    if reference.via != "dependencies" and not found.can_be_read:
        hint = "If it creates the table ${self()}, give it hasOutput: true."
        raise Error(f"{reference} names an operation that has no output.", hint=hint)


class _Linker:
    def __init__(self, actions: list[Action]) -> None:
        self.actions = [action for action in actions if action.type != "test"]
        self.errors: list[Error] = []
        self.by_name: dict[str, list[Action]] = defaultdict(list)
        self.assertions: dict[str, list[tuple[Target, Action]]] = defaultdict(list)
        for action in self.actions:
            self.by_name[action.written.name].append(action)
            for reference in action.references if action.type == "assertion" else ():
                if reference.via != "resolve":
                    self.assertions[reference.to.name].append((reference.to, action))

    def duplicates(self) -> Iterator[Error]:
        seen: dict[tuple[str, Target], Action] = {}
        for action in self.actions:
            for key in (("written", action.written), ("target", action.target)):
                if (first := seen.setdefault(key, action)) is not action:
                    message = f"{key[1]} is already defined in {first.origin.label}."
                    yield Error(message, origin=action.origin, line=action.line)
                    break

    def dependencies(self, action: Action) -> tuple[Target, ...]:
        targets: list[Target] = []
        wishes: dict[Target, bool] = {}
        for reference in action.references:
            try:
                found = self.find(reference)
                if reference.via == "resolve":
                    continue
                wish = wants_assertions(action, reference)
                if wishes.setdefault(found.target, wish) != wish and action.type != "assertion":
                    raise Error(f"{found.written} has two values for includeDependentAssertions.")
            except Error as error:
                self.errors.append(error.at(action.origin, reference.line))
                continue
            targets.append(found.target)
            if wish:
                checks = self.assertions.get(reference.to.name, [])
                targets += [check.target for subject, check in checks if reference.to.fits(subject)]
        return tuple(dict.fromkeys(targets))

    def find(self, reference: Reference) -> Action:
        named = self.by_name.get(reference.to.name, [])
        found = [action for action in named if reference.to.fits(action.written)]
        if not found:
            raise Error(f"{reference} names nothing that is defined.", hint=self.fix(reference))
        if len(found) > 1:
            choices = " or ".join(str(action.written) for action in found)
            raise Error(f"{reference} could mean {choices}.", hint="Give the schema too.")
        check_readable(reference, found[0])
        return found[0]

    def fix(self, reference: Reference) -> str:
        name = reference.to.name
        if len(self.errors) > 20:  # no longer shown, and each costs a pass over the workspace
            return ""
        if name in self.by_name:
            return f"There is {self.by_name[name][0].written}. {declare_it(reference.to)}"
        for action in self.actions:
            if PurePosixPath(action.path).name == f"{name}.sqlx":
                return use_its_name(reference, action)
        return f"{did_you_mean(name, self.by_name)} {declare_it(reference.to)}".strip()


def _refuse_cycles(actions: list[Action]) -> None:
    by_target = {action.target: action for action in actions if action.type != "test"}
    try:
        TopologicalSorter({key: each.dependencies for key, each in by_target.items()}).prepare()
    except CycleError as error:
        cycle = [by_target[target] for target in reversed(error.args[1])]
        first, second = cycle[:2]
        lines = [each.line for each in first.references if each.to.fits(second.written)]
        chain = " -> ".join(action.written.name for action in cycle)
        raise Error(
            f"These actions depend on each other in a cycle: {chain}.",
            origin=first.origin,
            line=next(iter(lines), first.line),
            hint="To read an action's own table, use self()." if first is second else "",
        ) from None
