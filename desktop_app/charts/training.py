"""Training as it goes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from desktop_app.charts.chart import Chart
from desktop_app.charts.guides import Scale, dot_style, series_style
from desktop_app.progress import Step

if TYPE_CHECKING:
    from desktop_app.charts.canvas import Canvas


def training_chart(steps: Sequence[Step]) -> Chart:
    """The losses among the steps so far."""
    losses = [step.loss for step in steps if step.loss is not None]

    def paint(canvas: Canvas) -> None:
        if not losses:
            canvas.message("The model's error appears here as it learns.")
            return
        error = Scale.around("Error (log loss)", losses, margin=0.1)
        axes = canvas.plot(Scale.counts("Step", max(len(losses), 10)), error)
        axes.plot(range(1, len(losses) + 1), losses, **series_style(canvas.theme, 0, marked=len(losses) < 40))
        axes.plot(len(losses), losses[-1], **dot_style(canvas.theme.alert, size=7))

    caption = "Lower is better. With more than two classes, the error may start afresh for each."
    return Chart("training", "method", "The model's error as it learns", caption, paint, (640, 320))
