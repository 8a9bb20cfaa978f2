"""The encoding of a text file."""

import locale
import re
from itertools import islice

from charset_normalizer import from_bytes

from desktop_app.errors import PolyclinicError

ENCODINGS = {
    "utf_8": "Unicode (UTF-8)",
    "utf_16": "Unicode (UTF-16)",
    "cp1252": "Western European",
    "cp1250": "Central European",
    "cp1251": "Cyrillic",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "cp1257": "Baltic",
    "gb18030": "Simplified Chinese",
    "cp950": "Traditional Chinese",
    "cp932": "Japanese",
    "cp949": "Korean",
    "mac_roman": "Western European (old Mac)",
}
_BLOCK = 1 << 16


def _telling_part(data: bytes) -> bytes:
    """The words that are not plain ASCII. A table's digits would drown them, and take long to weigh."""
    if b"\0" in data[:_BLOCK]:
        return data[:_BLOCK]
    starts = (start for start in range(0, len(data), _BLOCK) if not data[start : start + _BLOCK].isascii())
    words: dict[bytes, None] = {}
    for start in islice(starts, 8):
        cells = re.split(rb"[\r\n,;\t]", data[max(start - 500, 0) : start + _BLOCK + 500])
        whole = cells[bool(start) : -1 if start + _BLOCK + 500 < len(data) else None]
        words |= dict.fromkeys(cell for cell in whole if not cell.isascii())
    return b" ".join(words) or b" "


def find_encoding(data: bytes) -> str:
    local = locale.getencoding()
    candidates = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", local if local.startswith("cp") else "cp1252"]
    best = from_bytes(_telling_part(data), cp_isolation=[*candidates, "cp1251", "gb18030", "cp932"], threshold=1).best()
    if best is None:
        raise PolyclinicError("The file is not a spreadsheet, or its text is in an unusual encoding: choose that.")
    return best.encoding
