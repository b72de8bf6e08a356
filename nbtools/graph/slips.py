"""Words that are one slip of the fingers from a real key or value."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

from nbtools.graph.config import CHOICES, KEYS, Config


def slips(config: Config) -> Iterator[tuple[str, str, str]]:
    """(key, what was written, what was meant) for each key or value one slip from a real one."""
    for key, value in config.items():
        if key not in KEYS:
            if meant := one_slip_from(key, KEYS):
                yield key, key, meant
        elif key in CHOICES and isinstance(value, str) and value not in CHOICES[key]:
            meant = one_slip_from(value, CHOICES[key])
            if meant and not (key == "severity" and value.lower() == meant):
                yield key, value, meant


@lru_cache(maxsize=1024)
def one_slip_from(word: str, real: Iterable[str]) -> str | None:
    return next((one for one in sorted(real) if _is_one_slip(word.lower(), one)), None)


def _is_one_slip(word: str, real: str) -> bool:
    """One letter added, dropped or changed, or two neighbours swapped."""
    if word[:-1] == real[:-1] or abs(len(word) - len(real)) > 1:
        return len(word) == len(real)
    at = next(i for i, pair in enumerate(zip(word + "\0", real + "\0")) if pair[0] != pair[1])  # noqa: B905
    word, real = word[at:], real[at:]
    swapped = word[1:2] + word[:1] + word[2:]
    return real in (word[1:], swapped) or real[1:] in (word, word[1:])
