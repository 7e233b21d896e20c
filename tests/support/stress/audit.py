"""What must hold when a run is over, judged by git and by the files that woodlot documents."""

from collections import Counter

from support.project import CONFIG
from support.stress.lifecycle import LIBRARY

_INITIAL_FILES = {"README.md", ".gitignore", CONFIG}


def audit(project, library, report):
    """Return a line for each thing that is lost or wrong."""
    project.woodlot("list")
    in_project = {path: text for path, text in report.landed.items() if not path.startswith(LIBRARY)}
    in_library = {
        path.removeprefix(f"{LIBRARY}/"): text
        for path, text in report.landed.items()
        if path not in in_project
    }
    reverted = {path.removeprefix(f"{LIBRARY}/") for path in report.reverted}
    return [
        *_check_landed_files(project, in_project, reverted),
        *_check_landed_files(library, in_library, reverted),
        *_check_repository(project),
        *_check_repository(library),
        *_check_records(project.world, report),
    ]


def _check_landed_files(project, landed, reverted):
    """Check that main has each approved file once, and has never had any other."""
    on_main = project.files_on("main") - _INITIAL_FILES
    ever_on_main = set(project.git("log", "--name-only", "--no-renames", "-m", "--format=", "main").split())
    log_lines = Counter(project.git("log", "--no-merges", "--format=%s", "--name-only", "main").split("\n"))

    for path in ever_on_main - _INITIAL_FILES:
        if path not in landed:
            yield f"{path} reached main unapproved"
        if path.endswith("/needs.py"):
            yield f"main was red, with {path}"

    for path, text in landed.items():
        if path not in on_main or project.read(path) != text:
            yield f"{path} is gone"
        if log_lines[path] != (3 if path in reverted else 1):
            yield f"{path} is in {log_lines[path]} commits"


def _check_repository(project):
    """Check that main only moved forward, and that the main checkout and git's storage are intact."""
    for tip in project.git("log", "-g", "--format=%H", "main").split():
        if project.git("merge-base", tip, "main") != tip:
            yield f"main was moved back from {tip}"

    status = project.status()
    if status != "?? mine.txt":
        yield f"the main checkout has changed: {status}"

    fsck = project.world.run("git", "fsck", "--no-dangling", cwd=project.root, code=None)
    if fsck.returncode:
        yield f"git fsck: {fsck.stdout}{fsck.stderr}"


def _check_records(world, report):
    """Check that each expected event is logged once, and that every feature still has a record."""
    logged = Counter()
    for event in world.events():
        is_revert = event["feature"].startswith("revert-")  # a killed one is given up, and begun anew
        if event["event"] in ("spawned", "abandoned", "done") and not is_revert:
            logged[event["feature"], event["event"]] += 1

    for key in report.events - logged:
        yield f"event {key} is missing"
    for name, event in logged - report.events:
        # A start that never reached its host is taken back, and its repeat is another start.
        if not (event == "spawned" and name in report.on_the_host):
            yield f"event {(name, event)} is doubled"

    archived = {record["name"] for record in world.archive()}
    recorded = archived | world.registry()["features"].keys()
    expected = {name for name, _ in report.events}
    for name in expected - recorded:
        yield f"the record of {name} is gone"
