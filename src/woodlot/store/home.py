"""The fleet folder, and where everything in it is."""

import os
import zlib
from pathlib import Path

from woodlot.model.names import file_name, slug

FORMAT_VERSION = 1  # of the registry


class Home:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.registry = path / "registry.json"
        self.events = path / "events.jsonl"
        self.archive = path / "archive.jsonl"
        self.config = path / "config.toml"
        self.trash = path / "trash"
        self.trials = path / "trials"
        self.bin = path / "bin"
        self.supervisor_log = path / "supervisor.log"

    @classmethod
    def locate(cls) -> "Home":
        return cls(Path(os.environ.get("WOODLOT_HOME") or "~/.claude/fleet").expanduser().resolve())

    def feature(self, feature_id: str) -> Path:
        return self.path / "features" / feature_id

    def repository(self, git_dir: Path) -> Path:
        project = git_dir.parent.name if git_dir.name.startswith(".") else git_dir.name
        return self.path / "repos" / f"{slug(project)}-{zlib.crc32(os.fsencode(git_dir)):08x}"

    def lock(self, name: str) -> Path:
        return self.path / "locks" / f"{name}.lock"

    def feature_lock(self, name: str) -> Path:
        return self.lock(f"feature-{file_name(name)}")

    def job_lock(self, job: str, feature_id: str) -> Path:
        return self.feature(feature_id) / f"{job}.lock"
