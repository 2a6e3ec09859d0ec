"""HTML fragments that show pictures and tables in notebooks. All text is escaped."""

import base64
import io
from collections.abc import Iterable, Sequence
from html import escape

from gamesenv.core.drawing.shapes import Picture

_BOARD_PIXELS = 340


def data_url(content: bytes, kind: str) -> str:
    """Return a `data:` URL that embeds an image. `kind` is the image format, such as "png"."""
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def image(content: bytes, kind: str, description: str, width: int | None = None) -> str:
    """Return an `<img>` element that embeds an image of the format `kind`, with `description` as its alt text."""
    size = f' width="{width}"' if width else ""
    return f'<img src="{data_url(content, kind)}" alt="{escape(description)}"{size} style="max-width: 100%">'


def board(picture: Picture, description: str) -> str:
    """Paint a picture and return it as an `<img>` element, with `description` as its alt text."""
    from PIL import Image  # Pillow is imported late so that `import gamesenv` stays quick.

    from gamesenv.core.drawing.painter import paint

    content = io.BytesIO()
    Image.fromarray(paint(picture)).save(content, "PNG")
    return image(content.getvalue(), "png", description, _BOARD_PIXELS)


def text(words: str) -> str:
    """Return `words` as an HTML paragraph."""
    # Without these classes, Jupyter would render text between two dollar signs as a formula.
    return f'<p class="tex2jax_ignore mathjax_ignore" style="max-width: 48em">{escape(words)}</p>'


def table(header: Sequence[str], rows: Iterable[Sequence[object]], caption: str = "") -> str:
    """Return an HTML table, followed by its caption if there is one."""
    head = "".join(f"<th>{escape(name)}</th>" for name in header)
    body = "".join(f"<tr>{''.join(f'<td>{escape(str(cell))}</td>' for cell in row)}</tr>" for row in rows)
    cells = f"<thead><tr>{head}</tr></thead><tbody>{body}</tbody>"
    return f'<table class="tex2jax_ignore mathjax_ignore">{cells}</table>{text(caption) if caption else ""}'


def side_by_side(*parts: str) -> str:
    """Return HTML that lays out the fragments `parts` as columns, which wrap on a narrow screen."""
    columns = "".join(f'<div style="flex: 0 1 {_BOARD_PIXELS}px">{part}</div>' for part in parts)
    return f'<div style="display: flex; flex-wrap: wrap; gap: 16px">{columns}</div>'
