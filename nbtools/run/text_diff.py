"""The diff of a small table, whose first view needs no SQL. See `small_tables`."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, starmap
from operator import itemgetter, ne

from nbtools.results.diff import KINDS, ChangedRow, DiffColumn, Texts, sample_shares
from nbtools.results.history import RunDiff


class TextChanges:
    """The rows that came and those that went, paired by key as `Pairing` would pair them."""

    def __init__(
        self,
        come: Iterable[Texts],
        gone: Iterable[Texts],
        columns: Sequence[DiffColumn],
        key: Sequence[str],
    ) -> None:
        self.inserted, self.deleted = list(come), list(gone)
        self.updated: list[tuple[Texts, Texts]] = []
        self.is_certain = True  # that each update has the partner which SQL's sort would give it
        if key and self.inserted and self.deleted:
            names = [column.name for column in columns]
            self._pair(itemgetter(*map(names.index, key)))

    @property
    def counts(self) -> dict[str, int]:
        sizes = len(self.inserted), len(self.updated), len(self.deleted)
        return dict(zip(KINDS, sizes, strict=True))

    def _pair(self, key_of: Callable[[Texts], object]) -> None:
        waiting: dict[object, list[Texts]] = {}
        for old in self.deleted:
            waiting.setdefault(key_of(old), []).append(old)
        come, self.inserted = self.inserted, []
        arrivals = Counter(map(key_of, come))
        self.is_certain = all(len(rows) * arrivals[key] <= 1 for key, rows in waiting.items())
        for new in come:
            if partners := waiting.get(key_of(new)):
                self.updated.append((partners.pop(), new))
            else:
                self.inserted.append(new)
        self.deleted = [old for rows in waiting.values() for old in rows]


@dataclass(frozen=True, eq=False, repr=False)
class TextDiff(RunDiff):
    texts: tuple[Sequence[Texts], Sequence[Texts]] = ((), ())  # the rows that came and went

    @cached_property
    def _changes(self) -> TextChanges:
        come, gone = (map(tuple, rows) for rows in self.texts)
        return TextChanges(come, gone, self.columns, self.key)

    @cached_property
    def changes_per_column(self) -> dict[str, int]:
        if not self._changes.is_certain:
            return super().changes_per_column
        masks = starmap(_differences, self._changes.updated)
        counts = zip(self.columns, map(sum, zip(*masks, strict=True)), strict=False)
        return {column.name: count for column, count in counts if count}

    @cached_property
    def sample(self) -> tuple[ChangedRow, ...]:
        changes, same = self._changes, (False,) * len(self.columns)
        if not changes.is_certain:
            return super().sample
        rows = {
            "inserted": (ChangedRow("inserted", None, new, same) for new in changes.inserted),
            "updated": (
                ChangedRow("updated", old, new, _differences(old, new))
                for old, new in changes.updated
            ),
            "deleted": (ChangedRow("deleted", old, None, same) for old in changes.deleted),
        }
        shares = sample_shares(self.counts)
        return tuple(row for kind, share in shares.items() for row in islice(rows[kind], share))


def _differences(old: Texts, new: Texts) -> tuple[bool, ...]:
    return tuple(map(ne, old, new, strict=True))
