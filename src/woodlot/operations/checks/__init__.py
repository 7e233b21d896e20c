"""Running the validation command: in a worktree, or in a trial's clean checkout.

It may use `worktree`, `repository` and `core`.
"""
