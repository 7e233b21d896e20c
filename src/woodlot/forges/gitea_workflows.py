"""Finding the workflow files that Gitea cannot read. It starts no run for one, and reports that nowhere."""

from collections import Counter

import yaml

from woodlot.model.landing.ci import Check
from woodlot.system.git import Git

_OWN_FOLDERS = (".gitea/workflows/", ".forgejo/workflows/")
_FALLBACK_FOLDER = ".github/workflows/"
# Gitea's parser is a port of libyaml. The one in pure Python refuses some tabs that those accept.
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_MAX_SIZE = 1_000_000  # bytes
_MAX_DEPTH = 100  # levels of nesting


class _Invalid(Exception):
    """Says what is wrong with a workflow."""


def invalid_workflows(git: Git, commit: str) -> list[Check]:
    """Return a failed check for each invalid workflow file in the commit."""
    checks = []
    for path, blob, size in _workflow_files(git, commit):
        fault = fault_in(git.text("cat-file", "blob", blob)) if size <= _MAX_SIZE else "it is over 1 MB"
        if fault:
            summary = f"{path} is not a valid workflow, so it does not run: {fault}"
            checks.append(Check(path, "STARTUP_FAILURE", source="workflow file", summary=summary))
    return checks


def _workflow_files(git: Git, commit: str) -> list[tuple[str, str, int]]:
    """Return the path, blob id and size of each workflow file in the commit."""
    listing = ("ls-tree", "-r", "-z", "--long", "--full-tree", commit, "--")
    rows = git.fields(*listing, *_OWN_FOLDERS) or git.fields(*listing, _FALLBACK_FOLDER)
    files = []
    for row in rows:
        about, _, path = row.partition("\t")
        _, kind, blob, size = about.split()
        if kind == "blob" and path.endswith((".yml", ".yaml")):
            files.append((path, blob, int(size)))
    return files


def fault_in(text: str) -> str:
    """Say what makes this text an invalid workflow. Empty if nothing does."""
    data = text.encode(errors="surrogateescape")
    try:
        _check_depth(data)
        _check_workflow(next(iter(yaml.compose_all(data, _LOADER)), None))
    except yaml.YAMLError as error:
        return f"it is not valid YAML: {' '.join(str(error).split())}"
    except _Invalid as error:
        return str(error)
    return ""


def _check_depth(data: bytes) -> None:
    """Refuse YAML that is nested too deeply, as libyaml's composer recurses and would crash the process."""
    depth = 0
    for event in yaml.parse(data, _LOADER):
        if isinstance(event, yaml.CollectionStartEvent):
            depth += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
        if depth > _MAX_DEPTH:
            raise _Invalid("it is nested too deeply")


def _check_workflow(root: yaml.Node | None) -> None:
    """Raise `_Invalid` unless this YAML document has the structure that Gitea needs of a workflow."""
    workflow = _mapping(root, "the file")
    jobs = _mapping(workflow.get("jobs"), "`jobs`")
    if not jobs:
        raise _Invalid("it has no jobs")
    if _is_empty(workflow.get("on")):
        raise _Invalid("it has no `on`")
    _mapping(workflow.get("env"), "`env`")
    for name, job in jobs.items():
        _check_job(name, job)


def _check_job(name: str, node: yaml.Node) -> None:
    if _is_empty(node):
        raise _Invalid(f"the job `{name}` is empty")
    steps = _mapping(node, f"the job `{name}`").get("steps")
    if _is_empty(steps):
        return  # it may call another workflow
    if not isinstance(steps, yaml.SequenceNode):
        raise _Invalid(f"the steps of `{name}` must be a list")
    for step_node in steps.value:
        step = _mapping(step_node, f"each step of `{name}`")
        _mapping(step.get("with"), f"`with` in a step of `{name}`")
        for key in ("name", "run", "uses"):
            if isinstance(step.get(key), yaml.CollectionNode):
                raise _Invalid(f"`{key}` in a step of `{name}` must be text")


def _mapping(node: yaml.Node | None, what: str) -> dict[str, yaml.Node]:
    """Return a YAML mapping's values by key, or nothing if it is absent. `what` names it in an error."""
    if _is_empty(node):
        return {}
    if not isinstance(node, yaml.MappingNode):
        raise _Invalid(f"{what} must be a mapping")
    pairs = [(key.value, value) for key, value in node.value if isinstance(key, yaml.ScalarNode)]
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise _Invalid(f"{what} has `{key}` twice")
    return dict(pairs)


def _is_empty(node: yaml.Node | None) -> bool:
    return node is None or node.tag == "tag:yaml.org,2002:null"
