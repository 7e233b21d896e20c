"""Finding the feature that a caller means, and the key for a new one."""

from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from woodlot.model.errors import BadInput, NotFound, WoodlotError, WrongState
from woodlot.model.features import addresses
from woodlot.model.features.lifecycle import Purpose
from woodlot.model.features.names import command
from woodlot.model.features.record import Feature
from woodlot.model.text import listed
from woodlot.operations.core.fleet import Fleet, on_host_error
from woodlot.operations.core.operation import query
from woodlot.store import record_copies
from woodlot.store.registry import Contents
from woodlot.system.repository import Repository

if TYPE_CHECKING:
    from woodlot.model.spawning.queue import QueuedTask


@query
def find(fleet: Fleet, name: str | None) -> Feature:
    """Return the feature that `name` means, or the caller's own if it is None. Refuse another tool's feature."""
    contents = fleet.registry.read()
    return _feature_with_key(contents, key_of(fleet, contents, name))


@query
def find_member(fleet: Fleet, name: str | None) -> Feature:
    """Return what `find` does or, across repositories, the member named as REPO:NAME or that the caller is in."""
    contents = fleet.registry.read()
    return _feature_with_key(contents, _member_key_of(fleet, contents, name))


def _feature_with_key(contents: Contents, key: str) -> Feature:
    contents.require_readable(key)
    if key not in contents.features:
        path = str(contents.records[key].get("worktreePath") or "PATH")
        raise WrongState(f"{key} is managed by another tool", hint=command("adopt", path))
    return contents.features[key]


@query
def find_work(fleet: Fleet, name: str | None) -> "Feature | QueuedTask":
    """Return the feature or the queued task that `name` means."""
    return queued_item(fleet, name) or find(fleet, name)


def queued_item(fleet: Fleet, name: str | None) -> "QueuedTask | None":
    """Return the queued task that `name` means, or None if it means a feature or nothing.

    An abandoned task counts only while no unfinished feature has the name.
    """
    if not name:
        return None
    # The NUL keeps these keys apart from those of features.
    items = {f"\0{item.id}": item for item in fleet.queued_items(abandoned_too=True)}
    if not items:
        return None

    contents = fleet.registry.read()
    known = contents.known_leads() | {key: (item.name, item.repo) for key, item in items.items()}
    keys = addresses.matching_keys(name, known, lambda: _current_repo(fleet))

    def is_finished(key: str) -> bool:
        if key in items:
            return bool(items[key].abandoned_at)
        return contents.is_finished(key)

    unfinished = [key for key in keys if not is_finished(key)]
    candidates = unfinished or keys
    _refuse_several(name, candidates, known)
    return items.get(candidates[-1]) if candidates else None


def all_work(fleet: Fleet) -> "list[Feature | QueuedTask]":
    """Return every unfinished feature and every queued task."""
    return [*features_in(fleet, None), *fleet.queued_items()]


def attempts_at(fleet: Fleet, name: str) -> "list[Feature | QueuedTask]":
    """Return the unfinished and queued attempts of the group with this name, in order."""
    members = [work for work in all_work(fleet) if work.attempt_of]
    known = {work.id: (work.attempt_of, work.repo) for work in members}
    ids = in_one_repository(fleet, name, known)
    return sorted((work for work in members if work.id in ids), key=lambda work: (len(work.name), work.name))


@query
def location(fleet: Fleet, name: str | None) -> tuple[str, str, str]:
    """Return the key, the address and the worktree path of a feature, even one that another tool manages."""
    contents = fleet.registry.read()
    key = _member_key_of(fleet, contents, name)
    feature = contents.features.get(key)
    if feature and feature.host:
        raise on_host_error(feature)
    return key, contents.addresses[key], str(contents.records[key].get("worktreePath"))


@query
def by_id(fleet: Fleet, feature_id: str) -> Feature | None:
    """Return the unfinished feature with this id, if there is one."""
    return next((feature for feature in fleet.registry.read().unfinished() if feature.id == feature_id), None)


