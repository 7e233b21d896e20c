"""What needs no feature: a repository's config, its accepted commands, its hooks and its remotes.

It may use `core`.
"""
