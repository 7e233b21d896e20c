"""What a feature is and how it may change. This package is pure: it uses no files, processes or clocks.

`features.record.Feature` is the central type: the stored record of one piece of work. An operation reads a record,
observes the outside world, asks a function here what to do, and saves the new record that one of the `transitions`
returns. It then returns a `results.Result`, or raises an `errors.WoodlotError`.

The other subpackages hold the types and decisions of one subject each, and most are named after the package in
`operations` that acts on them. `text` formats text for people, and `shared_names` has the file and variable names
that the hook also uses.
"""
