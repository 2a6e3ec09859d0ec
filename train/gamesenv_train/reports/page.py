"""Builds a report's page: one HTML file with embedded pictures and no script. Plain text is always escaped."""

import re
from collections.abc import Iterable, Mapping, Sequence
from html import escape

from gamesenv.core.drawing.display import data_url
from gamesenv_train.reports import tables
from gamesenv_train.reports.answers import Answer
from gamesenv_train.reports.charts import Panel
from gamesenv_train.reports.measures import Measure, describe

_STYLE = """
body { margin: 0; background: #f6f3ec; color: #27303a; font: 16px/1.5 system-ui, sans-serif; }
main { max-width: 1180px; margin: 0 auto; padding: 24px 12px 48px; overflow-wrap: anywhere; }
h1 { margin: 0 0 12px; font-size: 26px; } h2 { margin: 32px 0 4px; font-size: 20px; }
h3 { margin: 0 0 4px; font-size: 16px; } h3 small, th small { color: #565e67; font-weight: 400; white-space: nowrap; }
p { max-width: 52em; margin: 0 0 12px; color: #565e67; } code { white-space: nowrap; }
figure, .table, .answer { margin: 0 0 16px; padding: 12px; background: #fff; border: 1px solid #e2ddd0; }
figure, .table, .answer { border-radius: 12px; }
.answer { border-left: 6px solid #2563b8; } .answer h2 { margin: 0 0 8px; } .answer p { margin: 0; }
.answer dd p { margin: 0 0 4px; color: inherit; }
dl { display: grid; grid-template-columns: 12em minmax(0, 52em); gap: 4px 16px; margin: 0 0 12px; }
dt { font-weight: 600; } dd { margin: 0; } .answer dl { grid-template-columns: 7em minmax(0, 52em); margin: 0; }
.table { overflow-x: auto; } img { display: block; width: 100%; max-width: 480px; margin: auto; border-radius: 6px; }
figcaption { margin-top: 6px; color: #565e67; font-size: 14px; }
table { width: 100%; border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums; }
th, td { padding: 6px 8px; text-align: right; vertical-align: top; overflow-wrap: normal; }
th { vertical-align: bottom; } td { border-top: 1px solid #e2ddd0; }
th small, td small { display: block; color: #565e67; font-size: 12px; white-space: nowrap; }
th:nth-child(-n+3), td:nth-child(-n+3) { text-align: left; }
td:nth-child(-n+2) { min-width: 7em; overflow-wrap: anywhere; } td:first-child { font-weight: 600; }
td:nth-child(2) { font-size: 13px; white-space: pre-line; }
.grid { display: grid; gap: 0 16px; grid-template-columns: repeat(auto-fill, minmax(min(360px, 100%), 1fr)); }
.legend { display: flex; flex-wrap: wrap; gap: 0 16px; margin: 0; padding: 0; font-size: 14px; list-style: none; }
@media (max-width: 900px) {
  dl, .answer dl { display: block; } dd { margin-bottom: 8px; }
  thead, td.empty { display: none; } table, tbody, tr { display: block; }
  tr + tr { margin-top: 8px; padding-top: 8px; border-top: 1px solid #e2ddd0; }
  td { display: flex; gap: 12px; justify-content: space-between; padding: 2px 0; border: 0; }
  td::before { content: attr(data-name); color: #565e67; text-align: left; }
  td:nth-child(-n+2)::before { content: none; }
}
"""


def remark(text: str) -> str:
    """Return `text` as an HTML paragraph, in which a flag such as `--elo` is never split between two lines."""
    marked = re.sub(r"(?<= )--[a-z]+", r"<code>\g<0></code>", escape(text))
    return f"<p>{marked}</p>"


def heading(title: str, text: str = "") -> str:
    """Return an HTML section heading, followed by `text` as a paragraph if there is any."""
    return f"<h2>{escape(title)}</h2>{remark(text) if text else ''}"


def answer(found: Answer) -> str:
    """Return the box that opens a report: which run of a game is better, and the reasons."""
    parts = (f"<dt>{name}</dt><dd>{''.join(map(remark, sentences))}</dd>" for name, sentences in found.parts().items())
    headline = f"{remark(found.game)}<h2>{escape(found.headline)}</h2>"
    return f'<section class="answer">{headline}<dl>{"".join(parts)}</dl></section>'


def definitions(meanings: Mapping[str, str]) -> str:
    """Return an HTML list of terms, each with its meaning."""
    return f"<dl>{''.join(f'<dt>{escape(term)}</dt><dd>{escape(text)}</dd>' for term, text in meanings.items())}</dl>"


def table(rows: Sequence[tables.Row]) -> str:
    """Return one game's final table, with each interval below its figure. On a narrow screen a row is a list."""
    header, cells = tables.for_people(rows)
    directions = {measure.title: measure.direction for measure in map(describe, tables.main_measures(rows))}

    def cell(name: str, text: str) -> str:
        content = escape(text)
        if name in directions and " " in content:
            value, _, interval = content.partition(" ")
            content = f"<span>{value} <small>{interval}</small></span>"
        label = f"{name} ({directions[name]})" if directions.get(name) else name
        return f'<td data-name="{escape(label)}" class="{"empty" if text == "-" else ""}">{content}</td>'

    head = "".join(f"<th>{escape(name)} <small>{directions.get(name, '')}</small></th>" for name in header)
    body = "".join(f"<tr>{''.join(map(cell, header, row))}</tr>" for row in cells)
    return f'<div class="table" tabindex="0"><table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>'


def chart(panel: Panel, measure: Measure) -> str:
    """Return an HTML figure with a chart, its title, its legend and the meaning of its measure."""
    items = (
        f'<li><span style="color: {colour}">{sign}</span> {escape(label)}</li>' for colour, sign, label in panel.legend
    )
    return (
        f"<figure><h3>{escape(measure.title)} <small>{measure.direction}</small></h3>"
        f'<img src="{data_url(panel.svg, "svg+xml")}" alt="{escape(measure.title)} over training">'
        f'<ul class="legend">{"".join(items)}</ul><figcaption>{escape(measure.meaning)}</figcaption></figure>'
    )


def figure(content: bytes, kind: str, description: str, caption: str) -> str:
    """Return an HTML figure that embeds an image.

    Args:
        content: The content of the image file.
        kind: The image's MIME subtype, such as "gif" or "svg+xml".
        description: The image's alternative text.
        caption: The text below the image.
    """
    image = f'<img src="{data_url(content, kind)}" alt="{escape(description)}">'
    return f"<figure>{image}<figcaption>{escape(caption)}</figcaption></figure>"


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
