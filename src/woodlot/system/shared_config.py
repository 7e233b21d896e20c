"""Settings of the main checkout that git would apply to every worktree of the repository.

With `extensions.worktreeConfig` on, `core.worktree` and `core.bare` belong in the main checkout's
`config.worktree`. Left in the shared config, the first makes git in a linked worktree act on the main checkout's
files, and the second makes it refuse to run there.
"""

from woodlot.model.errors import WrongState
from woodlot.system import files
from woodlot.system.repository import Repository


def misplaced_settings(repository: Repository) -> dict[str, str]:
    """Return the settings in the shared config that belong in the main checkout's own, with their values."""
    config = files.read_bytes(repository.git_dir / "config") or b""
    if b"worktreeconfig" not in config.lower():  # the usual case needs no git process
        return {}
    if _shared_value(repository, "extensions.worktreeConfig", "--type=bool") != "true":
        return {}

    misplaced = {}
    folder = _shared_value(repository, "core.worktree")
    if folder:
        misplaced["core.worktree"] = folder
    if _shared_value(repository, "core.bare", "--type=bool") == "true":
        misplaced["core.bare"] = "true"
    return misplaced


def describe(repository: Repository, key: str) -> str:
    """Return a sentence that tells the user what harm a misplaced setting does."""
    effect = "act on the main checkout" if key == "core.worktree" else "refuse to run"
    return f"{key} is set in {repository.git_dir / 'config'}, so git in a worktree would {effect}"


def refuse_misplaced_settings(repository: Repository) -> None:
    """Raise WrongState if the shared config has a setting that would break linked worktrees."""
    for key in misplaced_settings(repository):
        raise WrongState(
            describe(repository, key),
            hint="`woodlot doctor --fix` moves it to the main checkout's own config",
        )


def move_to_main_checkout(repository: Repository, key: str, value: str) -> None:
    """Move a setting from the shared config to the main checkout's `config.worktree`."""
    repository.git.run("config", "--file", str(repository.git_dir / "config.worktree"), key, value)
    repository.git.run("config", "--local", "--unset-all", key)


def _shared_value(repository: Repository, key: str, *flags: str) -> str:
    """Return a value from the config that all worktrees share, or "" if it is not set there."""
    return repository.git.run("config", "--local", *flags, "--get", key, accept=(0, 1)).out.removesuffix("\n")
