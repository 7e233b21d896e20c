"""A set-up checkout of a feature's base, which answers "did this fail before my change?".

An agent's shell may be able to write only its worktree and the temporary folder. So this is a clone in that folder,
made by the caller, and nothing in the repository or the fleet folder is touched.
"""

import os
import shlex
import time
from contextlib import suppress
from pathlib import Path

from woodlot.model.errors import CheckError, Conflict
from woodlot.model.features.record import Feature
from woodlot.operations.core.workspace import Site, Workspace, as_group
from woodlot.operations.repository.trust import require_trust
from woodlot.operations.worktree.copies import copy_into
from woodlot.operations.worktree.scripts import labelled, skips
from woodlot.operations.worktree.submodule_commits import local_submodule_source
from woodlot.operations.worktree.variables import feature_environment
from woodlot.store.damage import DamagedFile
from woodlot.system import files, folders, locks, ports
from woodlot.system.environment import Environment
from woodlot.system.git import Git
from woodlot.system.scripts import run_script
from woodlot.system.submodules import declared_submodules

# macOS deletes each temporary file that nobody has read for three days, and leaves the rest of its folder.
_LONGEST_REUSE = 2 * 86400


def base_checkout(workspace: Workspace) -> Site:
    """Return a set-up checkout of the feature's base, beside those of its other repositories.

    It is set up once for each base, or again after two days, and what an earlier command changed there is undone.
    """
    place = _own_folder(workspace.lead.feature, workspace.fleet.env)
    sites = _sites_in(workspace, place)
    stamp = (
        place / ".set-up"
    )  # the trees that set-up left, then the bases and scripts that they were made from
    wanted = "\n".join(f"{member.feature.base_commit}\n{member.setup_script}" for member in sites)
    gits = {member: member.repository.git.at(site.folder) for member, site in sites.items()}

    with locks.lock(place / ".lock", "setting up the base"):
        trees, _, made_for = (files.read_text(stamp) or "").partition("\n")
        is_recent = time.time() - files.modified_at(stamp) < _LONGEST_REUSE
        is_reusable = is_recent and made_for == wanted and all(map(_reset_to, gits.values(), trees.split()))
        if not is_reusable:
            stamp.unlink(missing_ok=True)
            for member, site in sites.items():
                _clone(member, site, gits[member])
            for member in workspace.set_up_order:
                _set_up(member, sites[member], place / ".log")
            trees = " ".join(map(_tree_of_all_files, gits.values()))
            files.write_atomically(stamp, f"{trees}\n{wanted}".encode())
        for member, git in gits.items():
            git.run("reset", "--quiet", member.feature.base_commit)
    return sites[workspace]


def _sites_in(workspace: Workspace, place: Path) -> dict[Workspace, Site]:
    """Return where each member's checkout goes in `place`, and its ports."""
    unused_ports = iter(ports.trial_ports())  # a server of the feature's must not answer for the base
    sites = {}
    for member in workspace.members:
        feature = member.feature
        folder = place / (feature.member.path if feature.group else member.repository.root.name)
        own_ports = dict(zip(feature.ports, unused_ports, strict=False))
        sites[member] = Site(folder, own_ports, feature.id, f"{feature.compose_project}-base")
    return as_group(sites)


def _reset_to(git: Git, tree: str) -> bool:
    """Give a checkout exactly the files of `tree`, and those that git ignores. Return whether that worked."""
    if git.run("read-tree", "--reset", "-u", "--no-recurse-submodules", tree, accept=(0, 128)).code != 0:
        return False
    git.run("clean", "-fdq")
    return True


def _tree_of_all_files(git: Git) -> str:
    git.run("add", "--all")
    return git.text("write-tree")


def remove_base_checkout(workspace: Workspace) -> None:
    places = {_place(workspace.feature, workspace.fleet.env)}
    with suppress(DamagedFile):  # a removal always works
        places.add(_place(workspace.feature, workspace.launch_environment))
    for place in places:
        if _is_ours(place):
            folders.delete(place)


def _place(feature: Feature, env: Environment) -> Path:
    """Return the temporary folder that holds the feature's base checkout."""
    return Path(env.get("TMPDIR") or "/tmp").resolve() / f"woodlot-base-{feature.id}"


def _is_ours(place: Path) -> bool:
    """Whether the folder exists and belongs to this user."""
    return place.is_dir() and place.lstat().st_uid == os.getuid()


def _own_folder(feature: Feature, env: Environment) -> Path:
    """Make the folder for the base checkout, and return it. Raise if it belongs to another user."""
    place = _place(feature, env)
    place.mkdir(mode=0o700, exist_ok=True)
    if not _is_ours(place):
        raise Conflict(f"{place} belongs to another user", hint="set TMPDIR to a folder of your own")
    return place


def _clone(workspace: Workspace, site: Site, git: Git) -> None:
    """Make a clone that cannot push, check the base out there, and copy the included files in."""
    folders.delete(site.folder)
    site.folder.parent.mkdir(parents=True, exist_ok=True)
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
    """Update the submodules and run the set-up script in the base checkout. Raise if either fails."""
    require_trust(workspace.fleet, workspace.repository, workspace.settings)
    steps = {"the update of the submodules": _submodule_update(workspace, site)}
    if workspace.setup_script and not skips(workspace, "set-up", workspace.setup_script, site):
        steps[labelled("set-up of the base", workspace.setup_script)] = workspace.setup_script

    for what, script in steps.items():
        if not script:
            continue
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
    """Return the command that checks the submodules out, from local copies if it can, or "" if there are none."""
    declared = declared_submodules(workspace.repository.git.at(site.folder))
    if not declared:
        return ""
    options = ["-c", "protocol.file.allow=always"]
    for name, path in declared.items():
        source = local_submodule_source(workspace, name, path)
        if source:
            options += ["-c", f"submodule.{name}.url={source}"]
    return shlex.join(["git", *options, "submodule", "update", "--init", "--recursive"])
