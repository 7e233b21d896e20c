"""A name belongs to a repository. This decides which feature a typed name means.

The hook reads this too, so it imports nothing.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

    Known = Mapping[str, tuple[str, str]]  # each feature's bare name and its repository's path, under any key


def forms(name: str, repo: str) -> tuple[str, str, str]:
    """The ways to name a feature, shortest first. The last tells apart two repositories with one folder name."""
    return name, f"{repo.rpartition('/')[2]}:{name}", f"{repo}:{name}"


def meant_by(typed: str, known: "Known", current_repo: "Callable[[], str]") -> list[str]:
    """The keys of the features that go by this name: the current repository's, if it has one."""
    found = [key for key, (name, repo) in known.items() if typed in forms(name, repo)]
    found = found or [typed] * (typed in known)  # a key outlives the name of its repository's folder
    if len({known[key][1] for key in found}) < 2:
        return found
    here = current_repo()
    return [key for key in found if known[key][1] == here] or found


def addresses(known: "Known") -> dict[str, str]:
    """For each key, the shortest name that means that feature from any folder."""
    owners: dict[str, set[str]] = {}
    for name, repo in known.values():
        for form in forms(name, repo):
            owners.setdefault(form, set()).add(repo)
    return {
        key: next((form for form in forms(*feature) if len(owners[form]) == 1), key)
        for key, feature in known.items()
    }
