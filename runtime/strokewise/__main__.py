import sys

from strokewise.cli import main

sys.exit(main())
