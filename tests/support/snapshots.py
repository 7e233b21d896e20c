"""Text that is compared with a file, so that a change of wording shows in a diff."""

import difflib
import os
import re

from support.world import CHECKOUT

# What differs from run to run, and the word that stands for it.
_PLACEHOLDERS = {
    r"\d{4}-\d\d-\d\dT[\d:]{8}Z": "TIME",
    r"(?<=-)[0-9a-f]{8}\b": "ID",
    r"\b[0-9a-f]{40}\b|\b[0-9a-f]{10}\b": "HASH",
    r"(?<=server )\d+|(?<=webui )\d+": "PORT",
    r"\b\d+[sm]\b": "AGE",
    r"(?m)^Waiting .*\n": "",  # said only when something is slow
}


def matches_snapshot(name, text, world):
    """Fail if `text` differs from the snapshot of that name. WOODLOT_TEST_ACCEPT=1 writes the snapshot instead."""
    text = text.replace(str(world.root), "ROOT")
    for pattern, word in _PLACEHOLDERS.items():
        text = re.sub(pattern, word, text)
    # A column's width depends on the values in it, so runs of spaces are shortened.
    text = "".join(re.sub(r"(?<=\S)  +", "  ", line).rstrip() + "\n" for line in text.splitlines())
    file = CHECKOUT / "tests" / "end_to_end" / "snapshots" / f"{name}.txt"
    if os.environ.get("WOODLOT_TEST_ACCEPT"):
        file.write_text(text)
    changes = "".join(difflib.unified_diff(file.read_text().splitlines(True), text.splitlines(True)))
    assert not changes, f"{changes}\nIf that is meant, run it with WOODLOT_TEST_ACCEPT=1."
