"""What a host does for a desk that woodlot's usual commands do not: `woodlot guest`. A guest is a desk's feature.

It may use every other package but `doctor` and `access`.
"""
