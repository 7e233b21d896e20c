"""The gate: freezing a request at `ready`, showing it, and the person's answer.

It may use `sessions` and all below it.
"""
