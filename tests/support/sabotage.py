"""Runs woodlot so that it builds a wrong commit to land: `sabotaged HOW ARGS...`"""

import subprocess
import sys


def _git(*args, stdin=""):
    result = subprocess.run(["git", *args], input=stdin, text=True, capture_output=True, check=True)
    return result.stdout.strip()


def _with_file(commit, name, text):
    """Return the commit's tree with one file replaced, or removed if `text` is empty."""
    rows = [row for row in _git("ls-tree", commit).split("\n") if not row.endswith(f"\t{name}")]
    if text:
        blob = _git("hash-object", "-w", "--stdin", stdin=text)
        rows.append(f"100644 blob {blob}\t{name}")
    return _git("mktree", stdin="\n".join(rows) + "\n")


def _commit(tree, message, *parents):
    parent_flags = []
    for parent in parents:
        parent_flags += ["-p", parent]
    return _git("commit-tree", tree, "-m", message, *parent_flags)


def _amended(good, name, text):
    """Return a commit like `good`, with one file replaced or removed."""
    message = _git("log", "-1", "--format=%B", good)
    parents = _git("rev-parse", f"{good}^@").split()
    return _commit(_with_file(good, name, text), message, *parents)


def _with_history(good, message):
    """Return a commit with the files of `good`, whose parent has a secret file as well."""
    with_secret = _commit(_with_file(good, "key", "secret"), message, good)
    return _commit(f"{good}^{{tree}}", message, with_secret)


# Each takes the commit that should land, and returns a wrong one.
BREAKS = {
    "adds a file": lambda good: _amended(good, "extra.py", "x"),
    "alters an approved file": lambda good: _amended(good, "form.py", "not approved"),
    "drops an approved file": lambda good: _amended(good, "form.py", ""),
    "drops a file of the target": lambda good: _amended(good, "README.md", ""),
    "adds an empty commit": lambda good: _commit(f"{good}^{{tree}}", "Unreviewed words", good),
    "hides a file in history": lambda good: _with_history(good, "Add login"),
}


def main():
    from woodlot.cli.main import main as woodlot
    from woodlot.operations.landing import pr, train

    spoil = (BREAKS | {"raises": lambda _: 1 / 0})[sys.argv.pop(1)]
    for module, name in ((train, "combine"), (pr, "approved_commit")):
        builder = getattr(module, name)
        setattr(module, name, lambda *args, builder=builder: spoil(builder(*args)))
    woodlot()
