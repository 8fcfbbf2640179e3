"""`python -m rna`."""

import sys

from rna.cli import main

if __name__ == "__main__":
    sys.exit(main())
