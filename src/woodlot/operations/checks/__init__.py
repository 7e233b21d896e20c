"""Running a repository's validation command, and keeping its results.

- `validation` runs the command in a folder, and returns a `CheckResult`: passed, failed or could not run.
- `trial` makes a fresh checkout of a commit (`temporary_checkout`), runs set-up there, and then validates it. With
  `check_runner`, `runner` does the same on another machine. Only a trial's pass lets a commit land.
- `history` sees every result. It keeps each failure for good, so that a later pass on the same files is known to be
  flaky. It keeps a trial's pass for a few hours, for as long as `inputs` finds nothing else changed.
- `peers` are the commits of a feature's other repositories. A trial checks them out too, and `history` keys on them.

It may use `worktree`, `repository` and `core`.
"""
