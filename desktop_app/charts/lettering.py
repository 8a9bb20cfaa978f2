"""Text in a chart: literal, in the bundled fonts, and measured so that it can be made to fit."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from desktop_app.charts.fonts import advance, families

POINTS_PER_PIXEL = 0.75


@dataclass(frozen=True)
class Lettering:
    size: float  # in screen pixels
    bold: bool = False

    @property
    def line_height(self) -> float:
        return 1.4 * self.size

    @property
    def properties(self) -> dict[str, Any]:
        """For a Matplotlib text. A header's dollar signs are not mathematics."""
        size = self.size * POINTS_PER_PIXEL
        return {"fontfamily": families(self.bold), "fontsize": size, "parse_math": False, "usetex": False}

    def width(self, text: str) -> float:
        return self.size * sum(advance(character, self.bold) for character in one_line(text))

    def shorten(self, text: str, width: float) -> str:
        """Too long a text loses its middle: names that start alike mostly differ at the end."""
        text = one_line(text)
        if self.width(text) <= width:
            return text
        room = width - self.width("…")
        head = text[: self._fitting(text, 0.6 * room)]
        tail = self._fitting(text[::-1], room - self.width(head))
        return f"{head.rstrip()}…{text[len(text) - tail :].lstrip()}"

    def wrap(self, text: str, width: float, most: int) -> list[str]:
        """At most `most` lines, broken at spaces where the text has them."""
        lines: list[str] = []
        rest = one_line(text)
        while len(lines) < most - 1 and self.width(rest) > width:
            end = max(1, self._fitting(rest, width))
            space = rest.rfind(" ", 1, end + 1)
            end = space if space > 0 else end
            lines.append(rest[:end])
            rest = rest[end:].lstrip()
        return [*lines, self.shorten(rest, width)]

    def _fitting(self, text: str, width: float) -> int:
        """How many leading characters fit."""
        ends = accumulate(advance(character, self.bold) for character in text)
        return bisect_right(list(ends), width / self.size)


TITLE, BODY, STRONG, SMALL = Lettering(15, bold=True), Lettering(12), Lettering(12, bold=True), Lettering(11)


def flow(widths: Sequence[float], room: float) -> list[tuple[int, float]]:
    """The line of each of several things set like words, and how far along that line it starts."""
    places, line, offset = [], 0, 0.0
    for width in widths:
        if offset and offset + width > room:
            line, offset = line + 1, 0.0
        places.append((line, offset))
        offset += width
    return places


def one_line(text: str) -> str:
    return re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", text)
