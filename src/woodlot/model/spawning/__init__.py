"""Turning tasks into features: where tasks come from, and when each may start.

A task comes from the command line, from an issue on a forge (`issues`), or from a Markdown list (`task_list`). One
that cannot start at once becomes a `queue.QueuedTask`.

`queue.plan` then takes a `Situation`, which holds the queue, the features and the limits on agents, and returns a
`Plan`. That says which tasks to start, which agents to resume, and why each of the others has to wait.
"""
