"""Jobs other than a fit, each a short list of steps."""
