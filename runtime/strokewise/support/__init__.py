"""Errors, limits, checks, files and threads. Nothing here knows what a drawing is."""
