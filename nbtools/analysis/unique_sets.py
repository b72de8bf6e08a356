"""The smallest sets of columns that tell a table's rows apart.

Each set that fails gives two rows that it confuses, and every later guess must hold a column in
which those two differ. So a few queries rule out most of the sets, however wide the table is.
"""

from collections.abc import Iterator, Sequence

from nbtools.engines.base import Engine
from nbtools.results.keys import UniqueSets

MOST_SETS = 5
_LARGEST_SET = 8
_MOST_QUERIES = 300
_MOST_GUESSES = 200_000
_SAMPLE_ROWS = 10_000


class _GaveUp(Exception):
    pass


def find_unique_sets(engine: Engine, select: str, names: Sequence[str]) -> UniqueSets:
    """Columns that come earlier in `names` are preferred. Values are compared as text."""
    texts = ", ".join(
        f"{engine.exact_text(engine.quote(name))} as c{index}" for index, name in enumerate(names)
    )
    rows = f"select {texts} from (\n{select}\n) as source"
    sample = engine.temp_table(f"{rows} limit {_SAMPLE_ROWS}", "sample")
    try:
        sources = [str(sample)] + [f"({rows})"] * (engine.count(sample) == _SAMPLE_ROWS)
        search = _Search(engine, sources, len(names))
        found = search.run()
    finally:
        engine.drop(sample)
    sets = tuple(tuple(names[index] for index in sorted(columns)) for columns in found)
    return UniqueSets(sets, has_identical_rows=frozenset() in search.differences)


class _Search:
    def __init__(self, engine: Engine, sources: list[str], width: int) -> None:
        self._engine, self._sources, self._width = engine, sources, width
        self._queries = self._guesses = 0
        self.differences = [frozenset(range(width))]

    def run(self) -> list[frozenset[int]]:
        found: list[frozenset[int]] = []
        try:
            for size in range(1, min(self._width, _LARGEST_SET) + 1):
                for guess in self._guess(frozenset(), frozenset(), size):
                    if self._is_unique(guess):
                        found.append(guess)
                    if len(found) == MOST_SETS:
                        break
                if found or frozenset() in self.differences:
                    break
        except _GaveUp:
            pass
        if not found and frozenset() not in self.differences:
            self._queries = 0
            self._is_unique(frozenset(range(self._width)))
        return sorted(found, key=sorted)

    def _guess(
        self, chosen: frozenset[int], passed: frozenset[int], size: int
    ) -> Iterator[frozenset[int]]:
        """Sets of this size that hold `chosen`, avoid `passed` and meet every known difference."""
        self._guesses += 1
        if self._guesses > _MOST_GUESSES:
            raise _GaveUp
        unmet = [columns - passed for columns in self.differences if chosen.isdisjoint(columns)]
        if not unmet:
            yield chosen
        elif len(chosen) < size:
            narrowest = min(unmet, key=len)
            for column in sorted(narrowest):
                yield from self._guess(chosen | {column}, passed, size)
                passed |= {column}

    def _is_unique(self, columns: frozenset[int]) -> bool:
        for source in self._sources:
            self._queries += 1
            if self._queries > _MOST_QUERIES:
                raise _GaveUp
            if pair := self._confused_rows(source, columns):
                one, other = pair
                self.differences.append(
                    frozenset(index for index in range(self._width) if one[index] != other[index])
                )
                return False
        return True

    def _confused_rows(
        self, source: str, columns: frozenset[int]
    ) -> list[tuple[bytes | None, ...]]:
        listed = ", ".join(f"c{index}" for index in columns)
        same = " and ".join(f"r.c{index} is not distinct from d.c{index}" for index in columns)
        repeated = f"select {listed} from {source} as s group by {listed} having count(*) > 1"
        pair = self._engine.rows(
            f"select r.* from {source} as r join ({repeated} order by {listed} limit 1) as d"
            f" on {same} limit 2"
        )
        return pair if len(pair) == 2 else []
