"""The connection to a Spark Connect server."""

import contextlib
import re
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import duckdb
lazy from pyspark.errors import PySparkException
lazy from pyspark.logger import PySparkLogger
lazy from pyspark.sql import Observation
lazy from pyspark.sql.connect.dataframe import DataFrame
lazy from pyspark.sql.connect.functions.builtin import expr
lazy from pyspark.sql.pandas.types import from_arrow_schema

from nbtools.engines.base import DatabaseError
from nbtools.engines.relation import Column, Relation
from nbtools.errors import Error

_RETRIES = 4  # about four seconds; the client's own default waits for ten minutes
_URL_SETTING = re.compile(r";([^=;]*)=([^;]+)")
_HARMLESS_SETTINGS = frozenset({"use_ssl", "user_id", "user_agent", "grpc_max_message_size"})
_AFTER_THE_MESSAGE = re.compile(r"\s*SQLSTATE: |\n+JVM stacktrace|\n\s*at [\w.$]+\(|\nSearch path")
_PLACE = re.compile(r"line (\d+),? pos (\d+)")


class SparkError(DatabaseError):
    condition = ""  # Spark's name for the kind of failure


class Link:
    def __init__(self, url: str, check_for_stop: Callable[[], None]) -> None:
        self.address = url.partition(";")[0].rstrip("/")
        self._secrets = [v for k, v in _URL_SETTING.findall(url) if k not in _HARMLESS_SETTINGS]
        self._check_for_stop = check_for_stop
        self._interrupting = threading.Lock()
        self._is_interruptible = True
        self.session = self._open(url)

    def run(self, sql: str) -> None:
        with self.sending(sql):
            self.session.sql(sql)

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        with self.sending(sql):
            return [tuple(row) for row in self.session.sql(sql).collect()]

    def columns(self, select: str) -> tuple[Column, ...]:
        with self.sending(select):
            return columns_of(self.session.sql(select))

    def write(self, select: str, table: Relation, also: str = "count(*)") -> tuple[int, Any]:
        """Store a select as a new table. Gives its count, and another aggregate of its rows."""
        seen = Observation()
        with self.sending(select):
            measures = expr("count(*) as n"), expr(f"{also} as a")
            rows = self.session.sql(select).observe(seen, *measures)
            rows.write.format("parquet").saveAsTable(str(table))
            return seen.get["n"], seen.get["a"]

    def expose(self, name: str, frame: Any) -> None:
        """Make a frame a temporary view. The rows of one of Spark's own stay on the cluster."""
        with self.sending(name):
            if not isinstance(frame, DataFrame):
                table = _as_duckdb_reads(name, frame)
                schema = from_arrow_schema(table.schema, prefer_timestamp_ntz=True)
                frame = self.session.createDataFrame(table, schema)
            frame.createOrReplaceTempView(name)

    @contextlib.contextmanager
    def sending(self, sql: str) -> Iterator[None]:
        """Surrounds each use of the session."""
        if self._is_interruptible:
            self._check_for_stop()
        try:
            yield
        except PySparkException as error:
            if self._is_interruptible:
                self._check_for_stop()
            raise self._refusal(error, sql) from None

    @contextlib.contextmanager
    def uninterrupted(self) -> Iterator[None]:
        """For switching versions and cleaning up, which Stop must not leave half done."""
        with self._interrupting:
            before, self._is_interruptible = self._is_interruptible, False
        try:
            yield
        finally:
            self._is_interruptible = before

    def interrupt(self) -> None:
        with self._interrupting, contextlib.suppress(Exception):
            if self._is_interruptible:
                self.session.interruptAll()

    def close(self) -> None:
        self.session.stop()

    def _open(self, url: str) -> Any:
        try:
            _quieten_client()
            with _as_if_interactive():
                from pyspark.sql.connect.client.retries import DefaultPolicy
                from pyspark.sql.connect.session import SparkSession
        except ImportError:
            hint = "Install nbtools with its extra [spark], or run: pip install pyspark-client"
            raise Error("Spark needs the package pyspark-client.", hint=hint) from None
        session = None
        try:
            session = SparkSession(url)
            session.client.set_retry_policies([DefaultPolicy(max_retries=_RETRIES)])
            session.version  # noqa: B018
        except Exception as error:
            if session is not None:
                session.client.close()
            reason = re.search(r'details = "(.*)"', str(error))
            raise Error(
                f"Cannot connect to Spark at {self.address}: "
                + self._hidden(reason[1] if reason else str(error).strip().split("\n")[0]),
                hint="A URL looks like sc://host:15002, or sc://host:443/;use_ssl=true;token=…",
            ) from None
        return session

    def _refusal(self, error: Any, sql: str) -> SparkError:
        text, offset = str(error).strip(), None
        message = re.sub(r"^\[[A-Z_.\d]+\] ", "", _AFTER_THE_MESSAGE.split(text)[0])
        if "StatusCode.UNAVAILABLE" in text:
            message = f"Spark at {self.address} no longer answers."
        elif place := _PLACE.search(text.partition("JVM stacktrace")[0]):
            earlier = sql.split("\n")[: int(place[1]) - 1]
            offset = sum(len(line) + 1 for line in earlier) + int(place[2])
        refusal = SparkError(self._hidden(message), sql, offset)
        refusal.condition = error.getCondition() or ""
        return refusal

    def _hidden(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "*****")
        return text


def columns_of(frame: Any) -> tuple[Column, ...]:
    return tuple(Column(field.name, field.dataType.simpleString()) for field in frame.schema)


def _as_duckdb_reads(name: str, frame: Any) -> Any:
    """An Arrow table, so that a frame has the same types on each engine."""
    try:
        with duckdb.connect() as reader:
            reader.register("frame", frame)
            return reader.sql("from frame").to_arrow_table()
    except duckdb.Error as error:
        raise Error(f"The frame {name} cannot be read: {error}") from None


@contextlib.contextmanager
def _as_if_interactive() -> Iterator[None]:
    """PySpark takes a program with no file, as under `python -c`, for its doctests, and exits."""
    had_prompt = hasattr(sys, "ps1")
    vars(sys).setdefault("ps1", ">>> ")
    try:
        yield
    finally:
        if not had_prompt:
            del sys.ps1


def _quieten_client() -> None:
    """It would log each failure with its Java stack, and warn of pandas 3 on every use."""
    warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
    for name in ("SQLQueryContextLogger", "DataFrameQueryContextLogger"):
        PySparkLogger.getLogger(name).disabled = True
