"""The course's figures, drawn with plotly and circuitsvis. Each function shows its figure.

All have a white ground, so they read in light and dark themes, and colour-blind-safe colours.
Under a grader nobody is looking, and they draw nothing.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from itertools import cycle
from typing import Any

import numpy as np
import plotly.graph_objects as go
import torch
from IPython.display import HTML, display
from plotly.subplots import make_subplots

from circuithunt.edition import being_graded

COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#000000", "#999999")
Labels = Sequence[Any] | None


def _array(values: Any) -> np.ndarray:
    if isinstance(values, torch.Tensor):
        return values.detach().cpu().double().numpy()
    return np.array([v.tolist() if isinstance(v, torch.Tensor) else v for v in values])


def _shown(draw: Callable[..., go.Figure]) -> Callable[..., None]:
    @wraps(draw)
    def show(*args: Any, title: str, xlabel: str, ylabel: str, **kwargs: Any) -> None:
        if being_graded():
            return
        figure = draw(*args, **kwargs)
        figure.update_layout(
            title={"text": title, "font": {"size": 15}},
            template="plotly_white",
            colorway=COLOURS,
            height=figure.layout.height or 380,
            margin={"t": 75, "b": 55, "l": 70, "r": 30},
        )
        figure.update_xaxes(title_text=xlabel)
        figure.layout.yaxis.title.text = ylabel
        figure.show()

    return show


@_shown
def heatmap(values: Any, *, x: Labels = None, y: Labels = None, unit: str = "") -> go.Figure:
    """A matrix, or a dict of matrices side by side on one scale. Signed values centre on zero."""
    named = values if isinstance(values, Mapping) else {"": values}
    panels = {name: _array(panel) for name, panel in named.items()}
    figure = make_subplots(cols=len(panels), subplot_titles=list(panels), shared_yaxes=True)
    for column, panel in enumerate(panels.values(), start=1):
        rows, columns = panel.shape
        trace = go.Heatmap(
            z=panel,
            x=[str(label) for label in (range(columns) if x is None else x)],
            y=[str(label) for label in (range(rows) if y is None else y)],
            coloraxis="coloraxis",
        )
        figure.add_trace(trace, row=1, col=column)
    signed = any((panel < 0).any() for panel in panels.values())
    top = max(float(np.nan_to_num(panel).max()) for panel in panels.values()) or 1
    plain = {"colorscale": "Blues", "cmin": 0, "cmax": top}  # plotly ignores a `cmin` on its own
    scale = {"colorscale": "RdBu", "cmid": 0} if signed else plain
    figure.update_layout(coloraxis={**scale, "colorbar": {"title": {"text": unit}}})
    figure.update_layout(height=min(520, max(280, 180 + 15 * rows)))
    figure.update_annotations(font_size=13).update_xaxes(type="category")
    return figure.update_yaxes(type="category", autorange="reversed")


@_shown
def bars(series: Mapping[str, Any], *, x: Sequence[Any]) -> go.Figure:
    """One group of bars for each label in `x`, one colour for each series."""
    labels = [str(label) for label in x]
    traces = [go.Bar(name=name, x=labels, y=_array(values)) for name, values in series.items()]
    return go.Figure(traces).update_xaxes(type="category")


@_shown
def lines(series: Mapping[str, Any], *, x: Any = None, log_x: bool = False) -> go.Figure:
    """One line for each series."""
    along = None if x is None else _array(x)
    traces = [
        go.Scatter(
            name=name,
            x=along,
            y=_array(values),
            mode="lines+markers" if len(values) <= 30 else "lines",
            marker_size=5,
            line_dash=dash,  # so that a line which lies on another leaves it visible
        )
        for (name, values), dash in zip(series.items(), cycle(("solid", "dash", "dot")))
    ]
    return go.Figure(traces).update_xaxes(type="log" if log_x else "-")


@_shown
def scatter(series: Mapping[str, tuple[Any, Any]], *, text: Labels = None) -> go.Figure:
    """One cloud of (x, y) points for each series. `text` names the points when you hover."""
    traces = [
        go.Scatter(name=name, x=_array(x), y=_array(y), mode="markers", opacity=0.7, text=text)
        for name, (x, y) in series.items()
    ]
    return go.Figure(traces)


@_shown
def histograms(series: Mapping[str, Any]) -> go.Figure:
    """The distribution of each series over the same bins. Each sums to 1."""
    arrays = {name: _array(values).ravel() for name, values in series.items()}
    edges = np.histogram_bin_edges(np.concatenate(list(arrays.values())), bins=50)
    centres = (edges[1:] + edges[:-1]) / 2
    traces = [
        go.Bar(name=name, x=centres, y=np.histogram(values, edges)[0] / len(values), opacity=0.7)
        for name, values in arrays.items()
    ]
    return go.Figure(traces).update_layout(barmode="overlay", bargap=0)


def attention(pattern: torch.Tensor, tokens: Sequence[str], *, layer: int) -> None:
    """circuitsvis's interactive view of one layer's `[head, dest, source]` attention, offline."""
    if being_graded():
        return
    from circuitsvis.attention import attention_heads

    names = [f"H{layer}.{head}" for head in range(len(pattern))]
    view = attention_heads(pattern.detach(), list(tokens), attention_head_names=names)
    # `local_src` has the script inline; showing `view` itself would first ask the network.
    display(HTML(f'<div style="background:#fff;color:#000;padding:8px">{view.local_src}</div>'))
