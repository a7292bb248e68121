"""The sizes past which input is refused."""

MAX_COMMANDS = 1_000_000
MAX_PATH_NUMBERS = 1_000_000
MAX_EXTENT = 2
MAX_PAGE_MM = 5000
"""With its bleed, that is within PDF's 200 inches."""
MAX_PENS, MAX_SQUARE_NIBS = 16, 20_000_000
MAX_POINTS = 100
"""Of each path that `fit` grows."""
MAX_TRACED_PATHS, MAX_TRACED_PIXELS = 100_000, 25_000_000
"""The second is of the size that `trace` works at. Its input may be larger."""
MIN_PACKED_BYTES, MAX_PACKED_BYTES = 16, 4000
MAX_SET_NUMBERS = 2_000_000_000
"""The parameters of all the commands in one `Drawings`."""
MAX_PASSES = 10_000
MAX_SIDE = 1_000_000
MAX_INPUT_PIXELS = 175_000_000
"""Just under the size at which Pillow refuses an image."""
MAX_IMAGE_BYTES = 2_000_000_000
MAX_RENDER_PIXELS = 400_000_000
MAX_FRAME_PIXELS = 4_200_000
"""Of a GIF or a WebP, as are the next. Their drawings are all held until the last is made."""
MAX_ANIMATION_FRAMES = 10_000
MAX_MOVIE_PIXELS = 36_000_000
"""Of a frame of MP4 or WebM: a little over 8K."""
MAX_PIPED_BYTES = 4_000_000_000
"""Of a video, which is copied to a temporary file."""
MAX_FOLLOWED_COMMANDS, MAX_FOLLOWED_PIXELS = 20_000, 4_200_000
"""The second is of the size that `fit_frames` works at. Its frames may be larger."""
MAX_VARIANTS = 4096
MAX_MASK_SIDE = 1024
MAX_OUTLINE_BYTES = 2_000_000
MAX_SEGMENTS, MAX_CROSSINGS = 10_000, 30_000
"""Of the outlines of an SVG basis."""
MAX_SVG_BYTES = 5_000_000
MAX_NUMBER = 1e8
"""The largest magnitude of a parameter or an alpha."""
MAX_FILE_BYTES = 500_000_000
"""Of a drawing or a signal."""
MAX_BUNDLE_FILE_BYTES = 150_000_000
MAX_SAMPLES = 4_000_000
MAX_TERMS = 2_000
MAX_TIMED_TERMS = 100
"""With times, all terms are solved together, at a cost that grows as their square."""
MAX_TERM_SAMPLES = 250_000_000
"""Terms times samples: each term of a signal is held as floats."""
MAX_SIGNAL_VALUE = 1e300
