"""Every recorded case, as a project folder and, where it can be typed, as cells."""

import contextlib
import json
import shlex
from pathlib import Path

import duckdb
import pytest
import yaml

import nbtools

CASES = {
    f"{path.parent.name}/{path.stem}": yaml.load(path.read_text("utf-8"), yaml.CSafeLoader)
    for path in sorted((Path(__file__).parent / "cases").rglob("*.yml"))
}
MAGIC_OF = {
    ("macros", ".sql"): "macros",
    ("models", ".sql"): "model",
    ("models", ".py"): "model",
    ("snapshots", ".sql"): "model",
    ("tests", ".sql"): "test",
    ("models", ".yml"): "yaml",
    ("snapshots", ".yml"): "yaml",
}


def magic_of(name):
    return MAGIC_OF.get((str(Path(name).parent), Path(name).suffix))


def can_be_typed(case):
    written = [case["files"], *(step.get("write", {}) for step in case["steps"])]
    cells = (magic_of(name) and text for files in written for name, text in files.items())
    return "project" not in case and all(cells)


class AsFolder:
    def __init__(self, case, capsys):
        self.capsys = capsys
        output = {"type": "duckdb", "path": "warehouse.duckdb"}
        self.write(
            {
                "profiles.yml": json.dumps({"shop": {"target": "dev", "outputs": {"dev": output}}}),
                "dbt_project.yml": yaml.dump(
                    {"name": "shop", "profile": "shop", **case.get("project", {})}
                ),
            }
        )

    def write(self, files):
        for name, text in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).unlink() if text is None else Path(name).write_text(text, "utf-8")

    def connection(self):
        return duckdb.connect("warehouse.duckdb")

    def command(self, line):
        from nbtools import cli

        results = Path("target/run_results.json")
        results.unlink(missing_ok=True)
        ok = cli.run(shlex.split(line)) == 0
        nodes = json.loads(results.read_text())["results"] if results.exists() else []
        status = {node["unique_id"].split(".")[2]: node["status"] for node in nodes}
        return {"ok": ok, "status": status}, "".join(self.capsys.readouterr())


class AsCells:
    def __init__(self, shell, capsys):
        self.shell, self.capsys, self.refused = shell, capsys, {}
        shell.run_line_magic("nb", "connect warehouse.duckdb")

    def write(self, files):
        for name, text in sorted(files.items()):
            magic = magic_of(name)
            line = Path(name).stem + " --no-run" * (magic in ("model", "test"))
            self.refused.pop(name, None)
            try:
                self.shell.run_cell_magic(magic, line, text)
            except nbtools.Error as error:
                self.refused[name] = str(error)

    def connection(self):
        return contextlib.nullcontext(nbtools.current().connection)

    def command(self, line):
        if self.refused:  # in dbt, what a cell refuses stops every command
            return {"ok": False}, "\n".join(self.refused.values())
        self.capsys.readouterr()
        try:
            self.shell.run_line_magic("nb", line)
        except nbtools.Error as error:
            return {"ok": False}, f"{self.capsys.readouterr().out}{error}"
        return {"ok": True}, self.capsys.readouterr().out


def relations(driver, ignored):
    with driver.connection() as db:
        db.execute("set TimeZone = 'UTC'")
        listed = db.execute(
            "select table_schema, table_name, if(table_type = 'VIEW', 'view', 'table')"
            " from information_schema.tables"
            " where table_catalog = 'warehouse' and table_schema != '_nbtools'"
        ).fetchall()
        return {
            f"{schema}.{name}": {"kind": kind, **contents(db, f'"{schema}"."{name}"', ignored)}
            for schema, name, kind in listed
        }


def contents(db, name, ignored):
    try:
        columns = [row[:2] for row in db.execute(f"describe {name}").fetchall()]
        rows = db.execute(f"select columns(*)::varchar from {name}").fetchall()
    except duckdb.BinderException, duckdb.CatalogException:
        return {"broken": True}
    kept = [index for index, (column, _) in enumerate(columns) if column not in ignored]
    return {
        "columns": [" ".join(column) for column in columns],
        "rows": sorted(([row[index] for index in kept] for row in rows), key=json.dumps),
    }


def play(case, driver):
    ignored = case.get("ignore_columns", ())
    driver.write(case["files"])
    for step in case["steps"]:
        if "sql" in step:
            with driver.connection() as db:
                db.execute(step["sql"])
        driver.write(step.get("write", {}))
        if "command" not in step:
            continue
        before = relations(driver, ignored)
        got, said = driver.command(step["command"])
        after = relations(driver, ignored)
        got["changed"] = {n: after.get(n) for n in before | after if before.get(n) != after.get(n)}
        wanted = {key: value for key, value in step["expect"].items() if key in got}
        assert {key: got[key] for key in wanted} == wanted, said
        assert [word for word in step.get("mentions", ()) if word.lower() not in said.lower()] == []


@pytest.mark.parametrize("name", CASES)
def test_as_a_folder(name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    play(CASES[name], AsFolder(CASES[name], capsys))


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if can_be_typed(case)])
def test_as_cells(name, shell, capsys):
    play(CASES[name], AsCells(shell, capsys))
