"""From an image to its commands. `stages.py` is the place to start reading."""
