"""Commands as data, and their pixels."""
