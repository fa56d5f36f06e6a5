"""What the facts of a prompt, which are the data's other columns, say of its answer."""

from collections import Counter, defaultdict

import numpy as np

from manifold_jax.codes.heads import Head


class Answers:
    """For each set of facts in some rows, the commonest class of the answer."""

    def __init__(self, answer: Head, labels: np.ndarray) -> None:
        counts: dict[bytes, Counter] = defaultdict(Counter)
        self.answer = answer
        for facts, found in zip(self._keys(labels), answer.strata(labels).tolist(), strict=True):
            counts[facts][found] += 1
        self._known = {facts: counted.most_common(1)[0][0] for facts, counted in counts.items()}

    def _keys(self, labels: np.ndarray) -> list[bytes]:
        return [row.tobytes() for row in np.delete(labels, self.answer.columns, axis=1).astype(bool)]

    def of(self, labels: np.ndarray) -> np.ndarray:
        """Each row's, by its facts alone. It is -1 where those were not seen."""
        return np.array([self._known.get(facts, -1) for facts in self._keys(labels)])

    def under(self, head: Head, labels: np.ndarray) -> np.ndarray:
        """`[row, class]`: each row's answer if this label had that class, and its other facts stayed."""
        if head == self.answer:
            return np.tile(np.arange(head.kind.outputs), (len(labels), 1))
        edited, found = labels.copy(), []
        for one in np.eye(head.kind.outputs):
            edited[:, head.columns] = one
            found.append(self.of(edited))
        return np.transpose(found)
