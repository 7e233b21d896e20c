"""What must hold when a run is over, judged by git and by the files that woodlot documents."""

from collections import Counter

from support.project import CONFIG


def audit(project, report):
    project.woodlot("list")
    return [*_on_the_target(project, report.landed), *_on_record(project.world, report)]


def _on_the_target(project, landed):
    on_main = project.files_on("main") - {"README.md", ".gitignore", CONFIG}
    ever = set(project.git("log", "--name-only", "--no-renames", "-m", "--format=", "main").split())
    yield from (
        f"{path} reached main unapproved"
        for path in ever - {"README.md", ".gitignore", CONFIG} - landed.keys()
    )
    yield from (
        f"{path} is gone"
        for path, text in landed.items()
        if path not in on_main or project.read(path) != text
    )
    for tip in project.git("log", "-g", "--format=%H", "main").split():
        if project.git("merge-base", tip, "main") != tip:
            yield f"main was moved back from {tip}"
    yield from (f"main was red, with {path}" for path in ever if path.endswith("/needs.py"))
    subjects = Counter(project.git("log", "--no-merges", "--format=%s", "--name-only", "main").split("\n"))
    yield from (f"{path} landed twice" for path in landed if subjects[path] > 1)
    if (status := project.status()) != "?? mine.txt":
        yield f"the main checkout has changed: {status}"
    if (fsck := project.world.run("git", "fsck", "--no-dangling", cwd=project.root, code=None)).returncode:
        yield f"git fsck: {fsck.stdout}{fsck.stderr}"


def _on_record(world, report):
    logged = Counter(
        (event["feature"], event["event"])
        for event in world.events()
        if event["event"] in ("spawned", "abandoned", "done")
    )
    yield from (f"event {key} is missing" for key in report.events - logged)
    for name, event in logged - report.events:
        # A start that never reached its host is taken back, and its repeat is another start.
        if not (event == "spawned" and name in report.on_the_host):
            yield f"event {(name, event)} is doubled"
    recorded = {record["name"] for record in world.archive()} | world.registry()["features"].keys()
    yield from (f"the record of {name} is gone" for name in {name for name, _ in report.events} - recorded)
