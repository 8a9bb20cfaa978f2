"""A sheet, read as the options say."""

from argparse import Namespace

from desktop_app.errors import PolyclinicError
from desktop_app.sheets import KINDS, ReadOptions, Sheet, read_sheet

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


def open_sheet(args: Namespace, inputs: tuple[str, ...] = ()) -> Sheet:
    """A model's `inputs` decide which sheet of a workbook is meant."""
    separator = _SEPARATOR_NAMES.get(args.separator, args.separator)
    options = ReadOptions(args.sheet, args.header_row, separator, args.encoding, args.decimal, expected=inputs)
    sheet = read_sheet(args.file, options, args.progress)
    return sheet.with_kind(args.id, "id") if args.id and sheet.column(args.id).kind != "id" else sheet


def with_kinds(sheet: Sheet, args: Namespace) -> Sheet:
    for name, kind in [*((name, "nominal") for name in args.nominal), *args.kind]:
        if kind not in KINDS:
            raise PolyclinicError(f"“{kind}” is not a kind of column. The kinds are {', '.join(KINDS)}.")
        sheet = sheet.with_kind(name, kind)
    for name, answer in args.blank:
        sheet = sheet.with_blank_answer(name, answer)
    for name, *levels in args.order:
        sheet = sheet.with_kind(name, "ordinal", levels)
    for name in args.keep_doubtful:
        sheet = sheet.with_doubtful_kept(name)
    return sheet
