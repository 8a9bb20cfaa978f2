"""Numbers as the plain sentences write them."""


def percent(share: float) -> str:
    """Whole percents, with decimals only near the ends, where they matter."""
    nearest_end = min(share, 1 - share)
    decimals = 0 if nearest_end >= 0.095 or nearest_end <= 0 else 1 if nearest_end >= 0.005 else 2
    return f"{100 * share:.{decimals}f}".removesuffix(".0") + "%"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
