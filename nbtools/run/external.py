"""dbt-duckdb's external models: the rows go to a file, and a view reads them back."""

import os
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

from nbtools.engines.relation import quote
from nbtools.errors import Error
lazy from nbtools.run.job import Job
lazy from nbtools.run.session import Session

_FORMATS = ("parquet", "csv", "json")
_COMPRESSED = {".gz": "gzip", ".zst": "zstd"}


def materialize(job: Job) -> None:
    if job.session.is_scratch:  # looking never writes a file
        job.create_table()
        return
    engine, file = job.engine, _File(job)
    rows = engine.new_temp_relation("external").as_a("table")
    job.result.row_count = job.create_table(rows)
    # A CSV or JSON file with no rows has no columns either, so it gets one row of NULLs.
    needs_filler = not job.result.row_count and (file.format != "parquet" or file.is_folder)
    if needs_filler:
        engine.execute(f"insert into {rows} default values")
    engine.execute(f"copy {rows} to {engine.literal(file.location)} ({file.write_options()})")
    names = [column.name for column in engine.columns(rows)]
    engine.create_view(job.relation, file.select(names) + " where false" * needs_filler)
    engine.drop(rows)


def register_upstream(session: Session) -> str:
    """Recreate the views of the unselected external models that this run reads."""
    nodes = [session.graph.nodes[id] for id in session.selected]
    for parent in {parent for node in nodes for parent in session.graph.parents(node)}:
        if parent.materialized == "external" and parent.id not in session.selected:
            job = session.job(parent)
            session.engine.create_view(job.relation, _File(job).select([]))
    return ""


class _File:
    def __init__(self, job: Job) -> None:
        config, render, target = job.config, job.context.name_render, job.session.scope.target
        if config.get("plugin") or config.get("glue_register"):
            raise Error("dbt-duckdb's plugins, and glue_register, are not supported.")
        if not isinstance(config.get("options", {}), Mapping):
            raise Error("The config options must be a mapping.")
        given = {key: config[key] for key in ("format", "delimiter") if config.get(key)}
        options = {k.lower(): render(v) for k, v in {**config.get("options", {}), **given}.items()}
        location = render(config.get("location")) or ""
        ending = PurePath(location).suffix.lower()
        if ending in _COMPRESSED:
            options.setdefault("compression", _COMPRESSED[ending])
            ending = PurePath(location).with_suffix("").suffix.lower()
        implied = ending[1:] or ("csv" if "delimiter" in options else "parquet")
        self.format = str(options.setdefault("format", implied)).lower()
        if self.format not in _FORMATS:
            raise Error(f"An external model's format is {', '.join(_FORMATS)}; not {self.format}.")
        self._partitions = [
            p for p in str(options.get("partition_by", "")).strip("()").split(",") if p
        ]
        self.is_folder = bool(self._partitions or options.get("per_thread_output"))
        name = job.relation.identifier + f".{self.format}" * (not self._partitions)
        self.location = location or f"{target.get('external_root') or '.'}/{name}"
        if "://" not in self.location:
            self.location = os.path.join(target.get("project_dir", ""), self.location)  # noqa: PTH118
        self._options, self._config = options, config

    def write_options(self) -> str:
        options = {"header": True, **self._options} if self.format == "csv" else dict(self._options)
        if self._partitions:
            options["partition_by"] = f"({','.join(self._partitions)})"
        as_text = ("delimiter", "quote", "escape", "null", "nullstr")
        return ", ".join(
            f"{key} {_literal(value) if key in as_text else value}"
            for key, value in options.items()
        )

    def select(self, names: list[str]) -> str:
        path = self.location
        if self.is_folder:
            path += "/*" * (len(self._partitions) + 1) + f".{self.format}*"
        options: dict[str, Any] = {}
        if self.format != "parquet" and "compression" in self._options:
            options["compression"] = self._options["compression"]
        if self.format == "csv":
            renamed = {"delimiter": "delim", "null": "nullstr", "nullstr": "nullstr"}
            options |= {
                to: self._options[key] for key, to in renamed.items() if key in self._options
            }
            options["header"] = str(self._options.get("header", True)).lower() not in ("false", "0")
            if not options["header"] and names:
                options["names"] = [name for name in names if name not in self._partitions]
        options |= self._config.get(f"{self.format}_read_options") or {}
        listed = "".join(f", {key}={_literal(value)}" for key, value in options.items())
        return f"select * from read_{self.format}({_literal(path)}{listed})"


def _literal(value: Any) -> str:
    return quote(value, "'") if isinstance(value, str) else str(value)
