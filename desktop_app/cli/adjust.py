from argparse import Namespace

from desktop_app.cli.choices import adjusted, cutoff_rule
from desktop_app.cli.console import Answer
from desktop_app.cli.passphrases import open_model
from desktop_app.cli.results import assessment_data, assessment_parts, model_data, save_changed


def run(args: Namespace) -> Answer:
    saved, secret = open_model(args)
    model = adjusted(saved, args.prevalence, cutoff_rule(args))
    return Answer(
        {**model_data(model), **assessment_data(model.assessment)},
        [*assessment_parts(model, model.assessment), save_changed(model, args, secret)],
    )
