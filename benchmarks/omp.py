"""The paper's baseline: orthogonal matching pursuit that takes one atom of each basis a round."""

import numpy as np

from strokewise.bases.waves import PAPER_WAVES
from strokewise.kernels import kernels
from strokewise_trainer.functions.signals import random_terms

ATOMS_PER_BASIS = 2000


def make_dictionary(length):
    """Unit atoms with no mean, [10,000, length], from the ranges that the signals come from."""
    bases = np.arange(len(PAPER_WAVES)).repeat(ATOMS_PER_BASIS)
    terms = random_terms(bases, length, np.random.default_rng(0))
    atoms = kernels.evaluate(terms[:, None], np.arange(length))
    atoms -= atoms.mean(axis=1, keepdims=True)
    return (atoms / (np.linalg.norm(atoms, axis=1, keepdims=True) + 1e-9)).astype(np.float32)


def pursue(signals, dictionary, count):
    """Each signal's RMSE with `count` atoms and an offset."""
    targets = (signals - signals.mean(axis=1, keepdims=True)).astype(np.float32)
    residuals, chosen = targets, np.empty((len(signals), 0), int)
    while chosen.shape[1] < count:
        scores = (residuals @ dictionary.T).reshape(len(signals), len(PAPER_WAVES), ATOMS_PER_BASIS)
        best = np.abs(scores, out=scores).argmax(axis=2) + ATOMS_PER_BASIS * np.arange(
            len(PAPER_WAVES)
        )
        chosen = np.hstack([chosen, best])
        atoms = dictionary[chosen]  # [N, terms, length]
        gram = atoms @ atoms.transpose(0, 2, 1) + 1e-6 * np.eye(chosen.shape[1], dtype=np.float32)
        amplitudes = np.linalg.solve(gram, atoms @ targets[..., None])
        residuals = targets - (amplitudes.transpose(0, 2, 1) @ atoms)[:, 0]
    return np.sqrt(np.mean(residuals**2, axis=1))
