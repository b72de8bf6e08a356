"""Which fields make a key unsafe, and how to write it so that none does."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from nbtools.results.base import Heading
from nbtools.results.keys import Fragile


class _Hazard(NamedTuple):
    types: str
    reason: str
    rewrite: str


_HAZARDS = (
    _Hazard(
        r"TIMESTAMP WITH TIME ZONE|TIMESTAMPTZ|TIMESTAMP_LTZ",
        "its text follows the session's time zone, so the same row gets another key elsewhere",
        "epoch_us({})",
    ),
    _Hazard(
        r"FLOAT|DOUBLE|REAL",
        "each engine prints a float its own way (1e+21 or 1.0E21), and sums vary in the last digit",
        "cast({} as decimal(38, 9))",
    ),
    _Hazard(
        r"(STRUCT|MAP|ARRAY)\b.*|.*\]",
        "each engine prints lists and structs its own way",
        "md5(to_json({}))",
    ),
    _Hazard(r"INTERVAL.*", "each engine prints an interval its own way", "epoch({})"),
    _Hazard(r"BLOB|BINARY", "each engine prints bytes its own way", "hex({})"),
)
_FREE_TEXT = re.compile(r"(VARCHAR|STRING|TEXT|JSON).*", re.I)
_ENUM = re.compile(r"ENUM.*", re.I | re.S)


def fragile_fields(fields: Sequence[Heading]) -> tuple[Fragile, ...]:
    return tuple(
        Fragile(name, kind, hazard.reason) for name, kind in fields if (hazard := _hazard(kind))
    )


def written_call(expressions: Sequence[str]) -> str:
    return f"{{{{ dbt_utils.generate_surrogate_key({list(expressions)}) }}}}"


def safe_call(expressions: Sequence[str], types: Sequence[str]) -> str:
    """A hash of text is never empty, holds no separator and is not the NULL marker."""
    safe = []
    for expression, kind in zip(expressions, types, strict=True):
        if hazard := _hazard(kind):
            safe.append(hazard.rewrite.format(expression))
        elif _ENUM.fullmatch(kind):
            safe.append(f"md5(cast({expression} as string))")
        else:
            safe.append(f"md5({expression})" if _FREE_TEXT.fullmatch(kind) else expression)
    return written_call(safe)


def _hazard(kind: str) -> _Hazard | None:
    return next((h for h in _HAZARDS if re.fullmatch(h.types, kind, re.I | re.S)), None)
