"""Leaving a message for a feature's agent."""

from collections.abc import Callable

from woodlot.model.features.record import Feature
from woodlot.model.text import printable
from woodlot.model.transitions import runs
from woodlot.store.feature_files import FeatureFiles


def queue_message(files: FeatureFiles, text: str) -> Callable[[Feature], Feature]:
    """Save a message's text, and return the change to the record that puts it in the outbox.

    The caller can so post the message in the same write as whatever it announces. An empty text posts nothing.
    """
    ids = (files.save_message(as_message_text(text)),) if text else ()
    return lambda feature: runs.post(feature, ids)


def as_message_text(text: str) -> str:
    """Return the text with plain line ends and no control codes, so that it is safe to paste."""
    # A control code in a paste could end the paste, and the rest would be taken for keystrokes.
    return printable(text.replace("\r\n", "\n"))
