"""The files that woodlot itself keeps.

It may use `system` and `model`.
"""
