"""From an image to its commands. `pipeline.py` is the place to start reading."""
