"""The names in dbt's context that need nothing of the project."""

import datetime
import itertools
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from types import ModuleType, SimpleNamespace
from typing import Any, NoReturn

import yaml
lazy import pytz

from nbtools.errors import Error
from nbtools.jinja import patterns
from nbtools.jinja.sandbox import MACROS, paced
from nbtools.jinja.scope import md5

DBT_VERSION = "1.11.0"  # whose behaviour and formats are followed


class Return(Exception):
    """Carries a macro's result out of it."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _return(value: Any = None) -> NoReturn:
    raise Return(value)


def _or_default(convert: Callable[..., Any]) -> Callable[..., Any]:
    def attempt(value: Any, default: Any = None, **options: Any) -> Any:
        try:
            return convert(value, **options)
        except TypeError, ValueError, yaml.YAMLError:
            return default

    return attempt


def _tojson(value: Any, default: Any = None, sort_keys: bool = False) -> Any:
    try:
        return json.dumps(value, sort_keys=sort_keys)
    except ValueError:
        return default


def _zip(*iterables: Iterable[Any], default: Any = None) -> Any:
    try:
        return zip(*iterables, strict=False)
    except TypeError:
        return default


def _try_or_compiler_error(
    message_if_exception: str, func: Callable[..., Any], *args: Any, **kwargs: Any
) -> Any:
    try:
        return func(*args, **kwargs)
    except Exception:
        raise Error(message_if_exception) from None


def _diff_of_two_dicts(first: Mapping[str, Any], second: Mapping[str, Any]) -> dict[str, Any]:
    """What the lists of `first` have that those of `second` lack, ignoring case."""
    others = {key.casefold(): {v.casefold() for v in values} for key, values in second.items()}
    left = {
        key: [value for value in values if value.casefold() not in others.get(key.casefold(), ())]
        for key, values in first.items()
    }
    return {key: values for key, values in left.items() if values or key.casefold() not in others}


def _members(module: ModuleType, names: Iterable[str]) -> SimpleNamespace:
    """Only these names: a whole module would lead to the modules that it imports."""
    return SimpleNamespace(**{name: getattr(module, name) for name in names})


def _paced(function: Callable[..., Iterator[Any]]) -> Callable[..., Iterator[Any]]:
    return lambda *args, **kwargs: paced(function(*args, **kwargs))


class Modules:
    datetime = _members(datetime, ("date", "datetime", "time", "timedelta", "tzinfo", "timezone"))
    re = SimpleNamespace(**{name: patterns.limited(name) for name in re.__all__})
    itertools = SimpleNamespace(
        tee=itertools.tee,
        **{
            name: _paced(getattr(itertools, name))
            for name in """accumulate chain combinations combinations_with_replacement compress
            count cycle islice permutations product repeat starmap zip_longest""".split()  # noqa: SIM905
        },
    )

    @cached_property
    def pytz(self) -> SimpleNamespace:
        return _members(pytz, [*pytz.__all__, "UTC"])


class Exceptions:
    """dbt's `exceptions`: every name but `warn` fails the node with its message."""

    def __init__(self, warn: Callable[[str], None]) -> None:
        self._warn = warn

    def warn(self, msg: Any, node: Any = None) -> str:
        self._warn(str(msg))
        return ""

    def raise_compiler_error(self, msg: Any, node: Any = None) -> NoReturn:
        raise Error(str(msg).strip())

    raise_database_error = raise_dependency_error = raise_not_implemented = raise_compiler_error
    raise_fail_fast_error = raise_compiler_error

    def relation_wrong_type(self, relation: Any, expected_type: str, model: Any = None) -> NoReturn:
        raise Error(f"{relation} exists, but is not a {expected_type}.")


class _Validation:
    """dbt's `validation.any[...]`, which only ever refuses values; ours lets them through."""

    any = property(lambda self: self)

    def __getitem__(self, choices: Any) -> None:
        return None


FUNCTIONS: Mapping[str, Any] = {
    **MACROS.globals,
    "return": _return,
    "tojson": _tojson,
    "fromjson": lambda string, default=None: _or_default(json.loads)(string, default),
    "fromyaml": _or_default(yaml.safe_load),
    "toyaml": _or_default(
        lambda value, sort_keys=False: yaml.safe_dump(value, sort_keys=sort_keys)
    ),
    "set": _or_default(set),
    "set_strict": set,
    "zip": _zip,
    "zip_strict": zip,
    "local_md5": lambda value: md5(value),
    "try_or_compiler_error": _try_or_compiler_error,
    "diff_of_two_dicts": _diff_of_two_dicts,
    "modules": Modules(),
    "validation": _Validation(),
    "dbt_version": DBT_VERSION,
    "thread_id": "MainThread",
}
