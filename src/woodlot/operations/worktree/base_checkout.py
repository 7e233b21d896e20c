"""A set-up checkout of a feature's base, which answers "did this fail before my change?".

An agent's shell may be able to write only its worktree and the temporary folder. So this is a clone in that folder,
made by the caller, and nothing in the repository or the fleet folder is touched.
"""

import os
import shlex
from contextlib import suppress
from pathlib import Path

from woodlot.model.errors import CheckError, Conflict
from woodlot.model.features.record import Feature
from woodlot.operations.core.workspace import Site, Workspace
from woodlot.operations.repository.trust import require_trust
from woodlot.operations.worktree.copies import copy_into
from woodlot.operations.worktree.scripts import labelled, skips
from woodlot.operations.worktree.submodules import declared_submodules, main_copy
from woodlot.operations.worktree.variables import feature_environment
from woodlot.store.damage import DamagedFile
from woodlot.system import files, folders, locks, ports
from woodlot.system.environment import Environment
from woodlot.system.git import Git
from woodlot.system.scripts import run_script


def base_checkout(workspace: Workspace) -> Site:
    """Set up once for each base. What an earlier command changed there is undone."""
    feature, place = workspace.feature, _own_folder(workspace.feature, workspace.fleet.env)
    # A server of the feature's must not answer for the base.
    own_ports = dict(zip(feature.ports, ports.trial_ports(), strict=False))
    site = Site(
        place / workspace.repository.root.name, own_ports, feature.id, f"{feature.compose_project}-base"
    )
    git, stamp = workspace.repository.git.at(site.folder), place / ".set-up"
    wanted = f"{feature.base_commit}\n{workspace.setup_script}"
    with locks.lock(place / ".lock", "setting up the base"):
        tree, _, made_for = (files.read_text(stamp) or "").partition("\n")
        if made_for == wanted and git.run("read-tree", "--reset", "-u", tree, accept=(0, 128)).code == 0:
            git.run("clean", "-fdq")
        else:
            stamp.unlink(missing_ok=True)
            _clone(workspace, site, git)
            _set_up(workspace, site, place / ".log")
            git.run("add", "--all")
            files.write_atomically(stamp, f"{git.text('write-tree')}\n{wanted}".encode())
        git.run("reset", "--quiet", feature.base_commit)
    return site


def remove_base_checkout(workspace: Workspace) -> None:
    places = {_place(workspace.feature, workspace.fleet.env)}
    with suppress(DamagedFile):  # a removal always works
        places.add(_place(workspace.feature, workspace.launch_environment))
    for place in places:
        if _is_ours(place):
            folders.delete(place)


def _place(feature: Feature, env: Environment) -> Path:
    return Path(env.get("TMPDIR") or "/tmp").resolve() / f"woodlot-base-{feature.id}"


def _is_ours(place: Path) -> bool:
    return place.is_dir() and place.lstat().st_uid == os.getuid()


def _own_folder(feature: Feature, env: Environment) -> Path:
    (place := _place(feature, env)).mkdir(mode=0o700, exist_ok=True)
    if not _is_ours(place):
        raise Conflict(f"{place} belongs to another user", hint="set TMPDIR to a folder of your own")
    return place


def _clone(workspace: Workspace, site: Site, git: Git) -> None:
    folders.delete(site.folder)
    source = str(workspace.repository.git_dir)
    git.in_folder(site.folder.parent).run(
        "clone", "-q", "--shared", "--no-checkout", source, str(site.folder)
    )
    git.run("remote", "set-url", "--push", "origin", "nowhere")
    git.run("config", "lfs.storage", f"{source}/lfs")
    git.run(
        "-c", "core.hooksPath=/dev/null", "checkout", "--quiet", "--detach", workspace.feature.base_commit
    )
    copy_into(workspace, site)


def _set_up(workspace: Workspace, site: Site, log: Path) -> None:
    require_trust(workspace.fleet, workspace.repository, workspace.settings)
    steps = {"the update of the submodules": _submodule_update(workspace, site)}
    if workspace.setup_script and not skips(workspace, "set-up", workspace.setup_script, site):
        steps[labelled("set-up of the base", workspace.setup_script)] = workspace.setup_script
    for what, script in filter(lambda step: step[1], steps.items()):
        with workspace.fleet.report.running(f"Running {what}") as progress:
            outcome = run_script(
                script,
                cwd=site.folder,
                env=feature_environment(workspace, site),
                caller_env=workspace.fleet.env,
                log=log,
                timeout=workspace.config.script_timeout,
                progress=progress,
                lingers=True,
            )
        if outcome.code != 0:
            raise CheckError(f"{what} failed", output=outcome.tail(), hint=f"its output is in {log}")


def _submodule_update(workspace: Workspace, site: Site) -> str:
    declared = declared_submodules(workspace.repository.git.at(site.folder))
    copies = {name: local for name, path in declared.items() if (local := main_copy(workspace, name, path))}
    settings = ["protocol.file.allow=always", *(f"submodule.{name}.url={at}" for name, at in copies.items())]
    options = [word for setting in settings for word in ("-c", setting)]
    return shlex.join(["git", *options, "submodule", "update", "--init", "--recursive"]) * bool(declared)
