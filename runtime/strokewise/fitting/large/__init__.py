"""Large images: a coarse-to-fine pyramid, each level in overlapping tiles."""
