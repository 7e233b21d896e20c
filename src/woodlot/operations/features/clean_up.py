"""The scripts that run before a removal. The removal can be undone, so what they take away of the work is put back."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from woodlot.model.lifecycle import Phase
from woodlot.model.problem import Problem
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.worktree import scripts
from woodlot.operations.worktree.checkpoints import savable, save_checkpoint
from woodlot.system.checkout import Checkout
from woodlot.system.snapshot import raw_diff


def run_pre_cleaned(space: Workspace) -> None:
    if space.config.hook("pre", Phase.CLEANED):
        with _work_put_back(space):
            scripts.before(space, Phase.CLEANED)


def run_clean_up(space: Workspace) -> None:
    """It never stops a removal. It does not run at all unless the work could be saved first."""
    try:
        if space.exists and space.config.cleanup_script:
            with _work_put_back(space):
                scripts.run_if_present(space, "clean-up", space.config.cleanup_script)
    except Problem as problem:
        space.fleet.warn(f"clean-up did not finish: {problem.report()}")


@contextmanager
def _work_put_back(space: Workspace) -> Iterator[None]:
    saved = save_checkpoint(space, "before clean-up", staged_too=True)
    if saved is None:
        yield
        return
    try:
        with _large_files_kept(space):
            yield
    finally:
        if space.exists and (now := savable(space).tree) != saved.tree:
            made = [
                entry.path
                for entry in raw_diff(space.git, "diff-tree", "-r", saved.tree, now)
                if entry.status == "A"
            ]
            Checkout(space.git).move(now, saved.tree, keep=made, index=False)


@contextmanager
def _large_files_kept(space: Workspace) -> Iterator[None]:
    """No checkpoint has them, but a second link to each costs nothing."""
    worktree, aside = space.feature.worktree, space.git.path("woodlot-large")
    for path in savable(space).large:
        with suppress(OSError):
            (aside / path).parent.mkdir(parents=True, exist_ok=True)
            os.link(worktree / path, aside / path)
    try:
        yield
    finally:
        for link in [file for file in aside.rglob("*") if file.is_file()] if space.exists else ():
            if not os.path.lexists(place := worktree / link.relative_to(aside)):
                place.parent.mkdir(parents=True, exist_ok=True)
                link.rename(place)
        shutil.rmtree(aside, ignore_errors=True)
