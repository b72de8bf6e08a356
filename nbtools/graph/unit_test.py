"""The body of a unit test's node."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from nbtools.graph.nodes import Ref

type Fixture = str | list[dict[str, Any]]  # a select, or rows by column name


class UnitTest(NamedTuple):
    inputs: Mapping[Ref | None, Fixture]  # None is `this`
    expected: Fixture
    overrides: Mapping[str, Any]  # of macros, vars and env_vars
