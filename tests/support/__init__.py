"""Helpers that run woodlot against real git, tmux and agent clients, in a throwaway HOME.

A test gets a `World` (world.py), which has its own HOME, PATH and tmux server, and ends every process afterwards.
In it, a `Project` (project.py) is a git repository, driven through woodlot's command line as a user would, and each
`Feature` is one of its worktrees. `until` (waiting.py) waits for what happens in the background.

Only two things are imitated: the model (scripted_model.py) and GitHub (github.py). The clients, Gitea, sshd, Slurm
and Chromium are real, and a test that uses one carries a marker (requirements.py).
To save time, most commands are forked from a process that has already imported woodlot (forking.py).
"""
