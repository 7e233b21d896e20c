"""Finding the feature that a caller means, and the key for a new one."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from woodlot.model.errors import BadInput, NotFound, WoodlotError, WrongState
from woodlot.model.features import addresses
from woodlot.model.features.lifecycle import Purpose
from woodlot.model.features.names import command
from woodlot.model.features.record import Feature
from woodlot.model.text import listed
from woodlot.operations.core.fleet import Fleet, elsewhere
from woodlot.operations.core.operation import query
from woodlot.store import record_copies
from woodlot.store.registry import Contents
from woodlot.system.repository import Repository

if TYPE_CHECKING:
    from woodlot.model.spawning.queue import QueuedTask


@query
def find(fleet: Fleet, name: str | None) -> Feature:
    """One of woodlot's own features."""
    contents = fleet.registry.read()
    key = key_of(fleet, contents, name)
    contents.require_readable(key)
    if key not in contents.features:
        path = str(contents.records[key].get("worktreePath") or "PATH")
        raise WrongState(f"{key} is managed by another tool", hint=command("adopt", path))
    return contents.features[key]


@query
def find_work(fleet: Fleet, name: str | None) -> "Feature | QueuedTask":
    """The same, or one that is still queued."""
    return queued_item(fleet, name) or find(fleet, name)


def queued_item(fleet: Fleet, name: str | None) -> "QueuedTask | None":
    """If that is what the name means. One that was abandoned counts only while no feature at work has the name."""
    items = {f"\0{item.id}": item for item in fleet.queued_items(abandoned_too=True)} if name else {}
    if not (name and items):
        return None
    contents = fleet.registry.read()
    known = contents.known() | {key: (item.name, item.repo) for key, item in items.items()}
    keys = addresses.meant_by(name, known, lambda: _current_repo(fleet))
    live = [
        key for key in keys if not (items[key].abandoned_at if key in items else contents.is_finished(key))
    ]
    _refuse_several(name, live or keys, known)
    return items.get((live or keys)[-1]) if keys else None


def all_work(fleet: Fleet) -> "list[Feature | QueuedTask]":
    """That is unfinished, or queued."""
    return [*fleet.registry.read().unfinished(), *fleet.queued_items()]


def attempts_at(fleet: Fleet, name: str) -> "list[Feature | QueuedTask]":
    """The unfinished members of the group that goes by this name."""
    members = [found for found in all_work(fleet) if found.attempt_of]
    known = {found.id: (found.attempt_of, found.repo) for found in members}
    meant = in_one_repository(fleet, name, known)
    return sorted(
        (found for found in members if found.id in meant), key=lambda found: (len(found.name), found.name)
    )


@query
def whereabouts(fleet: Fleet, name: str | None) -> tuple[str, str, str]:
    """The key, the address and the worktree of any tool's feature."""
    contents = fleet.registry.read()
    key = key_of(fleet, contents, name)
    if (feature := contents.features.get(key)) and feature.host:
        raise elsewhere(feature)
    return key, contents.addresses[key], str(contents.records[key].get("worktreePath"))


@query
def by_id(fleet: Fleet, feature_id: str) -> Feature | None:
    return next((feature for feature in fleet.registry.read().unfinished() if feature.id == feature_id), None)


@query
def is_a_name(fleet: Fleet, word: str) -> bool:
    return bool(
        queued_item(fleet, word) or addresses.meant_by(word, fleet.registry.read().known(), lambda: "")
    )


@query
def feature_here(fleet: Fleet) -> Feature | None:
    """The feature whose worktree has the caller's folder."""
    cwd = fleet.cwd
    inside = [feature for feature in fleet.local_features() if cwd.is_relative_to(feature.worktree)]
    return max(inside, key=lambda feature: len(feature.worktree_path), default=None)


