"""Every page, by name. Its module is imported only when needed, because most of them load pandas or Matplotlib."""

from dataclasses import dataclass
from importlib import import_module

from PySide6.QtCore import QT_TRANSLATE_NOOP


@dataclass(frozen=True)
class Entry:
    place: str  # module:class, inside this package
    title: object = ""  # in the sidebar and the Go menu; empty for a page that another one leads to
    icon: str = ""
    group: object = ""  # a heading in the sidebar that starts at this page
    under: str = ""  # the page whose place in the sidebar is lit while this one shows


PAGES = {
    "data": Entry(
        "training.data_page:DataPage",
        QT_TRANSLATE_NOOP("pages", "Train a model"),
        "sheet",
        group=QT_TRANSLATE_NOOP("pages", "Build and check"),
    ),
    "trained": Entry("training.trained_page:TrainedPage", QT_TRANSLATE_NOOP("pages", "Results"), "results"),
    "results": Entry("training.saved_page:SavedPage", under="home"),
    "help": Entry("help_page:HelpPage", QT_TRANSLATE_NOOP("pages", "Guide"), "help"),
}

_classes: dict[str, type] = {}


def is_loaded(name: str) -> bool:
    return name in _classes


def load(name: str) -> type:
    module, page = PAGES[name].place.split(":")
    _classes[name] = getattr(import_module(f"{__package__}.{module}"), page)
    return _classes[name]
