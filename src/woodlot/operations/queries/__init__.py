"""Reading the state of features. Nothing here changes one. This package may use `landing` and every package below it.

`status` is the centre: it turns each record into the `FeatureView` that `list` prints. It first asks any hosts, then
reads the queue and the registry, then asks git about all worktrees at once (`ahead_behind`, `merge_obstacles`), and
combines that with each agent's activity. `queued` gives queued tasks the same shape, and `details` adds what only
`show` and the dashboard need.

`live_status` caches the slow parts for a display that stays open, and `wait` polls until features reach a state.
`diff`, `history`, `phase` and `repositories` each answer the commands of that subject.
"""