def key_of(fleet: Fleet, contents: Contents, name: str | None) -> str:
    """With no name: the feature whose worktree this is, or else the one that the calling agent holds."""
    if name is None:
        if found := feature_here(fleet) or fleet.caller.held:
            return found.key
        for key in contents.unreadable:
            if fleet.cwd.is_relative_to(str(contents.records[key].get("worktreePath"))):
                return key
        raise NotFound("no feature was named, and this folder is not in one", hint="woodlot list")
    if item := queued_item(fleet, name):
        state = "was abandoned before it started" if item.abandoned_at else "is queued"
        verb = "restore" if item.abandoned_at else "advance"
        raise WrongState(f"{name} {state}, and has no worktree", hint=command(verb, name))
    known = contents.known()
    keys = addresses.meant_by(name, known, lambda: _current_repo(fleet))
    if not keys:  # a desk names it by its id
        keys = [key for key, feature in contents.features.items() if feature.id == name]
    if all(map(contents.is_finished, keys)) and (group := attempts_at(fleet, name)):
        raise BadInput(
            f"{name} is a group of attempts: {listed((found.name for found in group), 50)}",
            hint=f"name one of them; `{command('compare', name)}` shows them side by side",
        )
    if not keys:
        raise _no_such_feature(
            name, [*(bare for bare, _ in known.values()), *(item.name for item in fleet.queued_items())]
        )
    keys = [key for key in keys if not contents.is_finished(key)] or keys
    _refuse_several(name, keys, known)
    return keys[0]


def _no_such_feature(name: str, names: list[str]) -> NotFound:
    from difflib import get_close_matches

    guess = "".join(f"; did you mean {alike}?" for alike in get_close_matches(name, names, 1, cutoff=0.75))
    return NotFound(f"there is no feature called {name}{guess}", hint="woodlot list --all")


def in_one_repository(fleet: Fleet, name: str, known: Mapping[str, tuple[str, str]]) -> list[str]:
    """The same among features of the past, of which a repository may have had several by one name."""
    keys = addresses.meant_by(name, known, lambda: _current_repo(fleet))
    _refuse_several(name, keys, known)
    return keys


def _refuse_several(name: str, keys: list[str], known: Mapping[str, tuple[str, str]]) -> None:
    if len({known[key][1] for key in keys}) > 1:
        choices = sorted(set(map(addresses.addresses(known).__getitem__, keys)))
        raise BadInput(
            f"several repositories have a feature called {name}: {listed(choices, 50)}",
            hint="give one of those names, or run it in that repository",
        )


def _current_repo(fleet: Fleet) -> str:
    with suppress(WoodlotError):
        return str(fleet.repository_at(fleet.cwd).root)
    return ""


def in_use(contents: Contents, key: str) -> bool:
    """Whether an unfinished record, of any tool, has this key."""
    return key in contents.records and not contents.is_finished(key)


def key_for(contents: Contents, repository: Repository, name: str) -> str:
    """The key that the repository's feature of this name has, or would get."""
    repo, known = str(repository.root), contents.known()
    # Another repository keeps the record of its finished feature, or the name would come to mean this one there.
    taken = [key for key in known if not contents.is_finished(key) or known[key][1] != repo]
    own = (key for key in taken if known[key] == (name, repo))
    forms = addresses.forms(name, repo)
    return next(own, None) or next((form for form in forms if form not in taken), forms[-1])


@contextmanager
def holding_name(fleet: Fleet, repository: Repository, name: str, purpose: Purpose) -> Iterator[str]:
    """Yields its key, with that key's lock held. Another repository may have taken the first choice meanwhile."""
    while True:
        key = key_for(fleet.registry.read(), repository, name)
        with fleet.lock_name(key, repository, purpose):
            if key == key_for(fleet.registry.read(), repository, name):
                yield key
                return


def known_repositories(fleet: Fleet) -> list[Repository]:
    """Return every repository that woodlot has set up, or has had a feature or a queued task in."""
    roots = {}
    for git_dir in record_copies.known_git_dirs(fleet.home):
        roots[git_dir] = git_dir.parent if git_dir.name == ".git" else git_dir
    recorded = {(feature.git_dir, feature.repo) for feature in fleet.registry.read().features.values()}
    recorded |= {(item.git_dir, item.repo) for item in fleet.queued_items()}
    roots |= {Path(git_dir): Path(root) for git_dir, root in sorted(recorded)}
    return [Repository(root, git_dir, fleet.env) for git_dir, root in roots.items() if git_dir.is_dir()]


def unfinished_in(fleet: Fleet, repository: Repository | None) -> list[Feature]:
    """Of that repository or, with None, of all."""
    features = fleet.registry.read().unfinished()
    return [
        feature for feature in features if repository is None or feature.git_dir == str(repository.git_dir)
    ]
