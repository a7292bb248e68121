"""The one logger. Warnings are for users. At DEBUG it tells how each call is carried out."""

import logging

logger = logging.getLogger("strokewise")