@query
def is_a_name(fleet: Fleet, word: str) -> bool:
    """Whether the word names a feature or a queued task."""
    return bool(
        queued_item(fleet, word) or addresses.matching_keys(word, fleet.registry.read().known(), lambda: "")
    )


@query
def feature_here(fleet: Fleet) -> Feature | None:
    """Return the record of the worktree that contains the caller's folder, if any. The innermost one wins."""
    cwd = fleet.cwd
    inside = [feature for feature in fleet.local_features() if cwd.is_relative_to(feature.worktree)]
    return max(inside, key=lambda feature: len(feature.worktree_path), default=None)


def key_of(fleet: Fleet, contents: Contents, name: str | None) -> str:
    """Return the registry key of the feature that `name` means, preferring an unfinished one.

    Without a name, it is the feature whose worktree this is, or else the one that the calling agent holds. For a
    group, it is the lead's key.
    """
    key = _matching_keys(fleet, contents, name)[0]
    return contents.lead_keys().get(key, key)


def _member_key_of(fleet: Fleet, contents: Contents, name: str | None) -> str:
    """Return what `key_of` does, unless the name or the caller's folder singles out a member of that group."""
    keys = _matching_keys(fleet, contents, name)
    return keys[0] if len(keys) == 1 else contents.lead_keys().get(keys[0], keys[0])


def _matching_keys(fleet: Fleet, contents: Contents, name: str | None) -> list[str]:
    """Return the keys that `name` means, which all belong to one feature. Refuse if there is none."""
    if name is None:
        return [_key_of_callers_feature(fleet, contents)]
    _refuse_queued(fleet, name)
    known = contents.known()
    keys = addresses.matching_keys(name, known, lambda: _current_repo(fleet))
    if not keys:  # where two of its repositories' folders have one name, a member is called by a longer path
        grouped = [feature for feature in contents.unfinished() if feature.group]
        keys = [feature.key for feature in grouped if name == f"{feature.member.name}:{feature.bare_name}"]
    if not keys:  # a controller names a hosted feature by its id
        keys = [key for key, feature in contents.features.items() if feature.id == name]

    if all(contents.is_finished(key) for key in keys):
        _refuse_group(fleet, name)
    if not keys:
        feature_names = [bare_name for bare_name, _ in known.values()]
        queued_names = [item.name for item in fleet.queued_items()]
        raise _no_such_feature(name, feature_names + queued_names)

    keys = [key for key in keys if not contents.is_finished(key)] or keys
    lead_keys = contents.lead_keys()
    _refuse_several(name, [lead_keys.get(key, key) for key in keys], contents.known_leads())
    return keys


def _key_of_callers_feature(fleet: Fleet, contents: Contents) -> str:
    """Return the key of the feature that the caller is in or holds, even if its record is unreadable."""
    feature = feature_here(fleet) or fleet.caller.held
    if feature:
        return feature.key
    for key in contents.unreadable:
        if fleet.cwd.is_relative_to(str(contents.records[key].get("worktreePath"))):
            return key
    raise NotFound("no feature was named, and this folder is not in one", hint="woodlot list")


def _refuse_queued(fleet: Fleet, name: str) -> None:
    """Raise if the name means a queued task, which has no worktree."""
    item = queued_item(fleet, name)
    if item:
        state = "was abandoned before it started" if item.abandoned_at else "is queued"
        verb = "restore" if item.abandoned_at else "advance"
        raise WrongState(f"{name} {state}, and has no worktree", hint=command(verb, name))


def _refuse_group(fleet: Fleet, name: str) -> None:
    """Raise if the name means a group of attempts."""
    group = attempts_at(fleet, name)
    if group:
        raise BadInput(
            f"{name} is a group of attempts: {listed((attempt.name for attempt in group), 50)}",
            hint=f"name one of them; `{command('compare', name)}` shows them side by side",
        )


