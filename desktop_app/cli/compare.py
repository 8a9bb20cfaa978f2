from argparse import Namespace

from desktop_app.charts.catalogue import comparison_charts
from desktop_app.cli.choices import training_choices
from desktop_app.cli.console import Answer
from desktop_app.cli.reading import open_sheet, with_kinds
from desktop_app.cli.results import save_charts
from desktop_app.clinic.comparison import compare
from desktop_app.reports.tables import comparison_table


def run(args: Namespace) -> Answer:
    sheet = with_kinds(open_sheet(args), args)
    choices = training_choices(sheet, args)
    comparison = compare(sheet, choices, args.progress)
    models = [
        {
            "name": entry.name,
            "baseline": entry.is_baseline,
            "metrics": entry.assessment.measures if entry.assessment else None,
            "differences": entry.differences,
            "seconds": entry.seconds,
            "note": entry.note,
        }
        for entry in comparison.entries
    ]
    outcome = choices.outcome.description
    return Answer(
        {"outcome": outcome, "rows": comparison.rows, "reference": comparison.reference, "models": models},
        [f"Outcome: {outcome}.", comparison_table(comparison), save_charts(comparison_charts(comparison), args)],
    )
