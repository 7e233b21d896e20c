"""Breaks the gate on purpose, one place at a time, and fails unless a test notices each: `mutants.py [NUMBER]...`

The suite must pass first. This edits the source and puts it back, so run nothing else in this checkout meanwhile.
"""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
# What goes wrong; the file under operations/; its text, and what replaces it; where pytest should look.
MUTANTS = [
    (
        "the last check is not run before the target moves",
        "landing/last_check.py",
        "    if faults:\n        raise",
        "    if False:\n        raise",
        ["tests/operations/landing/test_last_check.py", "-k", "moves_nothing"],
    ),
    (
        "a push skips the last check",
        "landing/pr.py",
        "    admit(",
        "    (lambda *_, **__: None)(",
        ["tests/operations/landing/test_last_check.py", "-k", "pushes_nothing"],
    ),
    (
        "a commit with unknown words may land",
        "landing/last_check.py",
        "if not known_words or not",
        "if not",
        ["tests/operations/landing/test_last_check.py", "-k", "moves_nothing"],
    ),
    (
        "a file may hide in history",
        "landing/last_check.py",
        " or not _touched(git, [commit.id]) <= allowed",
        "",
        ["tests/operations/landing/test_last_check.py", "-k", "moves_nothing"],
    ),
    (
        "an approved file may differ",
        "landing/last_check.py",
        " | (self.unlike_approved - self.contested)",
        "",
        ["tests/operations/landing/test_last_check.py", "-k", "moves_nothing"],
    ),
    (
        "any request id approves",
        "review/approve.py",
        "if not request_id.names(request, request_id.request_id(review_of(feature))):",
        "if False:",
        ["tests/gate/test_what_lands.py", "-k", "_id_"],
    ),
    (
        "a change after the approval is not noticed",
        "review/approved.py",
        "    if drift := changed_since_approval(space):\n        raise",
        "    if drift := []:\n        raise",
        ["tests/operations/landing/test_merge.py", "-k", "after_approval"],
    ),
    (
        "a rewritten branch keeps its approval",
        "review/approved.py",
        "    if not branch_as_reviewed(space):",
        "    if False:",
        [
            "tests/gate/test_what_lands.py",
            "tests/operations/landing/test_merge.py",
            "-k",
            "covers_the_commits or rewording",
        ],
    ),
    (
        "a request that fails since a drop can be approved",
        "review/approve.py",
        "        if review.objection:",
        "        if False:",
        ["tests/operations/review/test_drop.py"],
    ),
    (
        "a failing merged result lands",
        "landing/require_pass.py",
        "    if anyway or _was_waived_at_ready(space, candidate):",
        "    if True:",
        ["tests/operations/landing/test_merge.py", "-k", "merged_result"],
    ),
    (
        "only today's commands judge",
        "landing/merge_check.py",
        "if reviewed and reviewed.validation:",
        "if False:",
        ["tests/gate/test_what_passed.py", "-k", "reviewed_under"],
    ),
    (
        "a check that rewrites the tree has passed",
        "checks/trial.py",
        "if rewritten else verdict",
        "if False else verdict",
        ["tests/gate/test_what_passed.py", "-k", "rewrites"],
    ),
    (
        "a pass outlives what it depends on",
        "checks/history.py",
        "self._failure_key, self._inputs, subject)",
        "self._failure_key, subject)",
        ["tests/operations/checks/test_reused_results.py", "-k", "depends_on"],
    ),
    (
        "a failure is forgotten",
        "checks/history.py",
        "return verdict._replace(earlier_failure=earlier)",
        "return verdict",
        ["tests/operations/checks/test_flaky.py"],
    ),
    (
        "a pass stands for commits with other messages",
        "landing/merge_check.py",
        "<%ce>%n%B",
        "<%ce>",
        ["tests/operations/landing/test_check_ahead.py", "-k", "reworded"],
    ),
    (
        "a trial may use the main checkout's packages",
        "checks/trial.py",
        "if borrowed := borrowed_packages(space, site):",
        "if borrowed := None:",
        ["tests/gate/test_what_passed.py", "-k", "links_to"],
    ),
    (
        "a train carries a feature that changes the checks",
        "landing/train.py",
        " or _changes_the_checks(space, before, after):",
        ":",
        ["tests/operations/landing/test_train.py", "-k", "tightens"],
    ),
    (
        "a train lands past its culprit",
        "landing/train.py",
        "_publish(train[:passing], Permit",
        "_publish(train, Permit",
        ["tests/operations/landing/test_train.py", "-k", "culprit"],
    ),
    (
        "an edit during a train's check is not noticed",
        "landing/train.py",
        "if approved_commit(entry.space) != entry.approved:",
        "if False:",
        ["tests/operations/landing/test_train.py", "-k", "an_edit"],
    ),
    (
        "a child lands before its parent",
        "landing/entry.py",
        "if parent := open_parent(self.space.fleet, feature):",
        "if parent := None:",
        ["tests/operations/spawning/test_stacks.py"],
    ),
    (
        "a host may choose the base",
        "hosts/remote_changes.py",
        "if offer.base != twin.base_commit and",
        "if False and",
        ["tests/operations/hosts/test_gate.py", "-k", "hides"],
    ),
    (
        "a host's verdict is believed",
        "landing/require_pass.py",
        "space.feature.host or review.carried_over",
        "review.carried_over",
        ["tests/operations/hosts/test_gate.py", "-k", "excuses"],
    ),
    (
        "a job without a closing line has passed",
        "checks/runner.py",
        "    if ended is None and outcome.code is None:",
        "    if ended is None:",
        ["tests/operations/checks/test_check_runner.py", "-k", "blames_nobody"],
    ),
]


def survives(file, old, new, tests):
    path = ROOT / "src/woodlot/operations" / file
    whole = path.read_text()
    if whole.count(old) != 1:
        sys.exit(f"{file} has {old!r} {whole.count(old)} times; bring this script up to date")
    try:
        path.write_text(whole.replace(old, new))
        command = [sys.executable, "-m", "pytest", "-xq", "--tb=no", *tests]
        ended = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    finally:
        path.write_text(whole)
    if ended.returncode not in (0, 1):
        sys.exit(ended.stdout + ended.stderr)
    return ended.returncode == 0


if __name__ == "__main__":
    chosen, alive = [int(number) for number in sys.argv[1:]] or range(1, len(MUTANTS) + 1), 0
    for number in chosen:
        what, *mutation = MUTANTS[number - 1]
        alive += (unnoticed := survives(*mutation))
        print(f"{number:2} {'SURVIVED' if unnoticed else 'caught':9}{what}", flush=True)
    sys.exit(bool(alive))
