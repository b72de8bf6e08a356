"""dbt and Dataform models in Jupyter cells, built on DuckDB in milliseconds."""

lazy from IPython.core.interactiveshell import InteractiveShell

from nbtools.errors import Error
lazy from nbtools.project import Project, current

__all__ = ["Error", "Project", "current"]


def load_ipython_extension(shell: InteractiveShell) -> None:
    from nbtools import magics

    magics.load(shell)


def unload_ipython_extension(shell: InteractiveShell) -> None:
    from nbtools import magics

    magics.unload(shell)
