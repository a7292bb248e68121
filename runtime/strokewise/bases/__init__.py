"""One descriptor for each basis, built in or a user's."""
