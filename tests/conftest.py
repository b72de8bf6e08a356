import signal
import sys

import pytest
from postgres_server import psql  # noqa: F401

import nbtools
from nbtools.engines import connect
from nbtools.run import small_tables

# A shell's background job ignores SIGINT, and the tests of Stop would then never end.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def engine():
    engine = connect(":memory:")
    yield engine
    engine.close()


@pytest.fixture
def project():
    project = nbtools.Project()
    yield project
    project.close()


@pytest.fixture(params=["as text", "in SQL"])
def either_record(request, monkeypatch):
    """Small tables are compared as text. This also sends them the way that large ones go."""
    if request.param == "in SQL":
        monkeypatch.setattr(small_tables, "MOST_VALUES", -1)


@pytest.fixture
def shell(tmp_path, monkeypatch):
    """IPython with the extension loaded, in an empty folder."""
    from IPython.core.interactiveshell import InteractiveShell

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / ".ipython"))
    # IPython puts its own __main__ in place, which multiprocessing cannot start from.
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    shell = InteractiveShell.instance()
    shell.run_line_magic("load_ext", "nbtools")
    yield shell
    shell.run_line_magic("unload_ext", "nbtools")
    shell.reset()
