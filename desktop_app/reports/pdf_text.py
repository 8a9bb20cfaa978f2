"""Plain text as ReportLab paragraphs, each character in a bundled font that has it."""

from dataclasses import dataclass
from functools import cache
from itertools import groupby
from pathlib import Path
from xml.sax.saxutils import escape

from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.platypus import Paragraph

from desktop_app.charts.fonts import font_files
from desktop_app.charts.lettering import one_line
from desktop_app.charts.theme import LIGHT


@dataclass(frozen=True)
class Type:
    size: float  # in points, like the room around it
    colour: str = LIGHT.text
    bold: bool = False
    before: float = 0
    after: float = 0

    @property
    def font_name(self) -> str:
        return _font_name(" ", self.bold)

    def paragraph(self, text: str, **style: object) -> Paragraph:
        runs = groupby(one_line(text), lambda character: _font_name(character, self.bold))
        markup = "".join(f'<font name="{name}">{escape("".join(run))}</font>' for name, run in runs)
        fonts = {"fontName": self.font_name, "bulletFontName": self.font_name, "fontSize": self.size}
        room = {"leading": 1.4 * self.size, "spaceBefore": self.before, "spaceAfter": self.after}
        return Paragraph(markup, ParagraphStyle("", textColor=self.colour, **fonts, **room, **style))

    def width(self, text: str) -> float:
        return sum(pdfmetrics.stringWidth(character, _font_name(character, self.bold), self.size) for character in text)


@cache
def _font_name(character: str, bold: bool) -> str:
    """The large East Asian font is read only if some text needs it."""
    files = font_files(bold=bold)
    having = (file for file in files if ord(character) in _font(file).face.charToGlyph)
    return _font(next(having, files[0])).fontName


@cache
def _font(file: Path) -> TTFont:
    font = TTFont(file.stem, file)
    pdfmetrics.registerFont(font)
    return font
