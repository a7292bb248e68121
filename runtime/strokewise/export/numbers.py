"""Numbers as the shortest text that reads back the same."""


def plain(value: float) -> str:
    return repr(value + 0.0).removesuffix(".0")  # Adding zero turns -0.0 into 0.0.
