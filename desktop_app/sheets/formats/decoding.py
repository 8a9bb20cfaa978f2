"""The encoding of a text file."""

import locale
import re

from charset_normalizer import CharsetMatch, from_bytes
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
_SIGNS = re.compile("[\x01-\x7f\xa0°±×²³µ·–—’“”«»½£€éà]+")
# What a wrong code page makes of words: scripts or case that change in the middle, and rare letters.
_GARBLED = re.compile(
    "[A-Za-z][Ѐ-ӿ]|[Ѐ-ӿ][A-Za-z]|[а-я][А-Я]"  # Cyrillic
    "|[a-z][一-鿿][a-z]|[ｦ-ﾟ][a-z]|(?<![ｦ-ﾟ])[ｦ-ﾟ](?![ｦ-ﾟ])"  # Chinese and Japanese
    "|[À-ÖØ-öø-ÿ]{3}|[ŠŒŽ][^A-Za-z]"  # Western
    "|[｡-･ƒ‚†‡ˆ‰‹›¶¬¤ЂЃЉЊЌЋЏђљњќћџЅ\ue000-\uf8ff]"
)


def _sample(data: bytes) -> bytes:
    """The distinct words that are not plain ASCII, from where those begin. A table's digits would drown them."""
    first = next((at for at in range(0, len(data), _BLOCK) if not data[at : at + _BLOCK].isascii()), None)
    if first is None or b"\0" in data[:100]:  # plain, or UTF-16
        return data[:100]
    pieces = re.split(rb"[ ,;<>\t\r\n]", data[first : first + 2 * _BLOCK])
    whole = pieces if len(data) <= first + 2 * _BLOCK else pieces[:-1]  # the last may end inside a character
    words = [word for word in dict.fromkeys(whole) if not word.isascii()]
    return b" ".join(words[:300] * 8)


def find_encoding(data: bytes) -> str:
    """A web page may declare its code page, which then takes the place of the workstation's own."""
    stated = (any_specified_encoding(data) or "", locale.getencoding(), "cp1252")
    local = next(name for name in stated if name.startswith("cp"))
    candidates = ["utf_8", "utf_16", local, "cp1251", "gb18030", "cp932"]

    def doubts(match: CharsetMatch) -> tuple[bool, bool, int]:
        only_signs = local in match.could_be_from_charset and _SIGNS.fullmatch(str(match))
        return not match.encoding.startswith("utf"), not only_signs, len(_GARBLED.findall(str(match)))

    best = min(from_bytes(_sample(data), cp_isolation=candidates, threshold=10), key=doubts, default=None)
    return next((name for name in candidates if best and name in best.could_be_from_charset), "utf_8")
