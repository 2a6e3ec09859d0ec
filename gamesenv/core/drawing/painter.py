"""The painter, which renders a game's shapes into an RGB array with Pillow."""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from gamesenv.core.drawing.shapes import PAPER, Circle, Picture, Rect

_OVERSAMPLING = 2
"""The factor by which a picture is drawn too large and then scaled down, for anti-aliasing."""
_OUTLINE = 0.04
"""The width of a circle's outline, in board cells."""


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def paint(picture: Picture) -> NDArray[np.uint8]:
    """Render a picture as an RGB array of shape (height, width, 3).

    The height and the width are even, as video encoders require. No piece is selected, so shapes with an `origin` are
    left out.
    """
    cell = max(560 / max(picture.width, picture.height), 28)
    width, height = (2 * round(side * cell / 2) for side in (picture.width, picture.height))
    image = Image.new("RGB", (width * _OVERSAMPLING, height * _OVERSAMPLING), PAPER)
    draw = ImageDraw.Draw(image)
    scale = cell * _OVERSAMPLING
    for shape in picture.shapes:
        if shape.origin:
            continue
        x = shape.x * scale
        y = shape.y * scale
        if isinstance(shape, Rect):
            if shape.fill:
                box = (x, y, x + shape.width * scale, y + shape.height * scale)
                draw.rounded_rectangle([round(edge) for edge in box], round(shape.corner * scale), shape.fill)
        elif isinstance(shape, Circle):
            if not (shape.fill or shape.outline):  # Pillow would give it a white outline.
                continue
            radius = shape.radius * scale
            box = (x - radius, y - radius, x + radius, y + radius)
            draw.ellipse(box, shape.fill, shape.outline, round(_OUTLINE * scale))
        else:
            draw.text((x, y), shape.text, shape.fill, _font(max(round(shape.size * scale), 1)), anchor="mm")
    return np.array(image.reduce(_OVERSAMPLING))
