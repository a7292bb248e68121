"""Bundles, and the controllers in them."""
