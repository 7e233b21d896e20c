"""Deciding which feature a typed name means, given that each repository has names of its own.

The hook imports this module, so it imports nothing.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

    Known = Mapping[str, tuple[str, str]]  # each feature's bare name and its repository's path, under any key


def name_forms(name: str, repo: str) -> tuple[str, str, str]:
    """Return the three ways to name a feature, shortest first: `NAME`, `FOLDER:NAME` and `PATH:NAME`.

    The last form tells apart two repositories whose folders have the same name.
    """
    return name, f"{repo.rpartition('/')[2]}:{name}", f"{repo}:{name}"


def matching_keys(typed: str, known: "Known", current_repo: "Callable[[], str]") -> list[str]:
    """Return the keys of the features that a typed name may mean, preferring the current repository's."""
    keys = [key for key, (name, repo) in known.items() if typed in name_forms(name, repo)]
    if not keys and typed in known:
        keys = [typed]  # a key still works after its repository's folder is renamed

    repos = {known[key][1] for key in keys}
    if len(repos) < 2:
        return keys
    here = current_repo()
    keys_here = [key for key in keys if known[key][1] == here]
    return keys_here or keys


def addresses(known: "Known") -> dict[str, str]:
    """Return, for each key, the shortest name that means that feature from any folder."""
    repos_by_form: dict[str, set[str]] = {}
    for name, repo in known.values():
        for form in name_forms(name, repo):
            repos_by_form.setdefault(form, set()).add(repo)

    shortest = {}
    for key, (name, repo) in known.items():
        unique_forms = (form for form in name_forms(name, repo) if len(repos_by_form[form]) == 1)
        shortest[key] = next(unique_forms, key)
    return shortest
