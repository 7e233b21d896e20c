"""Talking to the forge that has a repository's pull requests and issues.

`forge.Forge` is the interface. `github` implements it through the `gh` program, with the GraphQL in `github_queries`,
and `github_checks` reads the checks in its replies. `gitea` implements it for Gitea and Forgejo through their REST API
(`gitea_api`), and `gitea_workflows` finds the workflow files that those would ignore.

A caller first asks `catalog` for the server and the repository that a remote stands for, and then for a `Forge` there.
It opens a pull request, polls its status, and reads its comments and job logs. A refusal by the forge is raised as
`forge.Refused`, and a failure that is worth retrying as `External`. This package may use `store`, `system` and `model`.
"""
