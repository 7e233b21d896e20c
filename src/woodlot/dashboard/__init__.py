"""The terminal dashboard and the review screen, built on Textual.

`app.Woodlot` runs one screen. For the dashboard that is `fleet_screen.FleetScreen`, which adds actions to the table
and the detail pane of `board_screen`. For `woodlot review` it is `review_queue.ReviewQueue`, which opens one
`review_screen.ReviewScreen` after another. That class builds on `amending_screen` (drops and edits), which builds on
`reading_screen` (the diff and its comments).

A diff is drawn in three steps: `layout` turns a `DiffDocument` into rows, `diff_view` scrolls through them, and
`colours` paints those that are visible. `keys` defines every key once, and a key calls the screen's method
`action_NAME`. The screens decide nothing themselves: they call `operations` in threads, through `workers`.
"""
