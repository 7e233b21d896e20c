"""Runs woodlot with a builder that is broken on purpose: `sabotaged HOW ARGS...`"""

import subprocess
import sys


def _git(*args, stdin=""):
    return subprocess.run(
        ["git", *args], input=stdin, text=True, capture_output=True, check=True
    ).stdout.strip()


def _with_file(commit, name, text):
    rows = [row for row in _git("ls-tree", commit).split("\n") if not row.endswith(f"\t{name}")]
    rows += [f"100644 blob {_git('hash-object', '-w', '--stdin', stdin=text)}\t{name}"] * bool(text)
    return _git("mktree", stdin="\n".join(rows) + "\n")


def _commit(tree, message, *parents):
    return _git("commit-tree", tree, "-m", message, *(word for parent in parents for word in ("-p", parent)))


def _amended(good, name, text):
    return _commit(
        _with_file(good, name, text),
        _git("log", "-1", "--format=%B", good),
        *_git("rev-parse", f"{good}^@").split(),
    )


def _with_history(good, message):
    return _commit(f"{good}^{{tree}}", message, _commit(_with_file(good, "key", "secret"), message, good))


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

    breaks = (BREAKS | {"raises": lambda _: 1 / 0})[sys.argv.pop(1)]
    for module, name in ((train, "combine"), (pr, "approved_commit")):
        builder = getattr(module, name)
        setattr(module, name, lambda *args, builder=builder: breaks(builder(*args)))
    woodlot()
