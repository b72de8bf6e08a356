import sys

from nbtools.cli import main

sys.exit(main())
