"""Every way in which a feature's record may change.

A transition is a pure function that takes a `Feature` and returns the changed copy, or raises if the change is not
allowed. An operation applies it inside a registry transaction. Each module owns a group of the record's fields.

In a feature's life, `creation` makes the record and `phases` takes it through set-up. `runs` tracks its agent, and
`stages` that agent's pipeline. `reviews` takes it into review and to an approval, `landings` merges or pushes it, and
`phases` removes it. At any point, `blocks` records why it waits for a person, and `hosted` keeps the local record of
a feature on another machine in step with that machine's.
"""
