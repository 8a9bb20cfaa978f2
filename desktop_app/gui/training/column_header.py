"""The head of each column on the data page: its name, kind and use, a small chart, and its count of gaps."""

from PySide6.QtCore import QRect, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QFont, QFontMetrics, QPainter
from PySide6.QtWidgets import QHeaderView

from desktop_app.gui.theme import theme
from desktop_app.sheets import KINDS, Column, Distribution

_PAD = 6
_CHART_HEIGHT = 26


def paint_bars(painter: QPainter, area: QRectF, distribution: Distribution, colour: str) -> None:
    """Numbers make a histogram whose bars touch; levels stand apart."""
    counts = distribution.counts
    if not any(counts):
        return
    step, tallest = min(area.width() / len(counts), 30), max(counts)
    gap = 1 if distribution.edges else min(4, step / 4)
    for place, count in enumerate(counts):
        height = max(area.height() * count / tallest, 1) if count else 0
        painter.fillRect(QRectF(area.left() + place * step, area.bottom() - height, step - gap, height), QColor(colour))


class ColumnHeader(QHeaderView):
    def __init__(self) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.columns: tuple[Column, ...] = ()
        self.distributions: tuple[Distribution, ...] = ()
        self.outcome: str | None = None
        self.unused: set[str] = set()
        self.current = -1
        self.setSectionsClickable(True)
        self.setDefaultSectionSize(self.narrowest)
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    @property
    def narrowest(self) -> int:
        return self.fontMetrics().averageCharWidth() * 17

    def sizeHint(self) -> QSize:
        return QSize(0, 3 * self.fontMetrics().height() + _CHART_HEIGHT + 3 * _PAD)

    def paintSection(self, painter: QPainter, rect: QRect, index: int) -> None:
        if index >= len(self.columns):
            return
        column, colours = self.columns[index], theme().colours
        is_outcome, unused = column.name == self.outcome, column.name in self.unused
        painter.fillRect(rect, QColor(colours.accent_soft if index == self.current else colours.raised))
        painter.fillRect(rect.adjusted(0, rect.height() - 1, 0, 0), QColor(colours.border))
        painter.fillRect(rect.adjusted(rect.width() - 1, 0, 0, 0), QColor(colours.border))
        line = QRect(rect.left() + _PAD, rect.top() + _PAD, rect.width() - 2 * _PAD, self.fontMetrics().height())

        def write(text: str, colour: str, *, strong: bool = False) -> None:
            font = self.font()
            font.setWeight(QFont.Weight.DemiBold if strong else QFont.Weight.Normal)
            font.setPointSizeF(font.pointSizeF() * (1 if strong else 0.9))
            painter.setFont(font)
            painter.setPen(QColor(colour))
            elided = QFontMetrics(font).elidedText(text, Qt.TextElideMode.ElideRight, line.width())
            painter.drawText(line, Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine, elided)
            line.translate(0, line.height())

        write(column.name, colours.muted if unused else colours.text, strong=True)
        if is_outcome:
            write(self.tr("The outcome"), colours.good)
        else:
            write(self.tr("Left out") if unused and column.kind != "id" else KINDS[column.kind], colours.muted)
        area = QRectF(line.left(), line.top() + 2, line.width(), _CHART_HEIGHT)
        colour = colours.good if is_outcome else colours.outline if unused else colours.accent
        paint_bars(painter, area, self.distributions[index], colour)
        line.translate(0, _CHART_HEIGHT + 4)
        if column.missing:
            write(self.tr("{0:,} missing").format(column.missing), colours.warning)
        else:
            write(self.tr("none missing"), colours.muted)
