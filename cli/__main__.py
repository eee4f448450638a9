"""This lets `python -m thoughtdag.cli` run the command line."""

from .main import main

raise SystemExit(main())
