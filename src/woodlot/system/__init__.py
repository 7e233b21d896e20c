"""The programs and operating-system services that woodlot drives: git, tmux, ssh, processes, files and locks.

Nothing here decides what happens to a feature. The layers above do that, and pass in the folder and the
environment to use. Of woodlot's other packages, only `model` may be imported.

`programs.run` starts a program with a time limit, and raises on an unexpected exit code. `Git`, `Tmux` and
`Ssh` are built on it. A user's own commands go through `scripts`, which runs each under a `script_monitor`
process.

A feature meets the git modules in this order: `repository` finds the project, `worktrees` adds a checkout,
`snapshot` turns its files into a tree, `diffs` describes that tree for review, and `checkout` puts the merged
files in place. `git_recovery` and `git_damage` repair what a kill or a power cut leaves behind.

The hook imports `activity_log`, `git_markers`, `lock_notes` and `platforms/identity`, which must stay quick to import.
"""
