"""woodlot's settings, and the rules that a file of them must follow.

`config.Config` lists every setting with its default. `store.settings` reads the user's file and the repository's, and
`config.parse_config` checks each. `user_limits` then drops any setting of the repository that would loosen one of the
user's limits, and `config.layered` puts the rest over the user's.

`shims` holds the text of the two scripts that `woodlot init --shims` writes.
"""
