"""The image task: shapes in windows of a residual."""
