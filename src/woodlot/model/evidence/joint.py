"""Showing the evidence of a feature's repositories as one."""

from collections.abc import Sequence
from typing import Literal

from msgspec.structs import asdict, replace

from woodlot.model.evidence.result import Counts, Evidence, Finding, NotMeasured
from woodlot.model.features.record import Feature


def joint_evidence(base: str, tree: str, parts: Sequence[tuple[Feature, Evidence]]) -> Evidence:
    """Put the evidence of several members together. Paths get their prefix, and sentences their repository's name."""
    findings = []
    summary = []
    not_measured = []
    gaps = []
    lines_not_run: dict[str, list[int]] = {}
    for member, evidence in parts:
        name = member.member.name
        findings += [_labelled_finding(member, finding) for finding in evidence.findings]
        if evidence.summary:
            summary.append(f"{name}: {' '.join(evidence.summary)}")
        not_measured += [NotMeasured(gap.kind, member.labelled(gap.reason)) for gap in evidence.not_measured]
        gaps += [f"{name}: {gap}" for gap in evidence.gaps]
        lines_not_run |= {member.path_prefix + path: lines for path, lines in evidence.lines_not_run.items()}

    all_evidence = [evidence for _, evidence in parts]
    return Evidence(
        base=base,
        tree=tree,
        state=_joint_state(all_evidence),
        deep=any(evidence.deep for evidence in all_evidence),
        step=next((member.labelled(evidence.step) for member, evidence in parts if evidence.step), ""),
        findings=findings,
        summary=summary,
        not_measured=not_measured,
        counts=_total_counts([evidence.counts for evidence in all_evidence]),
        lines_not_run=lines_not_run,
        gaps=gaps,
    )


def _labelled_finding(member: Feature, finding: Finding) -> Finding:
    path = member.path_prefix + finding.path if finding.path else None
    return replace(finding, text=f"{member.member.name}: {finding.text}", path=path)


def _joint_state(all_evidence: list[Evidence]) -> Literal["measuring", "done", "off"]:
    states = {evidence.state for evidence in all_evidence}
    if "measuring" in states:
        return "measuring"
    return "done" if "done" in states else "off"


def _total_counts(all_counts: list[Counts]) -> Counts:
    """Add up each number over the repositories that measured it."""
    totals: dict[str, int] = {}
    for counts in all_counts:
        for name, number in asdict(counts).items():
            if number is not None:
                totals[name] = totals.get(name, 0) + number
    return Counts(**totals)
