"""A file into a typed table and findings about it, and a table into a file."""

from desktop_app.sheets.cohort import Cohort, prepare_cohort
from desktop_app.sheets.column import KINDS, Column, Distribution, Kind
from desktop_app.sheets.findings import Finding, FindingCount
from desktop_app.sheets.formats.decoding import ENCODINGS
from desktop_app.sheets.formats.delimited import SEPARATORS
from desktop_app.sheets.formats.grid import ReadOptions
from desktop_app.sheets.formats.opening import SUFFIXES
from desktop_app.sheets.mapping import absent_inputs, suggest_mapping
from desktop_app.sheets.outcome import (
    Outcome,
    choose_outcome,
    read_outcome,
    read_typed_outcome,
    suggest_outcome,
    suggest_positive,
)
from desktop_app.sheets.patients import Concern, Patients, match_patients, read_form
from desktop_app.sheets.profile import InputProfile
from desktop_app.sheets.reading import read_sheet
from desktop_app.sheets.sheet import Sheet, patient_groups
from desktop_app.sheets.writing import table_bytes

__all__ = [
    "ENCODINGS",
    "KINDS",
    "SEPARATORS",
    "SUFFIXES",
    "Cohort",
    "Column",
    "Concern",
    "Distribution",
    "Finding",
    "FindingCount",
    "InputProfile",
    "Kind",
    "Outcome",
    "Patients",
    "ReadOptions",
    "Sheet",
    "absent_inputs",
    "choose_outcome",
    "match_patients",
    "patient_groups",
    "prepare_cohort",
    "read_form",
    "read_outcome",
    "read_sheet",
    "read_typed_outcome",
    "suggest_mapping",
    "suggest_outcome",
    "suggest_positive",
    "table_bytes",
]
