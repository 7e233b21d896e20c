"""Building on another feature's submitted tree."""

import shlex

from woodlot.model.errors import BadInput, WoodlotError, WrongState
from woodlot.model.features.names import command
from woodlot.model.features.record import Feature
from woodlot.model.landing import stacks
from woodlot.model.review.request_id import request_id
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import by_id, unfinished_in
from woodlot.operations.repository.base_branch import Base
from woodlot.system.repository import Repository


def is_git_ref(repository: Repository, base: str) -> bool:
    return repository.git.resolve(f"{base}^{{commit}}") is not None


def parent_named(fleet: Fleet, repository: Repository, base: str) -> Feature | None:
    """Return the unfinished feature that `--base` names, or None. A git ref of that name takes precedence."""
    for feature in unfinished_in(fleet, repository):
        if base in (feature.bare_name, feature.name):
            return None if is_git_ref(repository, base) else feature
    return None


def stack_on_host_error(parent: str) -> WoodlotError:
    return BadInput(
        "a feature on a host cannot be part of a stack",
        hint=f"use --after {shlex.quote(parent)} in place of --base",
    )


def stack_in_group_error(parent: str) -> WoodlotError:
    return BadInput(
        "a feature across repositories cannot be part of a stack",
        hint=f"use --after {shlex.quote(parent)} in place of --base",
    )


def base_on(fleet: Fleet, parent: Feature) -> Base:
    """Return the base for a feature that builds on `parent`. Refuse a parent that cannot be built on yet, or ever."""
    if parent.group:
        raise stack_in_group_error(parent.name)
    if parent.host:
        raise stack_on_host_error(parent.name)
    commit = submitted_commit(fleet, parent)
    if not commit:
        raise WrongState(
            f"{parent.name} has no submitted tree to build on",
            hint=f"wait for that, as `spawn --base` does by itself; see `{command('show', parent.name)}`",
        )
    return Base(parent.branch, commit, parent.branch, parent.id, stacks.version_of(parent))


def submitted_commit(fleet: Fleet, parent: Feature) -> str | None:
    """Return a commit of the parent's submitted tree, or None if it has not been submitted.

    That is its approved commit or, until there is one, a placeholder that never lands.
    """
    review = parent.review
    git = fleet.repository(parent).git
    if parent.approval:
        return parent.approval.commit
    if not (review and review.tree):
        return None

    ref = parent.ref(f"submitted/{request_id(review)}")
    commit = git.resolve(ref)
    if not commit:
        commit = git.private_commit(
            review.tree, review.parents, f"{parent.bare_name}, as submitted for review"
        )
        git.set_ref(ref, commit)
    return commit


def open_parent(fleet: Fleet, feature: Feature) -> Feature | None:
    """Return the feature that this one is still stacked on, or None."""
    if not feature.parent:
        return None
    parent = by_id(fleet, feature.parent)
    if parent and stacks.is_stacked_on(feature, parent):
        return parent
    return None
