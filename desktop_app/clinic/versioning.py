"""Making a changed model the next version."""

from dataclasses import replace

from desktop_app.clinic.labelled import Usable
from desktop_app.clinic.model import Model
from desktop_app.clinic.provenance import Action, Version, now


def next_version(changed: Model, action: Action, note: str, learned: Usable, *, measured: bool = True) -> Model:
    """Record what it learned from, and find its cut-off again by the same rule."""
    rows, fingerprint = learned.block
    patients = len(set(learned.groups))
    version = Version(changed.version + 1, now(), action, note, rows, patients, measured, fingerprint)
    return replace(changed, versions=(*changed.versions, version)).with_cutoff(changed.cutoff_rule)
