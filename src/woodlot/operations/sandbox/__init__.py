"""Confining the code that an agent wrote, and the agent itself.

`mode.py` says whether a feature is confined. If it is, `sandbox.py` gives the words and variables to start a process
with: the agent, a script (a check, a trial's set-up, a hook, the dev server) or a second opinion. All three start from
`policy.py`, in which everything is read-only but temporary folders, tools' caches (`caches.py`) and what
`confine_writable` names. Each then adds its own folder. `system/platforms/sandbox.py` enforces the policy, and
`self_check.py` tries it first.

git needs more care, because all worktrees share one git directory. An agent works for hours and must see the branches
move, so it gets the real one, mostly read-only. A script gets a private copy of the config, hooks and refs, since
set-up and commit hooks write those (`git_directory.py`; on macOS also `redirected_git.py`). Both get settings that
stop a push (`git_settings.py`). Both can write the object store, so `system/object_backup.py` keeps what it holds.

`refused_writes.py` keeps the writes that were stopped, for `show`. Where no sandbox can run, `watcher.py` reports
what changed instead.
"""
