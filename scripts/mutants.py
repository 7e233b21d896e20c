"""Breaks the gate on purpose, one place at a time, and fails unless a test notices each: `mutants.py [NUMBER]...`

The suite must pass first. This edits the source and puts it back, so run nothing else in this checkout meanwhile.
"""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
OPERATIONS = ROOT / "src/woodlot/operations"
# What goes wrong; the file under operations/; its text, and what replaces it; where pytest should look.
MUTANTS = [
    (
        "the last check is not run before the target moves",
        "landing/verify_approved.py",
        "    if faults:\n        raise",
        "    if False:\n        raise",
        ["tests/operations/landing/test_verify_approved.py", "-k", "moves_nothing"],
    ),
    (
        "a push skips the last check",
        "landing/pr.py",
        "    require_only_approved(",
        "    (lambda *_, **__: None)(",
        ["tests/operations/landing/test_verify_approved.py", "-k", "pushes_nothing"],
    ),
    (
        "a commit with unknown words may land",
        "landing/verify_approved.py",
        "if not has_known_message or not",
        "if not",
        ["tests/operations/landing/test_verify_approved.py", "-k", "moves_nothing"],
    ),
    (
        "a file may hide in history",
        "landing/verify_approved.py",
        " or not _touched_paths(git, [commit.id]) <= allowed_paths",
        "",
        ["tests/operations/landing/test_verify_approved.py", "-k", "moves_nothing"],
    ),
    (
        "an approved file may differ",
        "landing/verify_approved.py",
        " | not_as_approved",
        "",
        ["tests/operations/landing/test_verify_approved.py", "-k", "moves_nothing"],
    ),
    (
        "any request id approves",
        "review/approve.py",
        "if not request_id.abbreviates(request, request_id.joint_request_id(reviews_of(workspace))):",
        "if False:",
        ["tests/gate/test_what_lands.py", "-k", "_id_"],
    ),
    (
        "a change after the approval is not noticed",
        "review/location/local.py",
        "changed_paths = self.changed_since_approval()",
        "changed_paths = []",
        ["tests/operations/landing/test_merge.py", "-k", "after_approval"],
    ),
    (
        "a rewritten branch keeps its approval",
        "review/location/local.py",
        "    if not is_branch_as_reviewed(workspace):",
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
        "    if review.objection:",
        "    if False:",
        ["tests/operations/review/test_drop.py"],
    ),
    (
        "a failing merged result lands",
        "landing/require_pass.py",
        "    if anyway or _was_waived_at_ready(workspace, candidate):",
        "    if True:",
        ["tests/operations/landing/test_merge.py", "-k", "merged_result"],
    ),
    (
        "only today's commands judge",
        "landing/merge_check.py",
        "if reviewed and reviewed.validation:",
        "if False:",
        ["tests/gate/test_what_passed.py", "-k", "loosened_after"],
    ),
    (
        "a check that rewrites the tree has passed",
        "checks/trial.py",
        "if rewritten:",
        "if False:",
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
        "return result._replace(earlier_failure=earlier)",
        "return result",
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
        "    if borrowed:",
        "    if False:",
        ["tests/gate/test_what_passed.py", "-k", "links_to"],
    ),
    (
        "a train carries a feature that changes the checks",
        "landing/train.py",
        "or _affects_other_merges(workspace, before, after)",
        "",
        ["tests/operations/landing/test_train.py", "-k", "tightens"],
    ),
    (
        "a train lands past its culprit",
        "landing/train.py",
        "_land_together(train[:passing_count], summary",
        "_land_together(train, summary",
        ["tests/operations/landing/test_train.py", "-k", "culprit"],
    ),
    (
        "an edit during a train's check is not noticed",
        "landing/train.py",
        "if approved_commit(entry.workspace) != entry.approved_commit:",
        "if False:",
        ["tests/operations/landing/test_train.py", "-k", "an_edit"],
    ),
    (
        "a child lands before its parent",
        "landing/entry.py",
        "parent = open_parent(self.workspace.fleet, feature)",
        "parent = None",
        ["tests/operations/spawning/test_stacks.py"],
    ),
    (
        "a host may choose the base",
        "hosts/remote_changes.py",
        "if change.base != feature.base_commit and",
        "if False and",
        ["tests/operations/hosts/test_gate.py", "-k", "hides"],
    ),
    (
        "a host's result is believed",
        "landing/require_pass.py",
        "if workspace.feature.host:",
        "if False:",
        ["tests/operations/hosts/test_gate.py", "-k", "excuses"],
    ),
    (
        "a job without a closing line has passed",
        "checks/runner.py",
        "    if outcome.code is None:  # it ran out of time",
        "    if True:",
        ["tests/operations/checks/test_check_runner.py", "-k", "blames_nobody"],
    ),
    (
        "a repository is checked without the others' changes",
        "landing/group_merge.py",
        "    candidates = with_each_other_as_peers(candidates)\n",
        "",
        ["tests/several_repositories/test_merge.py", "-k", "both_land_after"],
    ),
    (
        "repositories are locked in the order that they were named",
        "landing/group_merge.py",
        "sorted(filter(_has_repository, workspace.members), key=lambda member: member.feature.git_dir)",
        "workspace.members",
        ["tests/several_repositories/test_merge.py", "-k", "opposite_orders"],
    ),
    (
        "a confined script may push",
        "sandbox/git_settings.py",
        "[_ANY_ADDRESS, *addresses]",
        "[]",
        ["tests/operations/sandbox/test_forbidden_writes.py", "-k", "by_check"],
    ),
    (
        "a confined script reaches tmux and other tasks' secrets",
        "sandbox/policy.py",
        "    policy.hide(",
        "    list(",
        ["tests/operations/sandbox/test_forbidden_writes.py", "-k", "by_check"],
    ),
    (
        "objects that a script deletes stay deleted",
        "sandbox/sandbox.py",
        "backup.restore(deleted_since=began)",
        "pass",
        ["tests/operations/sandbox/test_git_when_confined.py", "-k", "lfs_prune"],
    ),
    (
        "a sandbox that stops nothing is trusted",
        "../system/platforms/sandbox.py",
        'if path in forbidden and outcome == "written":',
        "if False:",
        ["tests/operations/sandbox/test_self_check.py"],
    ),
    (
        "a check runs unconfined when its sandbox fails once",
        "sandbox/sandbox.py",
        "if is_required or not (is_known or",
        "if is_required and not (is_known or",
        ["tests/operations/sandbox/test_self_check.py", "-k", "fails_once"],
    ),
    (
        "on macOS, a confined script reaches the person's tmux",
        "../system/platforms/seatbelt.py",
        'f"({reading} network-outbound',
        'f"(allow network-outbound',
        ["tests/operations/sandbox/test_forbidden_writes.py", "-k", "macos and by_trial"],
    ),
    (
        "on macOS, a protected folder can be moved away from its rule",
        "../system/platforms/seatbelt.py",
        "    for path in pinned:",
        "    for path in []:",
        ["tests/operations/sandbox/test_on_macos.py", "-k", "move_nothing"],
    ),
]


