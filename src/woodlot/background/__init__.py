"""The processes that woodlot starts for itself: the supervisor, its jobs, and an agent's pane.

It may use all but `cli` and `hook`.
"""
