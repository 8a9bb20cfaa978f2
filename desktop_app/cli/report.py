from argparse import Namespace

from desktop_app.charts.catalogue import model_charts
from desktop_app.cli.console import Answer, Part
from desktop_app.cli.passphrases import open_model
from desktop_app.cli.results import assessment_data, assessment_parts, model_data, save_charts
from desktop_app.reports.model_report import model_report
from desktop_app.reports.model_tables import cohort_table, rules_table
from desktop_app.reports.saving import save_document


def run(args: Namespace) -> Answer:
    model, _ = open_model(args)
    if args.output:
        save_document(model_report(model), args.output, args.progress)
        parts: list[Part] = [f"Saved the report as {args.output}."]
    else:
        parts = [cohort_table(model), *assessment_parts(model, model.assessment), rules_table(model)]
    data = {**model_data(model), **assessment_data(model.assessment)}
    return Answer(data, [*parts, save_charts(model_charts(model), args)])
