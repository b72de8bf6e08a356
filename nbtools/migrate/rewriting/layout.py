"""Group the steps into models, name both, and write the models out."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from graphlib import TopologicalSorter
from textwrap import indent
from typing import Any

from nbtools.migrate.naming import plain_name, unused
from nbtools.migrate.reading.statements import Statement
from nbtools.migrate.rewriting import sql, style
from nbtools.migrate.rewriting.flow import SLOT, Flow, Step, Table, body, filled_parts

# DuckDB copies a filter's expressions down through each CTE, so a long chain plans slowly.
LONGEST_CHAIN = 8

_ALIASED_SLOT = re.compile(rf"{SLOT.pattern}(?: as (\w+)\b(?!\())?")


@dataclass(eq=False)
class Model:
    result: Step
    config: Mapping[str, Any]
    name: str = ""
    ctes: list[Step] = field(default_factory=list)


class Layout:
    def __init__(self, flow: Flow, finals: Mapping[Table, Step], taken: set[str]) -> None:
        """`taken` holds the names that no model may have."""
        self.flow = flow
        self.outputs: dict[Table, Model] = {}
        self._models: dict[Step, Model] = {}
        self._names: dict[Step, str] = {}
        self.became: dict[int, list[tuple[str, str]]] = defaultdict(list)  # (model, SQL)
        for table, step in finals.items():
            materialized = "view" if table.view is not None else "table"
            result = self._without_needless_union(step, table)
            model = Model(result, table.config or {"materialized": materialized})
            self.outputs[table] = self._models[result] = model
        self._group()
        self._name(taken)

    def _without_needless_union(self, step: Step, table: Table) -> Step:
        """The union of one part takes that part's text, and a bare source gets a select."""
        if step.jinja:
            return self.flow.union(table, "all", [step])
        if not step.text and len(parts := filled_parts(step)) == 1 and parts[0].text:
            step.text, step.statement, step.comments = parts[0].text, parts[0].statement, []
        return step

    def _group(self) -> None:
        """A step is a CTE of the one model that reads it, unless it deserves a name of its own."""
        parents: dict[Step, list[Step]] = {}
        readers: dict[Step, list[Step]] = defaultdict(list)
        waiting = list(self._models)
        while waiting:
            if (step := waiting.pop()) not in parents:
                parents[step] = [each for each in self.flow.parents(step) if not each.jinja]
                waiting += parents[step]
                for parent in parents[step]:
                    readers[parent].append(step)
        owner: dict[Step, Model] = {}
        depth: dict[Step, int] = {}
        for step in reversed([*TopologicalSorter(parents).static_order()]):
            owners = {owner[reader] for reader in readers[step]}
            depth[step] = (
                max((depth[reader] for reader in readers[step]), default=0) + step.is_state
            )
            if step not in self._models and len(owners) == 1 and not step.is_pinned:
                [model] = owners
                is_foreign = step.table is not model.result.table
                if not step.is_state or not (is_foreign or depth[step] > LONGEST_CHAIN):
                    owner[step] = model
                    model.ctes.append(step)
                    continue
            if step not in self._models:
                assert step.table or not step.parts
                if step.table:
                    self._without_needless_union(step, step.table)
                self._models[step] = Model(step, {"materialized": "table"})
            owner[step], depth[step] = self._models[step], 0
        self.models = sorted(self._models.values(), key=lambda model: _number(model.result))
        for model in self.models:
            model.ctes = sorted(self._needed(model), key=_number)

    def _needed(self, model: Model) -> set[Step]:
        """Its CTEs, less a part whose text its result has taken."""
        read = {
            parent for step in (model.result, *model.ctes) for parent in self.flow.parents(step)
        }
        return read.intersection(model.ctes)

    def _name(self, taken: set[str]) -> None:
        stems = [table.stem for table in self.outputs]
        for table, model in self.outputs.items():
            name = table.stem if stems.count(table.stem) == 1 else plain_name(table.key)
            is_taken = name in taken or (table.input is not None and table.input.key == table.key)
            model.name = unused(f"{name}_final" if is_taken else name, taken)
        for model in self.models:
            if not model.name:
                model.name = unused(self._intermediate_name(model), taken)
            self._names[model.result] = f"{{{{ ref('{model.name}') }}}}"
            in_use = set(self.flow.inner_names)
            for step in model.ctes:
                name = step.name if sql.spelled(step.name) == step.name else f"{step.name}_rows"
                self._names[step] = unused(name, in_use)

    def _intermediate_name(self, model: Model) -> str:
        """A temporary table lends its name: after `stg_` if it reads no other model."""
        step, table = model.result, model.result.table
        if table is None or not table.is_temp:
            return f"int_{step.name}"
        read = {parent for each in (step, *model.ctes) for parent in self.flow.parents(each)}
        stem = re.sub(
            r"^(tmp|temp|stg|int)_", "", table.stem if table.parts == [step] else step.name
        )
        return f"{'stg' if read.isdisjoint(self._models) else 'int'}_{stem}"

    def write(self, statements: Sequence[Statement]) -> dict[str, str]:
        """Each model's text, parents first."""
        self._place_comments(statements)
        left_out = [str(statement.line) for statement in statements if statement.refused]
        listed = ", ".join(left_out[:10]) + ", ..." * (len(left_out) > 10)
        warning = f"-- INCOMPLETE: what the script does at line {listed} was not converted.\n"
        outputs = set(self.outputs.values())
        return {
            model.name: warning * bool(left_out and model in outputs) + self._text(model)
            for model in self.models
        }

    def _place_comments(self, statements: Sequence[Statement]) -> None:
        """Above a statement's first step; if it has none, above the next statement's."""
        steps: dict[int | None, list[Step]] = defaultdict(list)
        for model in self.models:
            for step in (*model.ctes, model.result):
                steps[step.statement].append(step)
        waiting: list[str] = []
        for index, statement in enumerate(statements):
            kept_inline = "".join(
                re.findall(r"/\*.*?\*/", "".join(s.text for s in steps[index]), re.S)
            )
            waiting += [
                line for line in statement.comments if not line or line.strip() not in kept_inline
            ]
            if steps[index]:
                min(steps[index], key=_number).comments[:0], waiting = waiting, []
        if self.models:
            self.models[-1].result.comments += waiting

    def _text(self, model: Model) -> str:
        blocks = [self._config(model.config)]
        if model.ctes:
            blocks += ["with", ",\n\n".join(self._block(model, step) for step in model.ctes)]
        return "\n\n".join([*blocks, self._block(model, model.result)]) + "\n"

    def _block(self, model: Model, step: Step) -> str:
        text = body(step)
        if step is not model.result:
            text = f"{self._names[step]} as (\n{style.indented(text)}\n)"
        comments = "".join(
            f"-- {style.escape_jinja(line)}".rstrip() + "\n" for line in step.comments
        )
        text = comments + self._filled(text)
        if step.statement is not None:
            self.became[step.statement].append((model.name, text))
        return text

    def _filled(self, text: str) -> str:
        def name(slot: re.Match[str]) -> str:
            step, alias = self.flow.steps[int(slot[1])], slot[2]
            written = step.jinja or self._names[step]
            return written if alias in (None, written) else f"{written} as {alias}"

        return _ALIASED_SLOT.sub(name, text).replace(style.LINE_BREAK, "\n")

    def _config(self, config: Mapping[str, Any]) -> str:
        written = {key: repr(value) for key, value in config.items()}
        if hook := config.get("pre_hook"):
            written["pre_hook"] = json.dumps(self._filled(hook), ensure_ascii=False)
        settings = [f"{key}={value}" for key, value in written.items()]
        if len(settings) == 1:
            return f"{{{{ config({settings[0]}) }}}}"
        return "{{ config(\n" + indent(",\n".join(settings), "    ") + "\n) }}"


def _number(step: Step) -> int:
    return int(step.slot.strip("\0"))
