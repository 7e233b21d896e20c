"""The fleet folder, and where everything in it is."""

import os
import zlib
from pathlib import Path

from woodlot.model import shared_names
from woodlot.model.features.names import file_name, slug
from woodlot.system import environment
from woodlot.system.environment import Environment

FORMAT_VERSION = 1  # of the registry
_LONGEST_LOCK_NAME = 230  # bytes


class Home:
    """The paths in one fleet folder."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.registry = path / shared_names.REGISTRY
        self.guard_index = path / shared_names.GUARD_INDEX
        self.events = path / "events.jsonl"
        self.history = path / "history.jsonl"
        self.archive = path / "archive.jsonl"
        self.backlog = path / "backlog.json"
        self.hosts = path / "hosts.json"
        self.seen = path / "seen.json"
        self.config = path / "config.toml"
        self.trash = path / "trash"
        self.trials = path / "trials"
        self.bin = path / "bin"
        self.versions = path / "versions"
        self.bugs = path / "bugs"
        self.supervisor_log = path / "supervisor.log"
        self.environments = path / shared_names.ENVIRONMENTS
        self.queued_environments = path / "backlog"

    @property
    def secrets(self) -> list[Path]:
        """The folders of saved environments, which no confined process may read."""
        return [self.environments, self.queued_environments]

    @classmethod
    def locate(cls, env: Environment) -> "Home":
        """Return the fleet folder that WOODLOT_HOME names, or else the default one."""
        return cls(environment.expanded(env.get("WOODLOT_HOME") or "~/.claude/fleet", env).resolve())

    def feature(self, feature_id: str) -> Path:
        """Return the path of a feature's own folder."""
        return self.path / shared_names.feature_folder(feature_id)

    def repository(self, git_dir: Path) -> Path:
        """Return the folder in which woodlot keeps its files about a repository."""
        project = git_dir.parent.name if git_dir.name.startswith(".") else git_dir.name
        return self.path / "repos" / f"{slug(project)}-{zlib.crc32(os.fsencode(git_dir)):08x}"

    def controller_settings(self, git_dir: Path) -> Path:
        """Return the file, on a host, with the settings that the controller has accepted for this clone."""
        return self.repository(git_dir) / "settings.toml"

    def lock(self, name: str) -> Path:
        """Return the path of the fleet-wide lock file with this name."""
        return self.path / shared_names.fleet_lock(name)

    def feature_lock(self, key: str) -> Path:
        """Return the path of the lock file that an operation on this feature holds."""
        name = file_name(key)
        if len(os.fsencode(name)) > _LONGEST_LOCK_NAME:  # the key has its repository in it
            name = f"{slug(key)}-{zlib.crc32(os.fsencode(key)):08x}"
        return self.lock(f"feature-{name}")

    def job_lock(self, job: str, feature_id: str) -> Path:
        """Return the path of the lock file of one job for one feature."""
        return self.path / shared_names.job_lock(job, feature_id)
