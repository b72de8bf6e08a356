"""Which files a notebook's definitions and data become."""

import itertools
import os
import re
from copy import deepcopy
from pathlib import Path, PurePosixPath
from typing import Any

from nbtools.engines.relation import Relation
from nbtools.errors import Error, scrub
from nbtools.export import tables, texts
from nbtools.export.reach import Reach, Reacher
from nbtools.export.writing import write_files
from nbtools.graph.nodes import Node
from nbtools.inputs.encoding import PROJECT_ENCODING, decoded
from nbtools.load import packages
from nbtools.load.definitions import Definition
from nbtools.load.workspace import Workspace
from nbtools.results.base import Finding, Notice
from nbtools.run.session import Session

_DBT_UTILS = {"package": "dbt-labs/dbt_utils", "version": [">=1.3.0", "<2.0.0"]}
_IGNORED = "target/\nlogs/\ndbt_packages/\n*.duckdb\n*.duckdb.wal\n.user.yml\n"
_SQL_KINDS = ("model", "test", "snapshots")
_VERBATIM_KINDS = ("python", "analysis", "docs", "fixture")
_LOAD_SOURCES = """\
{{# The tables that the notebook read and did not build. A warehouse would have its own. #}}
{{% macro load_notebook_sources() %}}{{% if target.type == 'duckdb' %}}{{% raw %}}
{}
{{% endraw %}}{{% endif %}}{{% endmacro %}}
"""


def export(session: Session, workspace: Workspace, folder: Path) -> Notice:
    graph = session.graph
    workspace.check()
    graph.check(graph, session.is_frame)
    folder = folder.expanduser()
    with session.engine.looking():
        plan = _Plan(session, workspace, folder.resolve())
    kept = write_files(folder, plan.files)
    steps = "dbt deps && dbt build" if "packages.yml" in plan.files else "dbt build"
    listed = [f"  {name}" for name in sorted(plan.files) if name not in kept]
    if len(listed) > 30:
        listed[30:] = [f"  and {len(listed) - 30:,} more"]
    lines = [f"Exported {plan.name}:", *listed, *(f"Left {name} as it is." for name in kept)]
    return Notice(
        "\n".join([*lines, f"In that folder, run: {steps}"]), findings=tuple(plan.findings)
    )


