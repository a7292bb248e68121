"""The exceptions that bad input raises. Each message is one line that names the cause."""


class StrokewiseError(Exception):
    """The base of all strokewise's own exceptions."""


class OptionError(StrokewiseError, ValueError):
    """An option is unknown or out of range."""


class ImageError(StrokewiseError, ValueError):
    """An image is missing, damaged, too large or of a kind that cannot be read."""


class SignalError(StrokewiseError, ValueError):
    """A signal is unreadable, has a gap or is too long."""


class BasisError(StrokewiseError, ValueError):
    """A user's basis cannot be read, or its function failed."""


class DrawingError(StrokewiseError, ValueError):
    """A saved drawing or decomposition is missing, damaged or from a later release."""


class BundleError(StrokewiseError, ValueError):
    """A model bundle is incomplete, damaged or from a later release."""


class OutputError(StrokewiseError, OSError):
    """A file could not be written. Whatever was at its path is unchanged."""


class Cancelled(StrokewiseError):
    """The `progress` callback returned False."""


class TimedOut(StrokewiseError, TimeoutError):
    """An image took longer than `timeout`."""

    @classmethod
    def after(cls, seconds: float) -> "TimedOut":
        return cls(f"it took longer than the time limit of {seconds:g} s")


class DeviceError(StrokewiseError, RuntimeError):
    """The GPU failed, or has too little memory for one image."""


class BatchError(StrokewiseError, RuntimeError):
    """A batch could not start, or could not go on. What it had finished is kept."""


def reason(error: BaseException) -> str:
    """Another library's exception as one line, without the path that the caller already gives."""
    text = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return " ".join(text.split())
