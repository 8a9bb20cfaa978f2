"""Numbers, dates and inputs as the workstation's locale writes them."""

from datetime import datetime
from typing import TYPE_CHECKING

from PySide6.QtCore import QCoreApplication, QDate, QLocale

if TYPE_CHECKING:
    from desktop_app.sheets import InputProfile

translate = QCoreApplication.translate


def decimal_mark() -> str:
    return "," if QLocale().decimalPoint() == "," else "."


def local(number: str) -> str:
    """Of a number that was written with a point and without thousands marks."""
    return number.replace(".", decimal_mark())


def day(moment: datetime) -> str:
    return QLocale().toString(QDate(moment.year, moment.month, moment.day), "d MMM yyyy")


def day_and_time(moment: datetime) -> str:
    return f"{day(moment)} {moment:%H:%M}"


def caption(profile: "InputProfile") -> str:
    return f"{profile.name} ({profile.unit})" if profile.unit not in profile.name else profile.name


def usual_range(profile: "InputProfile") -> str:
    if profile.usual is None:
        return ""
    return translate("wording", "usually {0} to {1}").format(*(local(f"{end:.12g}") for end in profile.usual))
