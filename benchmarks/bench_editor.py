"""What a user waits for while typing and looking: completion, a run's output, a page turn."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from IPython.core.completer import provisionalcompleter
from IPython.core.interactiveshell import InteractiveShell

import nbtools
from benchmarks.projects import small_models
from benchmarks.timing import Comparison, timed
from nbtools import views
from nbtools.views.kit.screen import Screen

CELLS = {
    "a model's name": "%%model new\nselect * from {{ ref('m",
    "a macro": "%%model new\nselect {{ dbt_utils.g",
    "a column": "%%model new\nselect * from {{ ref('m7') }} join {{ ref('m1999') }} on a",
    "a selector": "%nb run -s +m1",
}


def compare(folder: Path) -> Iterator[Comparison]:
    shell = InteractiveShell.instance()
    shell.run_line_magic("load_ext", "nbtools")
    project = nbtools.current()
    for name, sql in small_models(2000).items():
        project.model(name, sql)
        project.connection.execute(f"create table {name} (id int, amount int)")

    def complete(cell: str) -> None:
        with provisionalcompleter():
            assert list(shell.Completer.completions(cell, len(cell)))

    for label, cell in CELLS.items():
        yield Comparison(
            f"complete {label}, 2,000 models", timed(partial(complete, cell)), under=0.02
        )
    shell.run_line_magic("unload_ext", "nbtools")

    with nbtools.Project() as project:
        project.model("m0", small_models(1)["m0"])
        run = project.run("m0")
        drawing = timed(lambda: (views.text(run), views.html(run)), repeat=50)
        yield Comparison("draw a run as text and HTML", drawing, under=0.001)

        project.connection.execute(
            "create table big as select range n, hash(n) h from range(1e7::int)"
        )
        screen = Screen(views.panel(project.show("big")))
        turn = partial(screen.act, "Rows", "next")
        yield Comparison("turn a page of show, 10 million rows", timed(turn), under=0.1)
        screen.act("Rows", "1")
        yield Comparison("turn a sorted page of show, 10 million rows", timed(turn))
