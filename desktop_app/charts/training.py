"""Training as it goes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from desktop_app.charts.chart import Chart
from desktop_app.charts.guides import Scale, dot_style, series_style
from desktop_app.progress import Step

if TYPE_CHECKING:
    from desktop_app.charts.canvas import Canvas


def training_chart(steps: Sequence[Step]) -> Chart:
    """The loss of the steps so far. Each stage fits a model of its own, and so has a line of its own."""
    stages: list[list[tuple[float, float]]] = [[]]
    current = ""
    for step in steps:
        if step.stage and step.stage != current:
            current = step.stage
            stages.append([])
        if step.loss is not None:
            stages[-1].append((step.fraction, step.loss))
    lines = [np.array(points) for points in stages if points]

    def paint(canvas: Canvas) -> None:
        if not lines:
            canvas.message("The model's error appears here as it learns.")
            return
        error = Scale.around("Error (log loss)", *(line[:, 1] for line in lines), margin=0.1)
        axes = canvas.plot(Scale.shares("Share of the training done"), error)
        for line in lines:
            axes.plot(*line.T, **series_style(canvas.theme, 0), marker="o", markersize=2.5)
        axes.plot(*lines[-1][-1], **dot_style(canvas.theme.alert, size=7), clip_on=False)

    caption = "Lower is better. The model is built several times, to test it on patients that it has not seen."
    return Chart("training", "method", "The model's error as it learns", caption, paint, (640, 320))
