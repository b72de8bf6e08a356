"""The user's rows, copied out so that nothing is ever run on their tables."""

import re
import shutil
import tempfile
import weakref
from pathlib import Path

from nbtools.engines.base import Engine
from nbtools.engines.relation import Relation, quote
from nbtools.migrate.tables import Column

MOST_ROWS = 1_000_000  # of each table

# Parquet has no exact form of these, so they travel as text.
_AS_TEXT = re.compile(r"HUGEINT|INTERVAL|BIGNUM|BIT\b|UNION|TIME WITH|NULL")


class Copies:
    """Files in a private folder, which goes with this object."""

    def __init__(self) -> None:
        self._folder = Path(tempfile.mkdtemp(prefix="nbtools-migrate-"))
        self.remove = weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)
        self.selects: dict[Relation, str] = {}
        self.is_cut_short = self.has_rows = False

    def add(self, engine: Engine, table: Relation, columns: list[Column], rows: Relation) -> None:
        path = engine.literal(str(self._folder / f"{len(self.selects)}.parquet"))
        written = ", ".join(
            f"{quote(c.name)}{'::varchar' * bool(_AS_TEXT.search(c.type))} as {quote(c.name)}"
            for c in columns
        )
        count = engine.value(f"copy (select {written} from {rows} limit {MOST_ROWS}) to {path}")
        self.is_cut_short |= count == MOST_ROWS
        self.has_rows |= count > 0
        read = ", ".join(f"{quote(c.name)}::{c.type} as {quote(c.name)}" for c in columns)
        self.selects[table] = f"select {read} from read_parquet({path})"