def survives(file, old, new, tests):
    """Whether the tests still pass with `old` replaced by `new` in that file."""
    path = OPERATIONS / file
    original = path.read_text()
    if original.count(old) != 1:
        sys.exit(f"{file} has {old!r} {original.count(old)} times; bring this script up to date")
    if not passes(tests):
        sys.exit(f"{' '.join(tests)} fails without a mutant, so its failure would show nothing")
    try:
        path.write_text(original.replace(old, new))
        return passes(tests)
    finally:
        path.write_text(original)


def passes(tests):
    """Run pytest with these arguments, and return whether the tests passed."""
    command = [sys.executable, "-m", "pytest", "-xq", "--tb=no", *tests]
    env = os.environ | {"WOODLOT_TEST_THOROUGH": "1"}  # some of these tests are in no other run
    result = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)
    if result.returncode not in (0, 1):
        sys.exit(result.stdout + result.stderr)
    return result.returncode == 0


def main():
    numbers = [int(number) for number in sys.argv[1:]] or range(1, len(MUTANTS) + 1)
    survivors = 0
    for number in numbers:
        fault, *mutation = MUTANTS[number - 1]
        if survives(*mutation):
            survivors += 1
            print(f"{number:2} SURVIVED {fault}", flush=True)
        else:
            print(f"{number:2} caught   {fault}", flush=True)
    sys.exit(1 if survivors else 0)


if __name__ == "__main__":
    main()
