"""Reads signals and times from files as people save them. It asks where two readings differ."""
