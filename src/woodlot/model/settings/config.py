"""The settings, and the checks that a file of them must pass.

One check finds the keys of a worktree-flow config that woodlot lacks, and says what to use for each.
"""

import re
import shlex
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal, get_args

import msgspec
from msgspec import Meta, Struct, field

from woodlot.model.errors import BadInput, WoodlotError
from woodlot.model.features.lifecycle import Phase
from woodlot.model.sessions.known_clients import BUILT_IN, DEFAULT
from woodlot.model.sessions.pipeline import STAGES, Stage


class AgentConfig(Struct, frozen=True):
    command: tuple[str, ...] = ()
    args: tuple[str, ...] = ()
    confine_writable: tuple[str, ...] = ()


class StageConfig(Struct, frozen=True):
    prompt: str = ""
    pause: bool | None = None


class Config(Struct, frozen=True):
    # None means "detect it"; an empty string means "run nothing".
    setup_script: str | None = None
    validation_command: str | None = None
    baseline_command: str | None = None
    dev_command: str | None = None
    cleanup_script: str = ""
    env_file: str = ""
    status_file_path: str = "worktree-status.toml"
    start: Literal["at_once", "after_checks"] = "at_once"
    baseline: Literal["first", "background"] = "first"
    check_ahead: bool = True
    check_runner: tuple[str, ...] = ()
    evidence: bool = True
    test_files: tuple[str, ...] = ()
    test_reports: tuple[str, ...] = ()
    spares: Annotated[int, Meta(ge=0, le=50)] = 0
    max_agents: Annotated[int, Meta(ge=1)] | None = None
    max_parallel_checks: Annotated[int, Meta(ge=1)] | None = None  # by default, the number of cores
    script_timeout: Annotated[float, Meta(gt=0)] = 1800
    stall_timeout: Annotated[float, Meta(gt=0)] = 900
    hooks: dict[str, str] = field(default_factory=dict)
    worktree_dir: str | None = None  # the default depends on the project
    branch_format: str = "worktree-{name}"
    base_branch: str = ""
    also: tuple[str, ...] = ()
    ports: tuple[str, ...] = ()
    commits: Literal["review", "free"] = "review"
    land: Literal["merge", "pr"] = "merge"
    merge_strategy: Literal["merge", "squash", "rebase"] = "merge"
    forge: Literal["github", "gitea"] = "github"
    forge_url: str = ""
    notify_command: str = ""
    notify_urls: tuple[str, ...] = ()
    web_url: str = ""
    agent: str = DEFAULT
    unattended: bool = False
    reviewer: str = ""
    confine: Literal["auto", "always", "never"] = "auto"
    confine_writable: tuple[str, ...] = ()
    agents: dict[str, AgentConfig] = field(default_factory=dict)
    stages: dict[str, StageConfig] = field(default_factory=dict)

    def pauses_after(self, stage: Stage) -> bool:
        """Whether the pipeline waits for a person after this stage. By default, it does only after the plan."""
        pause = self.stages.get(stage, StageConfig()).pause
        if pause is None:
            return stage is Stage.PLAN
        return pause

    def hook(self, when: Literal["pre", "post"], phase: Phase) -> str:
        """Return the script to run before or after a phase, or ""."""
        key = f"{when}_{phase}"
        return self.hooks.get(key) or self.hooks.get(key.replace("-", "_"), "")

    def commands(self) -> dict[str, str]:
        """Return everything that these settings would have woodlot run or let an agent do, by key."""
        commands = {
            "setup_script": self.setup_script,
            "validation_command": self.validation_command,
            "baseline_command": self.baseline_command,
            "check_runner": shlex.join(self.check_runner),
            "dev_command": self.dev_command,
            "cleanup_script": self.cleanup_script,
            "notify_command": self.notify_command,
            "forge_url": self.forge_url.rstrip("/"),
            "agent": "" if self.agent in BUILT_IN else self.agent,
            "confine": self.confine if self.confine == "never" else "",
            "confine_writable": shlex.join(self.confine_writable),
            "also": shlex.join(self.also),
            **{f"hooks.{key}": script for key, script in self.hooks.items()},
            **{f"agents.{key}": shlex.join(agent.command + agent.args) for key, agent in self.agents.items()},
        }
        for name, agent in self.agents.items():
            commands[f"agents.{name}.confine_writable"] = shlex.join(agent.confine_writable)
        return {key: text for key, text in commands.items() if text}


_HOOKS = [f"{when}_{phase}" for when in ("pre", "post") for phase in Phase]
_SUBTABLES: dict[str, type[Struct]] = {"agents": AgentConfig, "stages": StageConfig}

# worktree-flow's name for each phase, and woodlot's.
_WORKTREE_FLOW_PHASES = {
    "create": "created",
    "init": "initialized",
    "validate": "validated",
    "implement": "implementing",
    "review": "human-manual-review",
    "merge": "merged",
    "cleanup": "cleaned",
}


def parse_config(table: dict[str, Any], source: str) -> Config:
    """Check a parsed TOML table, and return it as a Config. `source` names the file in errors."""
    advice = _worktree_flow_advice(table)
    if advice:
        raise BadInput(
            f"{source} has worktree-flow keys that woodlot does not use",
            output="\n".join(advice),
            hint="rename or delete each, as listed",
        )
    _check_keys(table, Config.__struct_fields__, "", source)
    config = _convert(table, source)

    hook_names = _HOOKS + [key.replace("-", "_") for key in _HOOKS]
    _check_keys(config.hooks, hook_names, "hooks.", source)
    stage_names = [stage for stages in STAGES.values() for stage in stages]
    _check_keys(config.stages, stage_names, "stages.", source)
    for section, kind in _SUBTABLES.items():
        for name, subtable in table.get(section, {}).items():
            _check_keys(subtable, kind.__struct_fields__, f"{section}.{name}.", source)
    _check_values(config, source)
    return config


