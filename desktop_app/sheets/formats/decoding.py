"""The encoding of a text file."""

import locale
import re

from charset_normalizer import from_bytes
from charset_normalizer.utils import any_specified_encoding

ENCODINGS = {
    "utf_8": "Unicode (UTF-8)",
    "utf_16": "Unicode (UTF-16)",
    "utf_16_le": "Unicode (UTF-16 without a byte order mark)",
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


def _sample(data: bytes) -> bytes:
    """A table's distinct words, from where it leaves plain ASCII. Its digits would drown them."""
    first = next((at for at in range(0, len(data), _BLOCK) if not data[at : at + _BLOCK].isascii()), None)
    if first is None or b"\0" in data[:100]:  # plain, or UTF-16
        return data[:100]
    pieces = re.split(rb"[ ,;<>\t\r\n]", data[first : first + 2 * _BLOCK])
    whole = pieces if len(data) <= first + 2 * _BLOCK else pieces[:-1]  # the last may end inside a character
    words = dict.fromkeys(whole)
    plain, other = [word for word in words if word.isalpha()], [word for word in words if not word.isascii()]
    return b" ".join(plain[:8] + other[:300])


def find_encoding(data: bytes) -> str:
    """A web page may declare its code page, which then takes the place of the workstation's own."""
    stated = (any_specified_encoding(data) or "", locale.getencoding(), "cp1252")
    local = next(name for name in stated if name.startswith("cp"))
    candidates = ["utf_8", "utf_16", local, "cp1251", "gb18030", "cp932"]
    matches = from_bytes(_sample(data), cp_isolation=candidates, threshold=10)
    # A table has too few words to rank by language, as `best()` does: that reads “µmol” as Chinese.
    chaos = {name: match.chaos for match in matches for name in match.could_be_from_charset}
    return min(candidates, key=lambda name: (name not in chaos, name != "utf_8", chaos.get(name, 0)))
