"""The periods that a microbatch model is built in, one transaction each."""

from collections.abc import Mapping
from datetime import UTC, date, datetime, timedelta
from typing import Any, NamedTuple

from nbtools.errors import Error, did_you_mean

MOST_PERIODS = 100_000
_HOURS = {"hour": 1, "day": 24, "month": 730, "year": 8766}
_ID_FORMATS = {"hour": "%Y%m%dT%H", "day": "%Y%m%d", "month": "%Y%m", "year": "%Y"}


class Period(NamedTuple):
    """dbt's `model.batch`. The end is exclusive."""

    id: str
    event_time_start: datetime
    event_time_end: datetime


def periods(
    config: Mapping[str, Any],
    *,
    is_incremental: bool,
    start: datetime | str | None = None,
    end: datetime | str | None = None,
) -> list[Period]:
    """From `begin` on a full build, else from `lookback` periods ago; until now."""
    for name in ("event_time", "begin", "batch_size"):
        if not config.get(name):
            raise Error(f"The microbatch strategy needs the config {name}.")
    size, lookback = config["batch_size"], config.get("lookback", 1)
    if size not in _ID_FORMATS:
        raise Error(
            f"batch_size is hour, day, month or year, not {size!r}.",
            hint=did_you_mean(str(size), _ID_FORMATS),
        )
    if not isinstance(lookback, int) or lookback < 0:
        raise Error(f"lookback must be a whole number of periods, not {lookback!r}.")
    until = _moment(end, "--event-time-end") if end else datetime.now(UTC)
    last = _shifted(until - timedelta(microseconds=1), size, 0)
    if start:
        first = _moment(start, "--event-time-start")
        if first >= until:
            raise Error("--event-time-start must be earlier than --event-time-end.")
    elif is_incremental:
        first = _shifted(last, size, -lookback)
    else:
        first = _moment(config["begin"], "begin")
    first = _shifted(first, size, 0)
    if (last - first) / timedelta(hours=_HOURS[size]) >= MOST_PERIODS:
        raise Error(
            f"The run would have more than {MOST_PERIODS:,} batches.",
            hint="Choose a later begin or a larger batch_size.",
        )
    # As in dbt, a begin that lies ahead gives one empty period, which creates the table.
    starts = [first]
    while starts[-1] < last:
        starts.append(_shifted(starts[-1], size, 1))
    ends = [*starts[1:], _shifted(last, size, 1)]
    ids = (start.strftime(_ID_FORMATS[size]) for start in starts)
    return list(map(Period, ids, starts, ends, strict=True))


def _shifted(moment: datetime, size: str, count: int) -> datetime:
    """The start of the period that lies `count` after the one holding `moment`."""
    hour = moment.replace(minute=0, second=0, microsecond=0)
    if size == "hour":
        return hour + timedelta(hours=count)
    day = hour.replace(hour=0)
    if size == "day":
        return day + timedelta(days=count)
    if size == "year":
        return day.replace(year=day.year + count, month=1, day=1)
    years, month = divmod(day.month - 1 + count, 12)
    return day.replace(year=day.year + years, month=month + 1, day=1)


def _moment(value: date | str, label: str) -> datetime:
    try:
        return datetime.fromisoformat(str(value)).replace(tzinfo=UTC)
    except ValueError:
        raise Error(f"{label} must be a date or time such as 2024-05-01, not {value!r}.") from None
