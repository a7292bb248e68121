"""The function task: a 1-D signal as a short sum of terms."""
