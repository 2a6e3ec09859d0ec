"""A report's page: one HTML file that holds its pictures, and no script."""

import base64
from collections.abc import Iterable, Sequence
from html import escape

_STYLE = """
body { margin: 0; background: #f6f3ec; color: #27303a; font: 16px/1.5 system-ui, sans-serif; }
main { max-width: 1180px; margin: 0 auto; padding: 24px 16px 48px; }
h1 { margin: 0; } h2 { margin: 32px 0 4px; font-size: 20px; } p { margin: 0 0 12px; color: #5d656e; }
figure, .table { margin: 0 0 16px; padding: 12px; background: #fff; border: 1px solid #e2ddd0; border-radius: 12px; }
.table { overflow-x: auto; } img { display: block; max-width: 100%; margin: auto; border-radius: 6px; }
figcaption { margin-top: 8px; color: #5d656e; text-align: center; overflow-wrap: anywhere; }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums; white-space: nowrap; }
th, td { padding: 6px 10px; text-align: right; } th { color: #5d656e; border-bottom: 1px solid #e2ddd0; }
th:nth-child(-n+4), td:nth-child(-n+4) { text-align: left; }
.games { display: grid; gap: 0 16px; grid-template-columns: repeat(auto-fill, minmax(min(320px, 100%), 1fr)); }
"""


def heading(title: str, remark: str) -> str:
    return f"<h2>{escape(title)}</h2><p>{escape(remark)}</p>"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def line(tag: str, cells: Sequence[object]) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(str(cell))}</{tag}>' for cell in cells)}</tr>"

    return f'<div class="table"><table>{line("th", header)}{"".join(line("td", row) for row in rows)}</table></div>'


def figure(content: bytes, kind: str, caption: str) -> str:
    source = f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
    return f'<figure><img src="{source}" alt="{escape(caption)}"><figcaption>{escape(caption)}</figcaption></figure>'


def grid(figures: Iterable[str]) -> str:
    return f'<div class="games">{"".join(figures)}</div>'


def document(title: str, parts: Iterable[str]) -> bytes:
    body = "\n".join(parts)
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{escape(title)}</title><style>{_STYLE}</style></head>
<body><main><h1>{escape(title)}</h1>
{body}
</main></body></html>
""".encode(errors="replace")
