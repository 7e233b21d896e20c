"""Looking: a feature's state, its change, its events and its history. Nothing here changes a feature.

It may use `landing` and all below it.
"""
