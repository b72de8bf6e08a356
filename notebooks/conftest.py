"""The lessons are saved without widgets, so nbval's kernels must run without them too."""

import os

os.environ["NBTOOLS_WIDGETS"] = "0"
