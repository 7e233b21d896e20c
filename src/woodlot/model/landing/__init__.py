"""The decisions on the way from an approved feature to its target branch.

For local merges, `merge_order` orders several features so that few of them conflict. For a feature that is built on
another, `stacks` says when its parent has a new version to follow.

For a pull request, `pull_requests` first writes the description. Each poll of the forge then gives a
`PullRequestStatus`. `ci` reduces its checks to one `CiStatus`, and `pull_requests` decides whether the failures go
back to the agent or the feature needs a person. `merge_queue` adds what GitHub's merge queue did with it.
"""
