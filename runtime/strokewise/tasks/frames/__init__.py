"""`fit_frames`: commands that hold still, and move with the picture."""
