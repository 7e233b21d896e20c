"""Handing work over: `spawn`, the queue, task lists and attempts.

It may use `features`, `queries` and all below them.
"""
