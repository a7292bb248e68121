"""Signals with times: uneven, with gaps, and fitted to describe and to run on past the data."""
