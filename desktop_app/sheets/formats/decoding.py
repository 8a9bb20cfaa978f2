"""The encoding of a text file."""

import locale

from charset_normalizer import from_bytes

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
    """Whole lines from where the file first leaves plain ASCII, since all of a long one would take seconds to weigh."""
    first = next((at for at in range(0, len(data), _BLOCK) if not data[at : at + _BLOCK].isascii()), None)
    if first is None:
        return data[:100]
    start, end = data.rfind(b"\n", 0, first) + 1, data.find(b"\n", first + _BLOCK) + 1
    return data[start : end - end % 2] if end else data[start:]  # an even length suits UTF-16 too


def find_encoding(data: bytes) -> str:
    local = locale.getencoding()
    candidates = ["utf_8", "utf_16", local if local.startswith("cp") else "cp1252", "cp1251", "gb18030", "cp932"]
    matches = {match.encoding: match.chaos for match in from_bytes(_sample(data), cp_isolation=candidates, threshold=1)}
    # A table has too few words to rank by language, as `best()` does: that reads “µmol” as Chinese.
    return min(candidates, key=lambda name: (name not in matches, name != "utf_8", matches.get(name, 0)))
