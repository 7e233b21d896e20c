"""Whether agents that are spawned here will be confined."""

from contextlib import suppress

from woodlot.model.config import Config
from woodlot.model.feature import BY_SETTING
from woodlot.model.problem import Problem
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.doctor.finding import Finding
from woodlot.store.settings import read_settings, users_config
from woodlot.system import bubblewrap


def examine_confinement(fleet: Fleet) -> tuple[str, list[Finding]]:
    """What nobody can mend, as on macOS, is said and is no finding."""
    config = Config()
    with suppress(Problem, OSError):  # bad settings are a finding of their own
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
