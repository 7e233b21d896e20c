"""Where a feature's own work begins. It is the recorded base, unless the work has since taken in more of its target."""

import re
from collections.abc import Callable, Iterable, Sequence

from woodlot.system.git import Git

# The entries of a reflog that stand for a commit made there, rather than one arrived at.
_MADE = re.compile(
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
    """`target` is its tip. It and its `upstreams` alone can move the base, and they cannot hide the feature's work."""
    local = [target] if target else []
    furthest = _newest_shared(git, tips, [recorded, *local, *upstreams]) or recorded
    if furthest == recorded or not (
        own := made_here().intersection(git.commits(furthest, without=[recorded]))
    ):
        return furthest
    # Its own commits stop being its change only once the target itself has them, and has not reverted them.
    start = _newest_shared(git, tips, [recorded]) or recorded
    landed = _newest_shared(git, tips, [recorded, *local]) or recorded
    reverted = (
        target
        and own.intersection(git.commits(landed, without=[recorded]))
        and git.undid(target, start, landed)
    )
    return start if reverted else landed


def commits_made(git: Git, *refs: str) -> set[str]:
    rows = git.text(
        "log", "--walk-reflogs", "--no-show-signature", "--ignore-missing", "--format=%H %gs", *refs, "--"
    )
    entries = (row.partition(" ") for row in rows.split("\n"))
    return {commit for commit, _, move in entries if _MADE.match(move)}


def _newest_shared(git: Git, tips: Iterable[str], others: Sequence[str]) -> str | None:
    bases = list(dict.fromkeys(filter(None, (git.merge_base(tip, *others) for tip in tips))))
    if len(bases) > 1:
        return git.text("merge-base", "--independent", *bases).split()[0]
    return bases[0] if bases else None
