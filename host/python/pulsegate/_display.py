"""The HTML with which results draw themselves in Jupyter. All text is escaped here."""

import html
from collections.abc import Iterable

import numpy as np


def _cell(value: object) -> str:
    return html.escape(f"{value:.6g}" if isinstance(value, float | np.floating) else str(value))


def table(caption: str, headings: Iterable[str], rows: Iterable[Iterable[object]]) -> str:
    head = "".join(f"<th>{_cell(heading)}</th>" for heading in headings)
    body = "".join(
        "<tr>" + "".join(f"<td>{_cell(value)}</td>" for value in row) + "</tr>" for row in rows
    )
    return (
        f"<p>{_cell(caption)}</p><table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
    )


def bars(caption: str, counts: Iterable[tuple[str, float]]) -> str:
    """One horizontal bar for each name."""
    counts = list(counts)
    most = max([count for _, count in counts] + [1])
    rows = "".join(
        f'<tr><td>{_cell(name)}</td><td>{_cell(count)}</td><td style="width: 20em">'
        f'<div style="background: #285aa0; height: 1em; width: {100 * count / most:.1f}%"></div>'
        "</td></tr>"
        for name, count in counts
    )
    return f"<p>{_cell(caption)}</p><table>{rows}</table>"


def folded(summary: str, text: str) -> str:
    return f"<details><summary>{_cell(summary)}</summary><pre>{_cell(text)}</pre></details>"


def page(title: str, source: str) -> str:
    """A frame keeps the page's styles out of the notebook."""
    style = "width: 100%; height: 50rem; border: 0; resize: vertical"
    return f'<iframe title="{_cell(title)}" style="{style}" srcdoc="{_cell(source)}"></iframe>'