def _no_such_feature(name: str, names: list[str]) -> NotFound:
    """Return the error for an unknown name, which suggests the closest of `names`."""
    from difflib import get_close_matches  # slow, and only this error needs it

    matches = get_close_matches(name, names, 1, cutoff=0.65)
    guess = f"; did you mean {matches[0]}?" if matches else ""
    return NotFound(f"there is no feature called {name}{guess}", hint="woodlot list --all")


def in_one_repository(
    fleet: Fleet, name: str, known: Mapping[str, tuple[str, str]], leads: Mapping[str, str] | None = None
) -> list[str]:
    """Return all the keys in `known` that `name` means, and refuse if they span several repositories.

    `known` gives a name and a repository for each key. One repository may have used a name several times.
    `leads` gives the key to return in place of that of a group's member.
    """
    keys = addresses.matching_keys(name, known, lambda: _current_repo(fleet))
    if leads:
        keys = list(dict.fromkeys(leads.get(key, key) for key in keys))
    _refuse_several(name, keys, known)
    return keys


def _refuse_several(name: str, keys: list[str], known: Mapping[str, tuple[str, str]]) -> None:
    """Raise if these keys belong to more than one repository, so that the name is ambiguous."""
    if len({known[key][1] for key in keys}) > 1:
        address_of = addresses.addresses(known)
        choices = sorted({address_of[key] for key in keys})
        raise BadInput(
            f"several repositories have a feature called {name}: {listed(choices, 50)}",
            hint="give one of those names, or run it in that repository",
        )


def _current_repo(fleet: Fleet) -> str:
    """Return the root of the repository that the caller's folder is in, or ""."""
    with suppress(WoodlotError):
        return str(fleet.repository_at(fleet.cwd).root)
    return ""


def in_use(contents: Contents, key: str) -> bool:
    """Whether an unfinished record, of any tool, has this key."""
    return key in contents.records and not contents.is_finished(key)


def key_for(contents: Contents, repository: Repository, name: str, besides: Container[str] = ()) -> str:
    """Return the key that the repository's feature of this name has, or would get. It is none of `besides`."""
    repo = str(repository.root)
    known = contents.known()
    # Another repository keeps the record of its finished feature, or the name would come to mean this one there.
    taken = [key for key in known if not contents.is_finished(key) or known[key][1] != repo]
    for key in taken:
        if known[key] == (name, repo):
            return key

    forms = addresses.name_forms(name, repo)
    for form in forms:
        if form not in taken and form not in besides:
            return form
    return forms[-1]


def _keys_for(contents: Contents, repositories: Sequence[Repository], name: str) -> list[str]:
    keys: list[str] = []
    for repository in repositories:
        keys.append(key_for(contents, repository, name, besides=keys))
    return keys


@contextmanager
def holding_names(
    fleet: Fleet, repositories: Sequence[Repository], name: str, purpose: Purpose
) -> Iterator[list[str]]:
    """Lock the key for a feature of this name in each repository, and yield those keys."""
    while True:
        keys = _keys_for(fleet.registry.read(), repositories, name)
        with ExitStack() as held:
            for key in sorted(keys):
                held.enter_context(fleet.lock_name(key, repositories[keys.index(key)], purpose))
            # Another repository may have taken a key during the wait for its lock.
            if keys == _keys_for(fleet.registry.read(), repositories, name):
                yield keys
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
    """Return the unfinished records of that repository or, with None, of all repositories."""
    features = fleet.registry.read().unfinished()
    return [
        feature for feature in features if repository is None or feature.git_dir == str(repository.git_dir)
    ]


def features_in(fleet: Fleet, repository: Repository | None) -> list[Feature]:
    """Return what `unfinished_in` does, with the lead of each group in place of its members."""
    lead_ids = {feature.lead_id for feature in unfinished_in(fleet, repository)}
    return [feature for feature in fleet.registry.read().unfinished() if feature.id in lead_ids]
