"""Drawings as files. Each is written from the commands alone."""
