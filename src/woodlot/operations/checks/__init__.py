"""Running the validation command: in a worktree, in a trial's clean checkout, or on `check_runner`.

It may use `worktree`, `repository` and `core`.
"""
