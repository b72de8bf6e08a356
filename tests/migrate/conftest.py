import os
import pwd
import shutil
import socket
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

import duckdb
import pytest


def rows_of(connection, table):
    """A table's columns with their types, and its rows in no order."""
    columns = [row[:2] for row in connection.execute(f"describe {table}").fetchall()]
    return columns, Counter(map(repr, connection.execute(f"from {table}").fetchall()))


class Twins:
    """A project, and a plain DuckDB with the same tables in which the script itself is run."""

    def __init__(self, project):
        self.project, self.native = project, duckdb.connect()

    def execute(self, sql):
        self.native.execute(sql)
        self.project.connection.execute(sql)

    def migrate(self, script, **options):
        self.migration = self.project.migrate(script, **options)
        assert not self.migration.not_converted
        self.migration.apply()
        return self.migration

    def run_both(self, script, vars=None):
        self.native.execute(script)
        self.project.run(vars=vars)
        assert self.migration.outputs
        for table, model in self.migration.outputs.items():
            built = rows_of(self.project.connection, model)
            assert built == rows_of(self.native, table), f"{script}\n{self.migration.models}"


@pytest.fixture
def twins(project):
    return Twins(project)


@pytest.fixture(scope="session")
def psql():
    """Runs SQL on a PostgreSQL of its own, on loopback, and returns what psql prints."""
    [*_, programs] = sorted(Path("/usr/lib/postgresql").glob("*/bin"))
    folder = Path(tempfile.mkdtemp(prefix="nbtools-postgres-"))
    user = pwd.getpwnam("nobody").pw_uid if os.geteuid() == 0 else None  # it refuses to be root
    if user:
        shutil.chown(folder, user)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def run(program, *arguments, sql=None):
        command = [programs / program, *arguments]
        done = subprocess.run(
            command, input=sql, cwd=folder, user=user, text=True, capture_output=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    settings = f"-h 127.0.0.1 -p {port} -k '' -F -c timezone=UTC"
    client = f"-h 127.0.0.1 -p {port} -U tests -d postgres -X -q -t --csv -v ON_ERROR_STOP=1"
    run(
        "initdb",
        *["-D", "data", "-U", "tests", "-A", "trust", "-E", "UTF8", "--locale", "C", "--no-sync"],
    )
    run("pg_ctl", "-D", "data", "-l", "log", "-o", settings, "start")
    yield lambda sql: run("psql", *client.split(), "-P", "null=NULL", sql=sql)
    run("pg_ctl", "-D", "data", "-m", "immediate", "stop")
    shutil.rmtree(folder)
