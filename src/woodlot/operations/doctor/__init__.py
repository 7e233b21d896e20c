"""Finding what is amiss between the registry, git, tmux and the guard, and mending it.

It may use every other package.
"""
