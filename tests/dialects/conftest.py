import duckdb
import pytest

from nbtools.dialects.functions import register


class Database:
    """A DuckDB, with the callbacks that a translation asks for."""

    def __init__(self):
        self.connection = duckdb.connect()
        self.connection.execute("set TimeZone = 'UTC'")
        register(self.connection)

    def rows(self, sql):
        return self.connection.execute(sql).fetchall()

    def columns(self, name):
        listed = "select column_name, data_type from duckdb_columns() where table_name = ?"
        return dict(self.connection.execute(listed, [name[-1]]).fetchall())


@pytest.fixture
def database():
    return Database()


@pytest.fixture(scope="module")
def empty_database():
    return Database()
