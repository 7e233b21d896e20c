"""Leaving a message for a feature's agent."""

from collections.abc import Callable

from woodlot.model.features.record import Feature
from woodlot.model.text import printable
from woodlot.model.transitions import runs
from woodlot.store.feature_files import FeatureFiles


def queue_message(files: FeatureFiles, text: str) -> Callable[[Feature], Feature]:
    """Save a message, and return the change that posts it, to be made along with whatever it announces."""
    ids = (files.save_message(as_message_text(text)),) if text else ()
    return lambda feature: runs.post(feature, ids)


def as_message_text(text: str) -> str:
    # A control code in a paste could end the paste, and the rest would be taken for keystrokes.
    return printable(text.replace("\r\n", "\n"))
