"""The tools that we measure against, each in an environment of its own under `.peers/`.

`python -m benchmarks.peers NAME...` makes them ahead of time.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Self

from benchmarks.timing import Timing, fastest

HOME = Path(__file__).parent.parent / ".peers"
REQUIREMENTS = {
    "dbt": ["dbt-core<1.12", "dbt-duckdb", "duckdb>=2.0.1"],
    "sqlmesh": ["sqlmesh"],
    "datacompy": ["datacompy", "duckdb>=2.0.1"],
    "spark": ["pyspark==4.3.0"],
}
# dbt-core 1.11 asks for a mashumaro that fails to import on Python 3.14 and later.
OVERRIDES = {"dbt": ["mashumaro>=3.23"]}
# SQLMesh asks for a pandas that has no wheel for Python 3.15.
PYTHONS = {"sqlmesh": "python3.14"}
NPM_REQUIREMENTS = {"dataform": ["@dataform/cli@3.5.0", "@dataform/core@3.5.0"]}
NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
    "SQLMESH__DISABLE_ANONYMIZED_ANALYTICS": "true",
}


def program(peer: str, name: str | None = None) -> Path:
    """A program in the peer's environment, which is made on first use."""
    folder, is_npm = HOME / peer, peer in NPM_REQUIREMENTS
    requirements = (REQUIREMENTS | NPM_REQUIREMENTS)[peer]
    installed = folder / "installed.txt"
    if not installed.exists() or installed.read_text().split() != requirements:
        print(f"Installing {peer} in {folder}", file=sys.stderr)
        if is_npm:
            install = ["npm", "install", "--silent", "--prefix", folder]
        else:
            python = PYTHONS.get(peer, sys.executable)
            subprocess.run([python, "-m", "venv", "--clear", folder], check=True)
            install = [folder / "bin/pip", "install", "--quiet"]
        subprocess.run([*install, *requirements], check=True)
        if peer in OVERRIDES:
            subprocess.run([*install, "--no-deps", *OVERRIDES[peer]], check=True)
        installed.write_text("\n".join(requirements))
    return folder / ("node_modules/.bin" if is_npm else "bin") / (name or peer)


def environment() -> dict[str, str]:
    """For a process to be timed: like an installed program, it may keep its bytecode."""
    return os.environ | NO_TELEMETRY | {"PYTHONDONTWRITEBYTECODE": ""}


class Warm:
    """A peer's Python kept running in `folder`, so that its imports are not timed."""

    def __init__(self, peer: str, folder: Path) -> None:
        self._process = subprocess.Popen(
            [program(peer, "python"), "-P", Path(__file__).with_name("warm_peer.py")],
            cwd=folder,
            env=environment(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def run(self, code: str) -> Timing:
        """Run Python statements there, once. The names that they bind are kept."""
        print(json.dumps(code), file=self._process.stdin, flush=True)
        reply = self._process.stdout.readline()
        if not reply:
            raise RuntimeError(f"The peer failed in:\n{code}")
        return Timing(*json.loads(reply))

    def timed(self, code: str, *, before: str = "", repeat: int = 5) -> Timing:
        """As `timing.timed`, for statements that run in the peer."""
        return fastest(lambda: self.run(code), lambda: self.run(before), repeat)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.communicate()


class WarmDbt(Warm):
    """dbt's in-process runner on the project in `folder` (see `projects.dbt_project`)."""

    def __init__(self, folder: Path) -> None:
        super().__init__("dbt", folder)
        self.run("import duckdb; from dbt.cli.main import dbtRunner; runner = dbtRunner()")

    def invoke(self, *words: str) -> Timing:
        arguments = [*words, "--quiet", "--no-version-check"]
        return self.run(f"result = runner.invoke({arguments!r}); assert result.success, result")

    def sql(self, statements: str) -> Timing:
        """Run SQL on the project's database, whose file dbt's process holds."""
        return self.run(
            f"with duckdb.connect('warehouse.duckdb') as db: db.execute({statements!r})"
        )


if __name__ == "__main__":
    for peer_name in sys.argv[1:]:
        program(peer_name)
