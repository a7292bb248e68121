"""The function task: terms of a 1-D signal."""
