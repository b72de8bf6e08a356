"""Install nbtools and its development tools, on a machine that may have no compiler.

pyfarmhash has no wheel, and pip installs all or nothing. So it goes in last, on its own.
"""

import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parent.parent
COMPILED = "pyfarmhash"


def install(*arguments: str, quietly: bool = False) -> bool:
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--constraint", "constraints.txt"]
    return not subprocess.run([*pip, *arguments], cwd=ROOT, capture_output=quietly).returncode


def main() -> int:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    wanted = [*project["dependencies"], *project["optional-dependencies"]["dev"]]
    with_wheels = [each for each in wanted if not each.startswith(COMPILED)]
    if not (install(*with_wheels) and install("--no-deps", "--editable", ".")):
        return 1
    if not install(COMPILED, quietly=True):
        print(
            f"{COMPILED} could not be compiled. All works but BigQuery's FARM_FINGERPRINT.\n"
            f"For that, get a C++ compiler and run: {sys.executable} -m pip install {COMPILED}"
        )
    return 0


if __name__ == "__main__":
    sys.exit(main())
