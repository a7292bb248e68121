"""The processors that run a fit."""
