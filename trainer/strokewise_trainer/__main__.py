import sys

from strokewise_trainer.cli import main

sys.exit(main())
