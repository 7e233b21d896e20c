"""Showing a commit's files to toolchain detection. A commit, because an agent can edit its worktree."""

from woodlot.model.checks.toolchains import Commands, Folder, detect
from woodlot.system import files, programs
from woodlot.system.git import Git

_PYTHON_FILES = ("*.py", "*.toml", "*.ini", "*.cfg", "*requirements*.txt")


def detect_commands(git: Git, commit: str, *, own_check: bool = False) -> Commands:
    top = dict(row.split("\t", 1)[::-1] for row in git.fields("ls-tree", "-z", commit))
    below: dict[str, list[str]] = {name: [] for name, kind in top.items() if " tree " in kind}
    if folders := [f"{name}/" for name in below]:
        for path in git.fields("--literal-pathspecs", "ls-tree", "-z", "--name-only", commit, "--", *folders):
            folder, _, name = path.partition("/")
            below[folder].append(name)
    top_folder, *others = (
        _folder(git, commit, *item)._replace(own_check=own_check)
        for item in [("", list(top)), *below.items()]
    )
    return detect(top_folder, others)


def _folder(git: Git, commit: str, path: str, names: list[str]) -> Folder:
    tree = f"{commit}:{path}"
    return Folder(
        path,
        names,
        read=lambda name: _manifest(git, f"{tree}{'/' if path else ''}{name}"),
        has=lambda name: git.resolve(f"{tree}{'/' if path else ''}{name}") is not None,
        mentions=lambda word: (
            git.run("grep", "-qF", word, tree, "--", *_PYTHON_FILES, accept=(0, 1)).code == 0
        ),
        installed=lambda program: programs.find(program, git.env) is not None,
    )


def _manifest(git: Git, blob: str) -> str:
    """One that is too large to be a manifest is taken as empty."""
    if int(git.text("cat-file", "-s", blob)) > files.LONGEST_TEXT:
        return ""
    return git.text("cat-file", "blob", blob)
