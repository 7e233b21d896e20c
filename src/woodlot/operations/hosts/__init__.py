"""Reaching features on other machines. The gate stays here, so nothing that a host says is taken on trust.

It may use `repository` and `core`.
"""
