"""What lies beside a commit while it is checked: a commit of each of the feature's other repositories.

A result is a fact about all of them together. A feature in one repository has no peers.
"""

from typing import NamedTuple

from woodlot.operations.core.workspace import Workspace
from woodlot.operations.worktree.submodule_commits import share_submodule_commits


class Peer(NamedTuple):
    """Another repository's part in a check."""

    workspace: Workspace
    commit: str
    base: str  # what that commit is built on

    @property
    def tree(self) -> str:
        return self.workspace.repository.git.tree_of(self.commit)

    @property
    def setup_script(self) -> str:
        """The set-up script that would apply once the commit has landed."""
        return self.workspace.commands_once_landed(self.commit).setup


Peers = tuple[Peer, ...]


def peers_as_they_are(workspace: Workspace) -> Peers:
    """Return the other repositories with the files that their worktrees have now."""
    peers = []
    for other in workspace.others:
        parents = other.parents()
        tree = other.snapshot(store_large=True).tree
        commit = parents[0]
        if tree != other.git.tree_of(commit):
            commit = other.git.private_commit(tree, parents, other.feature.proposed_message or "Check")
        share_submodule_commits(other)
        peers.append(Peer(other, commit, other.fork_point(*parents)))
    return tuple(peers)


def peers_at_their_bases(workspace: Workspace) -> Peers:
    """Return the other repositories without the feature's change."""
    return tuple(
        Peer(other, other.feature.base_commit, other.feature.base_commit) for other in workspace.others
    )


def without_changes(peers: Peers) -> Peers:
    """Return the same repositories, each at what its commit is built on."""
    return tuple(peer._replace(commit=peer.base) for peer in peers)


def has_submitted_trees(peers: Peers) -> bool:
    """Whether each peer has just the files of its request."""
    for peer in peers:
        review = peer.workspace.feature.review
        if review is None or review.tree != peer.tree:
            return False
    return True
