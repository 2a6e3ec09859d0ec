"""Builds a report's page: one HTML file with embedded pictures and no script. Plain text is always escaped."""

import re
from collections.abc import Iterable, Sequence
from html import escape

from gamesenv.core.drawing.display import data_url

_STYLE = """
body { margin: 0; background: #f6f3ec; color: #27303a; font: 16px/1.5 system-ui, sans-serif; }
main { max-width: 1180px; margin: 0 auto; padding: 24px 12px 48px; overflow-wrap: anywhere; }
h1 { margin: 0; } h2 { margin: 32px 0 4px; font-size: 20px; } p { margin: 0 0 12px; color: #565e67; }
figure, .table { margin: 0 0 16px; padding: 8px; background: #fff; border: 1px solid #e2ddd0; border-radius: 12px; }
.table { overflow-x: auto; } img { display: block; width: 100%; max-width: 480px; margin: auto; border-radius: 6px; }
.wide img { max-width: 840px; }
figcaption { margin-top: 8px; color: #565e67; text-align: center; }
table { width: 100%; border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums; }
th, td { padding: 6px 8px; text-align: right; overflow-wrap: normal; }
th { color: #565e67; border-bottom: 1px solid #e2ddd0; vertical-align: bottom; }
td small { display: block; color: #565e67; font-size: 12px; white-space: nowrap; }
th:nth-child(-n+3), td:nth-child(-n+3) { text-align: left; }
.grid { display: grid; gap: 0 16px; grid-template-columns: repeat(auto-fill, minmax(min(340px, 100%), 1fr)); }
.legend { display: flex; flex-wrap: wrap; gap: 2px 20px; margin: 0 0 12px; padding: 0; list-style: none; }
@media (max-width: 700px) {
  thead, td.empty { display: none; } table, tbody, tr { display: block; }
  tr + tr { margin-top: 8px; padding-top: 8px; border-top: 1px solid #e2ddd0; }
  td { display: flex; gap: 12px; justify-content: space-between; padding: 2px 4px; }
  td::before { content: attr(data-name); color: #565e67; text-align: left; }
  td:first-child { font-weight: 600; overflow-wrap: anywhere; } td:first-child::before { content: none; }
}
"""


def remark(text: str) -> str:
    """Return `text` as an HTML paragraph."""
    return f"<p>{escape(text)}</p>"


def heading(title: str, text: str) -> str:
    """Return an HTML section heading, followed by `text` as a paragraph."""
    return f"<h2>{escape(title)}</h2>{remark(text)}"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Return a table, with each interval below its figure. On a narrow screen each row becomes a list."""

    def cell(name: str, text: str) -> str:
        content = escape(text)
        if estimate := re.fullmatch(r"([-+\d.%]+) (\(.*\))", content):
            content = f"<span>{estimate[1]} <small>{estimate[2]}</small></span>"
        return f'<td data-name="{escape(name)}" class="{"empty" if text == "-" else ""}">{content}</td>'

    head = "".join(f"<th>{escape(name)}</th>" for name in header)
    body = "".join(f"<tr>{''.join(map(cell, header, row))}</tr>" for row in rows)
    return f'<div class="table" tabindex="0"><table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>'


def legend(entries: Iterable[tuple[str, str, str]]) -> str:
    """Return an HTML legend. Each entry holds a CSS colour, a marker symbol and a label."""
    items = (f'<li><span style="color: {colour}">{sign}</span> {escape(label)}</li>' for colour, sign, label in entries)
    return f'<ul class="legend">{"".join(items)}</ul>'


def figure(content: bytes, kind: str, description: str, with_caption: bool = True, wide: bool = False) -> str:
    """Return an HTML figure that embeds an image.

    Args:
        content: The content of the image file.
        kind: The image's MIME subtype, such as "gif" or "svg+xml".
        description: The caption, or the alternative text if there is no caption.
        with_caption: Show the description below the image.
        wide: Let the image grow wider than a panel.
    """
    source = data_url(content, kind)
    caption = f"<figcaption>{escape(description)}</figcaption>" if with_caption else ""
    image = f'<img src="{source}" alt="{escape("A game" if with_caption else description)}">'
    return f'<figure class="{"wide" if wide else ""}">{image}{caption}</figure>'


def grid(figures: Iterable[str]) -> str:
    """Return the HTML figures in a grid whose number of columns follows the width of the screen."""
    return f'<div class="grid">{"".join(figures)}</div>'


def document(title: str, parts: Iterable[str]) -> bytes:
    """Return the whole page in UTF-8, with the HTML fragments `parts` as its body."""
    body = "\n".join(parts)
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{escape(title)}</title><style>{_STYLE}</style></head>
<body><main><h1>{escape(title)}</h1>
{body}
</main></body></html>
""".encode(errors="replace")
