"""The findings for a change to something that the check runs or is configured by."""

import re

from woodlot.model.evidence.change import Change
from woodlot.model.evidence.check_settings import WHOLE_FILE
from woodlot.model.evidence.result import Finding, Kind, Part
from woodlot.model.review.patch import FileDiff
from woodlot.model.text import listed, shortened

_SHOWN_LINES = 4


def check_changes(change: Change) -> Part:
    """Return a finding for each file that the check runs or is configured by, and that the change edits."""
    findings = []
    for path, settings in change.check_files.items():
        names = [name for name in settings if name != WHOLE_FILE]
        is_script = change.is_check_script(path)
        relation = "which the check runs" if is_script else "which configures the check"
        if path not in change.new:
            text = f"It deletes {path}, {relation}."
        elif path not in change.old:
            text = f"It adds {path}, {relation}."
        elif names:
            text = f"It edits {listed(names)} in {path}, {relation}."
        else:
            text = f"It edits {path}, {relation}."

        words = [re.split("[. ]", name)[-1] for name in names]
        details = _short_diff(change.diffs.get(path))
        findings.append(
            Finding(Kind.CHECK_CHANGED, text + details, path, change.first_changed_line(path, words))
        )
    return Part(findings)


def _short_diff(diff: FileDiff | None) -> str:
    """Return a file's changed lines, each after a line break, if there are only a few."""
    lines = [line for hunk in diff.hunks for line in hunk.lines if line.kind in "+-"] if diff else []
    if len(lines) > _SHOWN_LINES:
        return ""
    return "".join(f"\n{line.kind} {shortened(line.text.strip(), 160)}" for line in lines)
