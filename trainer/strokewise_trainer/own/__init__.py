"""The image task for a user's own basis."""
