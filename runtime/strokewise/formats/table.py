"""The commands as a table of text."""

from strokewise.backends.render import contributions
from strokewise.commands.display_list import DisplayList
from strokewise.images.reading import ImageSource
from strokewise.support.numbers import plain

# A longer cell, such as a path's, overflows. Otherwise every row would be as long as the longest.
WIDEST_ALIGNED = 160


def to_table(drawing: DisplayList, image: ImageSource | None = None) -> str:
    """The commands as aligned text, with their contributions if `image` is given."""
    commands = list(drawing)
    columns = {
        "#": [str(number) for number in range(1, len(drawing) + 1)],
        "basis": [c.basis if c.basis.isprintable() else repr(c.basis) for c in commands],
        "params": [" ".join(map(plain, command.params)) for command in commands],
        "color": [f"#{bytes(color).hex()}" for color in drawing.paints.colors],
        "alpha": [plain(alpha) for alpha in drawing.paints.alphas.tolist()],
    }
    if image is not None:
        columns["error removed"] = [f"{amount:.3f}" for amount in contributions(drawing, image)]
    aligned = []
    for name, cells in columns.items():
        pad = str.rjust if name in ("#", "error removed") else str.ljust
        width = max(len(cell) for cell in (name, *cells) if len(cell) <= WIDEST_ALIGNED)
        aligned.append([pad(cell, width) for cell in (name, *cells)])
    return "".join("  ".join(row).rstrip() + "\n" for row in zip(*aligned, strict=True))
