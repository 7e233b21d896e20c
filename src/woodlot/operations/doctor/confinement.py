"""Whether agents that are spawned here will be confined."""

from contextlib import suppress

from woodlot.model.config import Config
from woodlot.model.problem import Problem
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.doctor.finding import Finding
from woodlot.operations.sessions.confine import old_folder
from woodlot.operations.worktree.walls import confinement
from woodlot.store.settings import read_settings, users_config
from woodlot.system import bubblewrap


def examine_confinement(fleet: Fleet) -> tuple[str, list[Finding]]:
    """What nobody can mend, as on macOS, is said and is no finding."""
    config = Config()
    with suppress(Problem, OSError):  # bad settings are a finding of their own
        config = users_config(fleet.home)
        config = read_settings(fleet.home, fleet.repository_at(fleet.cwd)).config
    mode = confinement(fleet, config)
    if config.confine == "never":
        return 'off, as confine = "never"', []
    if mode == "never":
        return "off, as {}; to switch it on, {}".format(*old_folder(fleet)), []
    if not (found := bubblewrap.obstacle(fleet.env)):
        return "on" if mode == "always" else "on for the built-in agents", []
    problem = f"agents cannot {'start' if mode == 'always' else 'be confined'}: {found.why}"
    fix = ", or ".join(filter(None, [found.remedy, f'put confine = "never" in {fleet.home.config}']))
    return f"off, as {found.why}", [Finding(problem, fix)] * bool(found.remedy or mode == "always")
