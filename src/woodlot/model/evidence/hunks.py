"""Choosing the hunks to undo one at a time, and judging whether a test noticed."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from woodlot.model.evidence.change import Change
from woodlot.model.evidence.result import Finding, Kind, NotMeasured, Part, unmeasured
from woodlot.model.evidence.runs import Run
from woodlot.model.evidence.source_text import code_of, is_code, language_of, split_rust, starts_function
from woodlot.model.review.patch import revert_hunk
from woodlot.model.text import counted

MOST_RUNS = 10


class UndoneHunk(NamedTuple):
    """A file with one hunk of the change undone."""

    path: str
    line: int  # where the hunk is in the changed file
    size: int  # how many lines it adds and removes
    text: str | None  # None: the file as the base has it


def hunks_to_undo(change: Change, lines_not_run: Mapping[str, list[int]]) -> list[UndoneHunk]:
    """Return each hunk that changes what the source does, the largest first. One that never ran needs no run."""
    hunks = []
    for path in change.source_files:
        diff = change.diffs.get(path)
        if diff is None or path not in change.new:
            continue
        if diff.change.status == "added":
            hunks.append(UndoneHunk(path, 1, diff.change.added, None))
            continue

        old_text = change.old.exact_text(diff.change.paths[-1])
        new_text = change.new.exact_text(path)
        new_code = _source_code(path, new_text)
        for hunk in diff.hunks:
            text = revert_hunk(hunk, old_text, new_text)
            code = [line for line in hunk.lines if line.kind == "+" and is_code(path, line.text)]
            statements = {
                line.new for line in code if not starts_function(line.text) and line.text.strip() != "}"
            }
            never_ran = statements and statements <= set(lines_not_run.get(path, ()))
            if not never_ran and _source_code(path, text) != new_code:
                first_line = code[0].new if code else max(1, hunk.new.start - 1)
                hunks.append(UndoneHunk(path, first_line, len(hunk.lines), text))
    return sorted(hunks, key=lambda hunk: -hunk.size)


def _source_code(path: str, text: str) -> str:
    if language_of(path) == "rust":
        text, _ = split_rust(text)
    return code_of(path, text)


def judge_hunks(hunks: Sequence[UndoneHunk], runs: Sequence[Run]) -> Part:
    """Return a finding for each hunk without which the check still passes. `runs` are those of the first hunks."""
    if not hunks:
        return Part(summary=["No hunk was undone, since no test runs any."], counts={"hunks_undone": 0})

    findings = []
    for hunk, run in zip(hunks, runs, strict=False):
        if run.passed:
            text = f"Undoing the change at line {hunk.line} of {hunk.path} fails no test."
            findings.append(Finding(Kind.CHANGE_NOT_TESTED, text, hunk.path, hunk.line))

    noticed = sum(run.passed is False for run in runs)
    judged = noticed + len(findings)
    summary = [f"The check needs {noticed} of the {counted(judged, 'hunk')} tried."] if judged else []
    gaps: list[NotMeasured] = []
    if len(runs) < len(hunks):
        reason = f"the budget of {MOST_RUNS} runs left out the smallest {len(hunks) - len(runs)}"
        gaps += unmeasured(reason, Kind.CHANGE_NOT_TESTED).not_measured
    if judged < len(runs):
        gaps += unmeasured(
            f"{len(runs) - judged} of the runs did not end", Kind.CHANGE_NOT_TESTED
        ).not_measured
    return Part(findings, summary, gaps, {"hunks_undone": judged})
