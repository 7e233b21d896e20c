"""Handing work to agents. This package may use `features`, `queries` and every package below them.

`spawn.spawn` takes one `Order`. It checks that the caller may run that agent, and makes up a name if there is none. If
nothing can hold the work back, it then creates the feature and launches its agent, here or on a host (`on_host`).

Otherwise `enqueue` turns the order into a `QueuedTask` and stores it. `start` later turns each task that is due back
into an order, creates its feature, launches the agent, and only then takes the task out of the queue.

`attempts`, `from_list` and `from_issues` make several orders at once, which always go through the queue.
`queued_or_started` has the commands that accept either a feature or a queued task.
"""
