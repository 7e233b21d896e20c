"""Reaching the target branch: building a merge, clearing it, the last check, pull requests, and `update`.

It may use `review` and all below it.
"""
