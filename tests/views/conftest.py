from pathlib import Path

import pytest

import nbtools
from nbtools import commands

DATA = Path(__file__).parents[2] / "data"


@pytest.fixture
def taxi(shell):
    """The magics' project, with the sample rides and cities loaded."""
    project = nbtools.current()
    project.namespace = shell.user_ns
    project.seed(DATA / "rides.csv")
    project.seed(DATA / "cities.csv")
    return project


@pytest.fixture
def nb(taxi):
    """Runs a command, given as words, and returns its result."""

    def run(*words):
        args = commands.parse(words)
        return args.action(taxi, args)

    return run
