"""Entry point for `python3 -m ivyc_analyse`."""

import sys

from .cli import main

sys.exit(main())
