"""The best dependency tree under given arc scores."""

import numpy as np
from numpy.typing import NDArray


def _find_cycle(heads: list[int]) -> list[int]:
    first_walk = [0] * len(heads)
    for start in range(1, len(heads)):
        node, path = start, []
        while node and not first_walk[node]:
            first_walk[node] = start
            path.append(node)
            node = heads[node]
        if node and first_walk[node] == start:
            return path[path.index(node) :]
    return []


def spanning_tree(scores: NDArray[np.floating]) -> NDArray[np.intp]:
    """Each node's head in the best tree rooted at node 0 (Chu-Liu-Edmonds).

    ``scores[dependent, head]`` has minus infinity on its diagonal. The root's own entry in the result means nothing.
    """
    contractions = []
    while cycle := _find_cycle((heads := scores.argmax(axis=1)).tolist()):
        outside = np.ones(len(scores), bool)
        outside[cycle] = False
        inner, outer = np.array(cycle), outside.nonzero()[0]
        entering = scores[inner][:, outer] - scores[inner, heads[inner], None]
        leaving = scores[outer][:, inner]
        contractions.append((heads, outer, inner[entering.argmax(axis=0)], inner[leaving.argmax(axis=1)]))
        smaller = np.full((len(outer) + 1, len(outer) + 1), -np.inf)  # the cycle becomes the last node
        smaller[:-1, :-1] = scores[outer][:, outer]
        smaller[-1, :-1], smaller[:-1, -1] = entering.max(axis=0), leaving.max(axis=1)
        scores = smaller
    for expanded, outer, entries, exits in reversed(contractions):
        expanded[outer] = np.where(heads[:-1] == len(outer), exits, outer.take(heads[:-1], mode="clip"))
        expanded[entries[heads[-1]]] = outer[heads[-1]]
        heads = expanded
    return heads


def best_heads(log_probabilities: NDArray[np.floating]) -> NDArray[np.intp]:
    """Heads for (words, 1 + words) scores: the likeliest root, and the best tree below it. Column 0 is the root."""
    scores = np.vstack([np.zeros(log_probabilities.shape[1]), log_probabilities])
    root = 1 + log_probabilities[:, 0].argmax()
    scores[:, 0] = scores[root] = -np.inf
    scores[root, 0] = 0
    np.fill_diagonal(scores, -np.inf)
    return spanning_tree(scores)[1:]
