"""Words that more than one document uses."""

from collections.abc import Sequence

NOT_A_DEVICE = "Polyclinic is decision support, not a certified medical device. It does not replace clinical judgement."


def clipped(text: str, most: int = 80) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


def listed(names: Sequence[str], most: int = 12) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(clipped(name, 50) for name in names[:most]) + rest
