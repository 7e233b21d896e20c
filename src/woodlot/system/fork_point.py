"""Finding the commit where a feature's own work begins.

That is its recorded base, unless the feature has since merged or rebased onto a newer part of its target.
"""

import re
from collections.abc import Callable, Iterable, Sequence

from woodlot.system.git import Git

# The reflog messages that mean a commit was created on that ref, and not merely checked out or fast-forwarded to.
_CREATES_COMMIT = re.compile(
    r"commit|cherry-pick(?!: fast-forward)|revert|am\b|woodlot: (approve|drop)"
    r"|(rebase|pull).*\((pick|reword|edit|squash|fixup|continue)\)"
)


def fork_point(
    git: Git,
    tips: Sequence[str],
    *,
    recorded: str,
    target: str | None,
    upstreams: Sequence[str],
    made_here: Callable[[], set[str]],
) -> str:
    """Return the commit to compare a feature's `tips` with, to see its own change.

    Only `target` (the target branch's tip) and `upstreams` (its remote counterparts) can move that commit on from
    the `recorded` base. They cannot hide the feature's own commits, which `made_here` returns.
    """
    local_tips = [target] if target else []
    newest = _newest_shared(git, tips, [recorded, *local_tips, *upstreams]) or recorded
    if newest == recorded:
        return newest
    own_commits = made_here().intersection(git.commits(newest, without=[recorded]))
    if not own_commits:
        return newest

    # The feature's commits leave its change only once the target itself has them, and has not reverted them.
    start = _newest_shared(git, tips, [recorded]) or recorded
    landed = _newest_shared(git, tips, [recorded, *local_tips]) or recorded
    if target:
        own_landed = own_commits.intersection(git.commits(landed, without=[recorded]))
        if own_landed and git.has_reverted(target, start, landed):
            return start
    return landed


def commits_made(git: Git, *refs: str) -> set[str]:
    """Return the commits that were created on these refs, according to their reflogs."""
    rows = git.text(
        "log", "--walk-reflogs", "--no-show-signature", "--ignore-missing", "--format=%H %gs", *refs, "--"
    )
    entries = (row.partition(" ") for row in rows.split("\n"))
    return {commit for commit, _, message in entries if _CREATES_COMMIT.match(message)}


def _newest_shared(git: Git, tips: Iterable[str], others: Sequence[str]) -> str | None:
    """Return the newest commit that is in the history both of one of `tips` and of one of `others`."""
    bases = []
    for tip in tips:
        base = git.merge_base(tip, *others)
        if base and base not in bases:
            bases.append(base)

    if not bases:
        return None
    if len(bases) == 1:
        return bases[0]
    return git.text("merge-base", "--independent", *bases).split()[0]
