"""Letting a person in from elsewhere.

It may use `repository` and `core`.
"""
