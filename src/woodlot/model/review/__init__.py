"""What a reviewer sees of a change, and what they say about it.

`patch` parses git's diff into `FileDiff`s of hunks and numbered lines. From those, `word_diff` pairs old lines with
new ones and finds the changed words, `red_flags` finds what deserves a second look, and `generated_files` recognises
the files that need not be read.

`comments` holds the reviewer's comments, words them for the agent, and parses the replies. `request_id` names the
request that an approval is for.
"""