class _Plan:
    def __init__(self, session: Session, workspace: Workspace, folder: Path) -> None:
        self._session, self._workspace, self._folder = session, workspace, folder
        self.name = session.scope.root
        self.files: dict[str, str] = {}
        self.findings: list[Finding] = []
        self._settings: dict[str, Any] = deepcopy(dict(session.scope.settings.get(self.name, {})))
        self._reacher, self._reach = Reacher(session), Reach()
        for definition in list(workspace.definitions.values()):
            if definition.package is None:
                self._add(definition)
            elif definition.in_cell:
                raise Error(f"A cell overrides {definition.name}, which is a package's model.")
        if not self.files:
            raise Error("There is nothing to export yet.", hint="Define a model with %%model.")
        self._add_frames()
        self._add_outside_tables()
        self._add_packages()
        self._add_project()
        for name in (name for name, text in self.files.items() if scrub(text) != text):
            message = f"{name} would hold the value of a secret, and has ***** in its place."
            self.findings.append(Finding("not-portable", message, "Mend that file by hand."))

    def _add(self, definition: Definition) -> None:
        workspace, kind = self._workspace, definition.kind
        nodes = workspace.nodes_of(definition.key)
        reaches = [self._reached(node) for node in nodes if node.kind != "seed" and node.is_enabled]
        if kind == "seed":
            self._add_seed(definition, nodes[0])
        elif kind in _SQL_KINDS:
            self._put(definition, texts.sql_text(definition, reaches[0] if reaches else Reach()))
        elif kind == "macros":
            self._put(definition, texts.macros_text(workspace, definition))
        elif kind == "yaml":
            self._put(definition, texts.yaml_text(workspace, definition))
        elif kind in _VERBATIM_KINDS:
            self._put(definition, definition.origin.text)

    def _reached(self, node: Node) -> Reach:
        if node.language == "sqlx":
            raise Error(
                f"{node.name} is Dataform's SQLX, which dbt cannot build.",
                hint=f"Write it as a %%model, or leave it out with %nb drop {node.name}.",
            )
        if node.kind == "model" and node.config.get("dialect") not in (None, "duckdb"):
            dialect = node.config["dialect"]
            message = f"{node.name} is in {dialect}'s SQL, which dbt does not translate."
            self.findings.append(Finding("not-portable", message, f"Give dbt a {dialect} profile."))
        reach = self._reacher.of(node) if node.kind in ("model", "snapshot", "test") else Reach()
        self._reach.frames += reach.frames
        self._reach.tables += reach.tables
        self._reach.reads_files |= reach.reads_files
        return reach

    def _put(self, definition: Definition, text: str) -> None:
        if not text.strip() and definition.kind in ("macros", "yaml"):
            return
        path = PurePosixPath(definition.path or self._placed(texts.file_name(definition)))
        if definition.in_cell and definition.key.kind == "model":  # its file's language may differ
            path = path.with_suffix(".py" if definition.kind == "python" else ".sql")
        self.files[self._free(path)] = text.strip("\n") + "\n"

    def _free(self, path: PurePosixPath) -> str:
        """The path, with a number if another file has it."""
        others = (path.with_stem(f"{path.stem}_{number}") for number in itertools.count(2))
        return next(
            one for one in map(str, itertools.chain([path], others)) if one not in self.files
        )

    def _add_seed(self, definition: Definition, node: Node) -> None:
        session, engine = self._session, self._session.engine
        if not definition.in_cell:
            self.files[definition.file] = decoded(node.body, node.path, PROJECT_ENCODING).text
            return
        relation = session.relation(node)
        if not engine.find(relation):
            relation = engine.new_temp_relation("seed")
            session.scratch({node.id: relation}).job(node).build()
        self._put_seed(node.name, relation, node.config["delimiter"])

    def _add_frames(self) -> None:
        for name in dict.fromkeys(self._reach.frames):
            self._put_seed(name, self._session.expose(name), ",")

    def _put_seed(self, name: str, relation: Relation, delimiter: str) -> None:
        delimiter = delimiter.replace(r"\t", "\t")
        csv = tables.as_csv(self._session.engine, relation, delimiter)
        if csv is None:
            raise Error(
                f"{name} has over {tables.MOST_ROWS:,} rows, too many for a seed.",
                hint="Keep it in a table or a Parquet file, and read that as a source.",
            )
        self.files[self._placed(f"seeds/{name}.csv")] = csv.text
        section = self._settings
        for key in ("seeds", self.name, name):
            section[key] = section.get(key) or {}
            section = section[key]
        section.update(csv.seed_config(delimiter))

    def _placed(self, path: str) -> str:
        """A path from one of dbt's usual folders, in the folder that this project uses for it."""
        usual, _, name = path.partition("/")
        listed = self._settings.get(f"{usual.removesuffix('s')}-paths") or [usual]
        return path if usual in listed else str(PurePosixPath(listed[0], name))

    def _add_outside_tables(self) -> None:
        statements = []
        for relation in dict.fromkeys(self._reach.tables):
            if csv := tables.as_csv(self._session.engine, relation):
                name = re.sub(r"[^\w.]", "_", relation.label)
                path = self._free(PurePosixPath("sources", f"{name}.csv"))
                self.files[path] = csv.text
                statements.append(csv.creating(relation, path))
            else:
                message = f"{relation.label} has over {tables.MOST_ROWS:,} rows, and is not copied."
                cure = "Point profiles.yml at a database that has it."
                self.findings.append(Finding("not-portable", message, cure))
        if statements:
            self.files[self._placed("macros/load_notebook_sources.sql")] = _LOAD_SOURCES.format(
                "\n".join(statements)
            )
            hooks = self._settings.get("on-run-start") or []
            hooks = [hooks] if isinstance(hooks, str) else hooks
            self._settings["on-run-start"] = ["{{ load_notebook_sources() }}", *hooks]

    def _add_packages(self) -> None:
        project = self._workspace.definitions.values()
        root = next((one.root for one in project if one.root and one.package is None), None)
        listed = packages.listed_from(root, self._folder) if root else []
        code = [text for name, text in self.files.items() if not name.endswith(".csv")]
        uses_utils = any(
            re.search(r"\bdbt_utils\s*\.", text) for text in (*code, str(self._settings))
        )
        is_installed = packages.BUILT_IN in self._session.scope.settings
        if uses_utils and not is_installed and not re.search("dbt.utils", str(listed)):
            listed.append(_DBT_UTILS)
        if listed:
            self.files["packages.yml"] = texts.as_yaml({"packages": listed})

    def _add_project(self) -> None:
        settings, scope = self._settings, self._session.scope
        settings.pop("dialect", None)  # ours alone, and dbt refuses a key that it does not know
        profile = settings.get("profile") or self.name
        head = {"name": self.name, "version": "1.0.0", "profile": profile}
        self.files["dbt_project.yml"] = texts.as_yaml(head | settings)

        # Under the same name, since SQL may say it; DuckDB keeps "memory" for itself.
        database = scope.target["database"]
        database = self.name if database == "memory" else database
        output = {"type": "duckdb", "path": f"{database}.duckdb", "schema": scope.target["schema"]}
        if self._reach.reads_files:
            here = os.path.relpath(scope.target.get("project_dir", "."), self._folder)
            output.setdefault("settings", {})["file_search_path"] = here
        if any("->" in text for name, text in self.files.items() if name.endswith(".sql")):
            output.setdefault("settings", {})["lambda_syntax"] = "ENABLE_SINGLE_ARROW"  # as here
        target = scope.target["name"]
        profiles = {profile: {"target": target, "outputs": {target: output}}}
        self.files["profiles.yml"] = texts.as_yaml(profiles)
        self.files[".gitignore"] = _IGNORED
