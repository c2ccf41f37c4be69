"""Word lattices: their best paths, and the posteriors of their links."""

import heapq
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sonorant.jit import kernel
from sonorant.types import Array, Doubles, Ints

NO_WORD = -1  # on a link that is a pause, or the end of the sentence


class Lattice(NamedTuple):
    """Paths run from node 0 to the last node. Links are sorted by source, and lead upwards."""

    frames: Ints  # of each node
    # For each link:
    sources: Ints
    targets: Ints
    words: Ints  # or NO_WORD, or SENTENCE_BREAK
    labels: Ints  # the pronunciation, as the search's graph numbers them
    acoustic: Doubles  # log-likelihood, with the weights of transitions and of the pronunciation
    language: Doubles  # log-probability, not scaled
    # For the whole:
    language_weight: float
    ceiling: Doubles  # up to each frame, the sum of the best score that any state had

    @property
    def weights(self) -> Doubles:
        return self.acoustic + self.language_weight * self.language

    @property
    def starts(self) -> Ints:
        return self.frames[self.sources]

    @property
    def ends(self) -> Ints:
        return self.frames[self.targets]

    @property
    def lengths(self) -> Ints:
        return self.ends - self.starts

    def select(self, kept: Array) -> "Lattice":
        """Only these links, which must form whole paths, and the nodes that they touch."""
        ends = np.stack([self.sources[kept], self.targets[kept]])
        nodes, numbers = np.unique(ends, return_inverse=True)
        sources, targets = numbers.reshape(ends.shape)
        return self.rewired(nodes, kept, sources, targets)

    def rewired(self, nodes: Array, links: Array, sources: Array, targets: Array) -> "Lattice":
        """Copies of these nodes, joined anew by copies of these links."""
        return self._replace(
            frames=self.frames[nodes],
            sources=sources.astype(np.int32),
            targets=targets.astype(np.int32),
            words=self.words[links],
            labels=self.labels[links],
            acoustic=self.acoustic[links],
            language=self.language[links],
        )

    def pruned(self, beam: float) -> "Lattice":
        """The links on paths within `beam` of the best."""
        return self.select(self._through(self.weights, summing=False) >= -beam - 1e-6)

    def posteriors(self, scale: float, weights: Doubles | None = None) -> Doubles:
        """The share of all paths that passes each link, with all weights times `scale`."""
        scaled = scale * (self.weights if weights is None else weights)
        return np.exp(self._through(scaled, summing=True))

    def best_path(self) -> Ints:
        """Its links."""
        return next(self.paths())[1]

    def paths(self) -> Iterator[tuple[float, Ints]]:
        """The score and links of the best path for each sequence of words, from the best down."""
        weights = self.weights
        _, rest = _sweep(self.sources, self.targets, weights, len(self.frames), False)
        losses = (rest[self.sources] - weights - rest[self.targets]).tolist()
        offsets = np.searchsorted(self.sources, np.arange(len(self.frames) + 1)).tolist()
        targets, words = self.targets.tolist(), self.words.tolist()
        prefixes: dict[tuple[int, int], int] = {}
        reached: set[tuple[int, int]] = set()
        steps: list[tuple[int, int]] = []  # a link, and the step before it
        # A* with the exact rest. Of equals the furthest goes first, so that ties cost nothing.
        queue = [(0.0, 0, -1, -1, -1)]
        while queue:
            loss, back, prefix, link, before = heapq.heappop(queue)
            node = -back
            if link >= 0 and words[link] >= 0:
                prefix = prefixes.setdefault((prefix, words[link]), len(prefixes))
            if (node, prefix) in reached:
                continue
            reached.add((node, prefix))
            steps.append((link, before))
            for out in range(offsets[node], offsets[node + 1]):
                heapq.heappush(
                    queue, (loss + losses[out], -targets[out], prefix, out, len(steps) - 1)
                )
            if node == len(self.frames) - 1:
                path = []
                while link >= 0:
                    path.append(link)
                    link, before = steps[before]
                yield float(rest[0] - loss), np.array(path[::-1], np.int32)

    def _through(self, weights: Doubles, *, summing: bool) -> Doubles:
        before, after = _sweep(self.sources, self.targets, weights, len(self.frames), summing)
        through: Doubles = before[self.sources] + weights + after[self.targets] - after[0]
        return through


@kernel
def _sweep(
    sources: Ints, targets: Ints, weights: Doubles, node_count: int, summing: bool
) -> tuple[Doubles, Doubles]:
    """The weight of the best path, or of all paths, before each node and after it."""
    before, after = np.full(node_count, -np.inf), np.full(node_count, -np.inf)
    before[0] = after[-1] = 0
    for link in range(len(sources)):
        held, offer = before[targets[link]], before[sources[link]] + weights[link]
        before[targets[link]] = np.logaddexp(held, offer) if summing else max(held, offer)
    for link in range(len(sources) - 1, -1, -1):
        held, offer = after[sources[link]], after[targets[link]] + weights[link]
        after[sources[link]] = np.logaddexp(held, offer) if summing else max(held, offer)
    return before, after
