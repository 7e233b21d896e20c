"""When a feature's processes are confined, and what they may then write."""

from pathlib import Path

from woodlot.model.config import Config
from woodlot.model.feature import Agent
from woodlot.model.places import CONFINED
from woodlot.model.problem import External
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.worktree.comforts import comforts, stand_ins
from woodlot.store.confinement import predates_confinement
from woodlot.system import bubblewrap, environment, programs
from woodlot.system.environment import Environment


class Walls:
    def __init__(
        self, space: Workspace, folder: Path, env: Environment, also_writable: list[Path] | None = None
    ) -> None:
        """Around the checkout at `folder`."""
        git_dir, root = space.repository.git_dir, space.repository.root
        others = [
            git_dir / name for name in ("refs/heads", "logs/refs/heads", "refs/woodlot", "refs/replace")
        ]
        if not (git_dir / "reftable").is_dir():
            for path in others:  # one that is absent now could be made from inside
                path.mkdir(parents=True, exist_ok=True)
        excepted = [root / environment.expanded(path, env) for path in space.config.confine_writable]
        fetched = [git_dir / name for name in ("refs", "logs/refs", "reftable", "rr-cache")]
        self.words = bubblewrap.confining(
            read_only=[*shared_folders(space), *others],
            writable=[folder, *git_folders(space, folder), *fetched, *(also_writable or ()), *excepted],
            replaced=stand_ins(space, env),
        )
        self.env = {**env, **comforts(space, folder, env), CONFINED: "1"}


def confinement(fleet: Fleet, config: Config, agent: Agent | None = None) -> str:
    """auto, always or never: by a flag, or the settings, or the fleet folder's age."""
    if agent and agent.confine != "settings" and (agent.confine or agent.confined):
        return agent.confine or "always"  # the first release recorded only that --confine was given
    return config.confine or ("never" if predates_confinement(fleet.home) else "auto")


def require_bubblewrap(env: Environment) -> None:
    if found := bubblewrap.obstacle(env):
        without = "go without, by `--no-confine` or the setting `confine`"
        raise External(found.why, hint=", or ".join(filter(None, [found.remedy, without])))


def around_agents_code(space: Workspace, folder: Path, env: Environment) -> tuple[list[str], Environment]:
    """The words to put before a check or a dev server, and its environment."""
    if confinement(space.fleet, space.config, space.feature.agent) != "always":
        return [], env
    require_bubblewrap(env)
    walls = Walls(space, folder, env)
    return [programs.find("bwrap", env) or "bwrap", *walls.words[1:]], walls.env


def shared_folders(space: Workspace) -> list[Path]:
    """The repository, every worktree, and woodlot's records."""
    repository = space.repository
    folders = [repository.root, repository.git_dir, space.fleet.home.path]
    folders += [worktree.path for worktree in repository.worktrees()]
    folders += [other.worktree for other in space.fleet.registry.read().unfinished() if not other.host]
    # The folder of worktrees covers those that are made later, unless it is one that holds much else.
    folder = repository.worktree_folder(space.config.worktree_dir)
    return folders if repository.root.is_relative_to(folder) else [*folders, folder]


def git_folders(space: Workspace, checkout: Path) -> list[Path]:
    """Enough to stage, diff and fetch, and with `commits = "free"` to commit."""
    shared = ["objects", "lfs", "refs/remotes", "logs/refs/remotes"]
    if space.feature.commits == "free" and checkout == space.feature.worktree:
        shared += ["refs/heads", "logs/refs/heads"]
    paths = (space.repository.admin_dir(checkout), *(space.repository.git_dir / name for name in shared))
    return [path for path in paths if path and path.is_dir()]
