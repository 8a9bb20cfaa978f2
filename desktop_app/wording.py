"""Numbers as the plain sentences write them."""


def percent(share: float) -> str:
    """Whole percents, with a decimal near the ends, where it matters. Never rounded to a certainty."""
    nearest_end = min(share, 1 - share)
    if 0 < nearest_end < 0.001:
        return "<0.1%" if share < 0.5 else ">99.9%"
    return f"{100 * share:.{int(nearest_end < 0.095)}f}".removesuffix(".0") + "%"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
