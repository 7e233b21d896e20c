"""Beginning and ending a feature: making or adopting its worktree, removing it, and bringing it back.

It may use `landing` and all below it.
"""
