"""Whether the hooks are installed, and deny what they must."""

import json
import shlex
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from woodlot.clients.claude_settings import claude_hooks
from woodlot.clients.hook_settings import guard_command, set_hooks
from woodlot.model.errors import WoodlotError
from woodlot.model.features.record import BY_SETTING
from woodlot.model.settings.config import Config
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.doctor.finding import Finding
from woodlot.store.launchers import install_launchers
from woodlot.store.settings import read_settings, users_config
from woodlot.system import bubblewrap, programs


def guard_findings(fleet: Fleet, settings: Path, *, required: bool, guarding: bool) -> Iterator[Finding]:
    """`guarding`: there are features, without which the hook denies nothing."""
    mend = partial(_install_again, fleet, settings)
    line = guard_command(settings, fleet.home)
    if line is None:
        if required:
            yield Finding(f"woodlot's hooks are missing from {settings}", "put them back", mend)
        return
    registry = str(fleet.home.registry)
    # Only a shell call loads the parser.
    for tool, given in (
        ("Write", {"file_path": registry}),
        ("Bash", {"command": f"rm {shlex.quote(registry)}"}),
    ):
        result = programs.run(
            ["sh", "-c", line],
            cwd=Path("/"),
            env=fleet.env,
            stdin=json.dumps(
                {"hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": given, "cwd": "/"}
            ),
            accept=programs.ANY_EXIT,
            timeout=20,
        )
        if result.code != 0 or (guarding and '"deny"' not in result.out):
            said = result.err.strip().partition(". Ask the user")[0] or "it denied nothing"
            fix = "write its launchers again; if it still fails, reinstall woodlot"
            yield Finding(f"the hook in {settings} does not work on a {tool} call: {said}", fix, mend)
            return


def _install_again(fleet: Fleet, settings: Path) -> None:
    install_launchers(fleet.home)
    fleet.home.guard_index.unlink(missing_ok=True)
    set_hooks(settings, fleet.home, claude_hooks(fleet.home))


# FOLDED IN: Whether agents that are spawned here will be confined.


def examine_confinement(fleet: Fleet) -> tuple[str, list[Finding]]:
    """What nobody can mend, as on macOS, is said and is no finding."""
    config = Config()
    with suppress(WoodlotError, OSError):  # bad settings are a finding of their own
        config = users_config(fleet.home)
        config = read_settings(fleet.home, fleet.repository_at(fleet.cwd)).config
    if config.confine == "never":
        return f"off, as {BY_SETTING}", []
    obstacle = bubblewrap.obstacle(fleet.env)
    if obstacle is None:
        return "on", []
    is_required = config.confine == "always"
    findings = []
    if obstacle.remedy or is_required:
        problem = f"agents cannot {'start' if is_required else 'be confined'}: {obstacle.why}"
        ways = [obstacle.remedy, f'put confine = "never" in {fleet.home.config}']
        findings.append(Finding(problem, ", or ".join(filter(None, ways))))
    return f"off, as {obstacle.why}", findings
