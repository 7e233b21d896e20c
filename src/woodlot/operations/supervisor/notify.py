"""Telling the person that a feature needs them: once per need, in every way that is to hand."""

from contextlib import suppress

from woodlot.model.feature import Feature
from woodlot.model.problem import Problem
from woodlot.model.supervision import needs
from woodlot.model.text import first_line, printable, shortened
from woodlot.model.transitions import blocks
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.sessions.announce import far_away, on_desktop
from woodlot.operations.worktree import scripts
from woodlot.system import programs
from woodlot.system.tmux import Tmux, current_socket


def notify(fleet: Fleet, feature: Feature) -> None:
    # Recorded first: after a kill, a missed notification is better than a doubled one, as `list` still shows it.
    with fleet.registry.transaction() as registry:
        feature = registry.current(feature)
        fresh = {key: text for key, text in needs(feature).items() if key not in feature.notified}
        space = Workspace(fleet, registry.put(blocks.announced(feature, needs(feature))))
    for key, need in fresh.items():
        with suppress(Problem, OSError):  # bad settings, which the next channel reports
            about = f": {first_line(feature.review.message)}" if key == "review" and feature.review else ""
            far_away(
                fleet,
                feature.name,
                printable(shortened(need + about, 1000)),
                "review" if about else "feature",
            )
        message = printable(f"{feature.name}: {shortened(first_line(need), 200)}")
        for channel in (_on_desktop, _in_tmux, _by_command):
            try:
                channel(space, message)
            except (Problem, OSError) as problem:
                fleet.warn(f"a notification for {feature.name} failed: {problem}")


def _on_desktop(space: Workspace, message: str) -> None:
    on_desktop(space.fleet, message)


def _in_tmux(space: Workspace, message: str) -> None:
    feature, env = space.feature, space.fleet.env
    if (
        socket := current_socket(env)
        if feature.host and programs.find("tmux", env)
        else feature.agent and feature.agent.tmux_socket
    ):
        Tmux(socket, env).announce(f"woodlot: {message}")


def _by_command(space: Workspace, message: str) -> None:
    variables = {"NOTIFY_FEATURE": space.feature.name, "NOTIFY_MESSAGE": message}
    command = space.config.notify_command
    scripts.run_if_present(
        space, "notify_command", command, site=scripts.in_main_checkout(space), variables=variables
    )
