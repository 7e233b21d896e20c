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


def names_a_ref(repository: Repository, base: str) -> bool:
    return repository.git.resolve(f"{base}^{{commit}}") is not None


def parent_named(fleet: Fleet, repository: Repository, base: str) -> Feature | None:
    """The feature that `--base` means. A git ref of that name wins."""
    found = (
        feature for feature in unfinished_in(fleet, repository) if base in (feature.bare_name, feature.name)
    )
    parent = next(found, None)
    return parent if parent and not names_a_ref(repository, base) else None


def no_stacks_on_hosts(parent: str) -> WoodlotError:
    return BadInput(
        "a feature on a host cannot be part of a stack",
        hint=f"use --after {shlex.quote(parent)} in place of --base",
    )


def base_on(fleet: Fleet, parent: Feature) -> Base:
    if parent.host:
        raise no_stacks_on_hosts(parent.name)
    if not (commit := submitted_commit(fleet, parent)):
        raise WrongState(
            f"{parent.name} has no submitted tree to build on",
            hint=f"wait for that, as `spawn --base` does by itself; see `{command('show', parent.name)}`",
        )
    return Base(parent.branch, commit, parent.branch, parent.id, stacks.state_of(parent))


def submitted_commit(fleet: Fleet, parent: Feature) -> str | None:
    """Its approved commit or, until there is one, a stand-in that never lands."""
    review, git = parent.review, fleet.repository(parent).git
    if parent.approval:
        return parent.approval.commit
    if not (review and review.tree):
        return None
    ref = parent.ref(f"submitted/{request_id(review)}")
    if not (commit := git.resolve(ref)):
        commit = git.private_commit(
            review.tree, review.parents, f"{parent.bare_name}, as submitted for review"
        )
        git.set_ref(ref, commit)
    return commit


def open_parent(fleet: Fleet, feature: Feature) -> Feature | None:
    parent = by_id(fleet, feature.parent) if feature.parent else None
    return parent if parent and stacks.lies_on(feature, parent) else None
