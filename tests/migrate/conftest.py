from collections import Counter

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