def layered(lower: dict[str, Any], upper: dict[str, Any]) -> dict[str, Any]:
    """Return the settings of `upper` over those of `lower`. Tables merge key by key, and other values replace."""
    merged = dict(lower)
    for key, value in upper.items():
        if isinstance(value, dict) and key in lower:
            merged[key] = layered(lower[key], value)
        else:
            merged[key] = value
    return merged


def _convert(table: dict[str, Any], source: str) -> Config:
    """Convert a table to a Config, or raise BadInput that names the setting with the wrong type."""
    # Each setting is tried alone, because msgspec's errors do not name the keys of a table.
    for key, value in table.items():
        if isinstance(value, dict):
            for inner_key, inner_value in value.items():
                _check_type(key, {inner_key: inner_value}, f"{key}.{inner_key}", source)
        else:
            _check_type(key, value, key, source)

    try:
        return msgspec.convert(table, Config)
    except msgspec.ValidationError as error:  # an empty table where a value belongs
        raise BadInput(f"{source}: {error}", hint="correct that key") from None


def _check_type(key: str, value: object, label: str, source: str) -> None:
    """Raise BadInput if the value has the wrong type for a top-level key. `label` names the setting in the error."""
    try:
        msgspec.convert({key: value}, Config)
    except msgspec.ValidationError as error:
        cause, _, location = str(error).replace(" | null", "").partition(" - at ")
        if "enum" in cause:
            choices = get_args(Config.__annotations__[key])
            if choices:
                cause = f"Expected one of {', '.join(sorted(filter(None, choices)))}"
        # msgspec writes a table's key as `[...]`. What follows it is the path within that entry.
        inner_path = location.strip("`").partition("[...]")[2]
        raise _invalid(source, label + inner_path, cause) from None


def _check_keys(keys: Iterable[str], valid: Sequence[str], prefix: str, source: str) -> None:
    """Raise BadInput for the first key that is not valid, and suggest the nearest one that is."""
    for key in keys:
        if key not in valid:
            from difflib import get_close_matches  # slow to import, and needed only for a mistake

            same_subject = [name for name in valid if name.partition("_")[0] == key.partition("_")[0]]
            nearest = get_close_matches(key, same_subject or valid, n=1, cutoff=0)[0]
            raise BadInput(f"{source}: unknown key {prefix}{key}", hint=f"the nearest valid key is {nearest}")


def _check_values(config: Config, source: str) -> None:
    """Raise BadInput for a setting that has the right type, but an unusable value."""
    for key, value in (msgspec.structs.asdict(config) | config.commands()).items():
        if isinstance(value, str) and "\0" in value:
            raise _invalid(source, key, "Expected no NUL character")
    status_file = PurePosixPath(config.status_file_path)
    if status_file.is_absolute() or not status_file.parts or {"..", ".git"} & set(status_file.parts):
        raise _invalid(source, "status_file_path", "Expected a file's path inside the worktree")
    if "{name}" not in config.branch_format:
        raise _invalid(source, "branch_format", "Expected {name} somewhere in it")
    if config.web_url and not re.fullmatch(r"https?://[\w.:\[\]-]+/?", config.web_url):
        raise _invalid(
            source, "web_url", "Expected an address with no path, such as https://desk.example.com"
        )
    if config.forge_url and not re.fullmatch(
        r"https?://[\w.:\[\]-]+(/[\w./-]*)?", config.forge_url, re.ASCII
    ):
        raise _invalid(source, "forge_url", "Expected the server's address, such as https://git.example.com")
    if not all(re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name) for name in config.ports):
        raise _invalid(source, "ports", "Expected names made of letters, digits and _")


def _invalid(source: str, key: str, cause: str) -> WoodlotError:
    """Return the error for a setting with an invalid value."""
    return BadInput(f"{source}: {key}: {cause}", hint=f"correct {key} in that file")


def _worktree_flow_advice(table: dict[str, Any]) -> list[str]:
    """Return a line for each worktree-flow key that woodlot lacks, which says what to use in its place."""
    replacements = {}
    if "review_script" in table:
        replacements["review_script"] = _equivalent_hook("pre_review")

    for key in _keys(table.get("validation")):
        if key.endswith("_command"):
            replacement = "validation_command (join several with &&)"
        elif key == "timeout":
            replacement = "script_timeout"
        else:
            replacement = ""
        replacements[f"validation.{key}"] = replacement

    for section in _keys(table.get("lifecycle")):
        for key in _keys(table["lifecycle"][section]):
            replacements[f"lifecycle.{section}.{key}"] = _equivalent_hook(key) if section == "hooks" else ""

    lines = []
    for key, replacement in replacements.items():
        if replacement:
            lines.append(f"{key}: use {replacement}")
        else:
            lines.append(f"{key}: woodlot has none; delete it")
    return lines


def _equivalent_hook(key: str) -> str:
    """Return woodlot's setting for one of worktree-flow's hooks, or "" if it has none."""
    when, _, step = key.partition("_")
    phase = _WORKTREE_FLOW_PHASES.get(step, step)
    if when in ("pre", "post") and phase in _WORKTREE_FLOW_PHASES.values():
        return f"hooks.{when}_{phase}"
    return ""


def _keys(value: object) -> list[str]:
    """Return the keys of a table, or none if the value is not a table."""
    return list(value) if isinstance(value, dict) else []
