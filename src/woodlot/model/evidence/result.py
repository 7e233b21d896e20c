"""The evidence about a change: its findings, its counts, and what could not be measured."""

from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from typing import Literal, NamedTuple

from msgspec import field

from woodlot.model.features.record import Record
from woodlot.model.results import Result
from woodlot.model.review.comments import Place
from woodlot.model.text import counted, first_line, printable


class Kind(StrEnum):
    """What a finding is about."""

    TESTS_NO_LONGER_RUN = "tests-no-longer-run"
    OLD_TESTS_FAIL = "old-tests-fail"
    TESTS_PASS_WITHOUT_CHANGE = "tests-pass-without-change"
    LINES_NOT_RUN = "lines-not-run"
    CHECK_CHANGED = "check-changed"
    DEPENDENCIES = "dependencies"
    CHANGE_NOT_TESTED = "change-not-tested"


_QUESTIONS = {
    Kind.TESTS_NO_LONGER_RUN: "which tests ran",
    Kind.OLD_TESTS_FAIL: "the old tests on the new code",
    Kind.TESTS_PASS_WITHOUT_CHANGE: "the new tests on the old code",
    Kind.LINES_NOT_RUN: "which lines ran",
    Kind.CHECK_CHANGED: "changes to the check",
    Kind.DEPENDENCIES: "dependencies",
    Kind.CHANGE_NOT_TESTED: "undoing each hunk",
}
KINDS_THAT_NEED_RUNS = (
    Kind.TESTS_NO_LONGER_RUN,
    Kind.OLD_TESTS_FAIL,
    Kind.TESTS_PASS_WITHOUT_CHANGE,
    Kind.LINES_NOT_RUN,
)


class Finding(Record, frozen=True):
    """Something that woodlot measured, and that a reviewer should weigh."""

    kind: Kind  # what it is about
    text: str  # what was found: a sentence, and then any details on lines of their own
    path: str | None = None  # the file that it is about
    line: int | None = None  # the line of that file, as the change has it

    @property
    def place(self) -> Place:
        lines = range(self.line, self.line + 1) if self.line else range(0)
        return Place(self.path or "", lines)

    @property
    def headline(self) -> str:
        """The first line of the text."""
        return first_line(self.text)


class NotMeasured(Record, frozen=True):
    """A question that woodlot could not answer, or not in full."""

    kind: Kind  # the kind of finding that it would have given
    reason: str  # why not


class Counts(Record, frozen=True):
    """The numbers behind the evidence. Each is null if it was not measured."""

    passed: int | None = None  # the tests that pass with the change
    passed_before: int | None = None  # the tests that passed at its base
    failed: int | None = None  # the tests that failed with the change while it was measured
    skipped: int | None = None  # the tests that are skipped, or expected to fail, with the change
    new_tests: int | None = None  # the tests that the base does not have
    fail_without_change: int | None = None  # the tests that run on the base's source, and fail there
    need_change_to_load: int | None = None  # the tests that cannot be imported or built on the base's source
    changed_lines: int | None = None  # the changed lines of source that can run
    changed_lines_run: int | None = None  # those of them that a test ran
    hunks_undone: int | None = None  # with --deep, the hunks that were undone one at a time


class Part(NamedTuple):
    """What one measurement adds to the evidence."""

    findings: Sequence[Finding] = ()
    summary: Sequence[str] = ()
    not_measured: Sequence[NotMeasured] = ()
    counts: Mapping[str, int] = {}  # by the names of the fields of `Counts`
    lines_not_run: Mapping[str, list[int]] = {}


def unmeasured(reason: str, *kinds: Kind) -> Part:
    """Return the part that says why these kinds of finding could not be looked for."""
    return Part(not_measured=[NotMeasured(kind, printable(reason)) for kind in kinds])


class Evidence(Result, frozen=True):
    """What woodlot has measured about a change."""

    base: str  # the commit that the change is measured from
    tree: str  # the tree that was measured
    state: Literal["measuring", "done", "off"]  # more may come while it is measuring
    deep: bool = False  # each hunk was also to be undone, to see whether a test fails
    step: str = ""  # what is being run now
    findings: list[Finding] = field(default_factory=list)  # what a reviewer should weigh
    summary: list[str] = field(default_factory=list)  # the other results, a sentence each
    not_measured: list[NotMeasured] = field(default_factory=list)  # what could not be measured, and why
    counts: Counts = Counts()  # the numbers behind the sentences
    lines_not_run: dict[str, list[int]] = field(default_factory=dict)  # changed lines never run, by file
    gaps: list[str] = field(default_factory=list)  # what is unknown or still to come, a sentence each

    @property
    def headline(self) -> str:
        """The evidence in a few words, such as "2 findings"."""
        if self.findings:
            return counted(len(self.findings), "finding")
        if self.state == "measuring":
            return "measuring"
        return "not all measured" if self.gaps else "no findings"


def combine(base: str, tree: str, parts: Sequence[Part], *, deep: bool = False, step: str = "") -> Evidence:
    """Put measurements together. With a `step`, the evidence says that it is still being measured."""
    findings = [finding for part in parts for finding in part.findings]
    not_measured = [gap for part in parts for gap in part.not_measured]
    gaps = _describe_gaps(not_measured)
    if step:
        gaps.append(f"Still measuring: {step}.")
    return Evidence(
        base=base,
        tree=tree,
        state="measuring" if step else "done",
        deep=deep,
        step=step,
        findings=sorted(
            map(_printable_finding, findings), key=lambda finding: list(Kind).index(finding.kind)
        ),
        summary=[printable(sentence) for part in parts for sentence in part.summary],
        not_measured=not_measured,
        counts=Counts(**{name: count for part in parts for name, count in part.counts.items()}),
        lines_not_run={
            printable(path): lines for part in parts for path, lines in part.lines_not_run.items()
        },
        gaps=gaps,
    )


def turned_off(base: str, tree: str) -> Evidence:
    """Return the evidence for a repository whose settings turn measuring off."""
    reason = "the settings have `evidence = false`"
    not_measured = [NotMeasured(kind, reason) for kind in Kind]
    return Evidence(base, tree, "off", not_measured=not_measured, gaps=[f"Not measured: {reason}."])


def _printable_finding(finding: Finding) -> Finding:
    path = printable(finding.path) if finding.path else None
    return Finding(finding.kind, printable(finding.text), path, finding.line)


def _describe_gaps(not_measured: Iterable[NotMeasured]) -> list[str]:
    """Return one sentence for each reason that something was not measured."""
    kinds_by_reason: dict[str, list[Kind]] = {}
    for gap in not_measured:
        kinds_by_reason.setdefault(gap.reason, []).append(gap.kind)

    sentences = []
    for reason, kinds in kinds_by_reason.items():
        if set(kinds) >= set(KINDS_THAT_NEED_RUNS):
            subject = "the tests"
        else:
            subject = " and ".join(_QUESTIONS[kind] for kind in kinds)
        sentences.append(f"Not measured: {subject}, as {reason}.")
    return sentences
