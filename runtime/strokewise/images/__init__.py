"""Reads any accepted input as the pixels that a viewer would show."""
