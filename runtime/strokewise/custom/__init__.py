"""Bases that users bring: stamps, outlines, fonts and functions."""
