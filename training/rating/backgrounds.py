"""Places where a click should find nothing, and those among them that fool an outliner."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from NoduleCADLib.errors import NothingToOutlineError
from NoduleCADLib.evaluation.reference import radii_mm
from NoduleCADLib.masks import centre_of
from NoduleCADLib.networks.outliner import fitting_voxel_mm
from NoduleCADLib.outline import Outliner
from NoduleCADLib.patches import extent_mm
from NoduleCADLib.scan import Scan
from NoduleCADLib.volume import Volume

PLACES = ("lung", "vessel", "pleura", "tissue")
_LUNG_HU, _TISSUE_HU = -600, -300
# How far from a voxel its surroundings are sampled.
_STEP = 4


@dataclass(frozen=True, eq=False)
class Background:
    """A crop or a whole scan in voxels of about 1 mm, with the places where no reader marked anything."""

    hu: Volume
    # (N, 4) centre in LPS mm and diameter of each marked finding.
    marked: NDArray[np.float64]
    # In a whole scan, the lungs and their margin.
    region: Volume | None = None

    def _clear_index(self, rng: np.random.Generator, count: int) -> NDArray[np.int64]:
        """Up to `count` random voxels that are well away from every finding."""
        index = rng.integers(_STEP, np.subtract(self.hu.array.shape, _STEP), (count, 3))
        distances = np.linalg.norm(self.hu.to_lps(index)[:, None] - self.marked[:, :3], axis=2)
        return index[(distances > 1.3 * radii_mm(self.marked) + 4).all(1)]

    def place(self, kind: str, rng: np.random.Generator, tries: int = 200) -> NDArray[np.int64] | None:
        """A random voxel of one of PLACES, or the nearest to one that was drawn. None if nothing is clear."""
        index = self._clear_index(rng, tries)
        return index[self._merit(index, kind).argmax()] if len(index) else None

    def _merit(self, index: NDArray[np.int64], kind: str) -> NDArray:
        """How well each voxel stands for this kind of place."""
        own = self.hu.array[tuple(index.T)]
        steps = _STEP * np.r_[np.eye(3, dtype=int), -np.eye(3, dtype=int)]
        aerated = sum(self.hu.array[tuple((index + step).T)] < _LUNG_HU for step in steps)
        searched = self.region.values_at(self.hu.to_lps(index)) if self.region else True
        in_lung = searched & (aerated >= 3)
        return {
            "lung": in_lung & (own < _LUNG_HU),
            "vessel": np.where(in_lung, own, -9999),
            "pleura": searched & (aerated >= 1) & (own > _TISSUE_HU),
            "tissue": own > _TISSUE_HU,
        }[kind]


@dataclass(frozen=True, eq=False)
class Mistake:
    """Something that was outlined although no reader marked it, such as the heart seen from afar."""

    source: Background
    index: NDArray[np.float64]
    voxel_mm: float


def find_mistakes(
    outliner: Outliner, sources: Sequence[Background], clicks_each: int, rng: np.random.Generator
) -> list[Mistake]:
    mistakes = []
    for source in list(sources) * clicks_each:
        index = source.place(rng.choice(PLACES), rng)
        if index is None:
            continue
        try:
            mask = outliner.at(Scan(source.hu), source.hu.to_lps(index))
        except NothingToOutlineError:
            continue
        centre = centre_of(mask)
        if np.all(np.linalg.norm(source.marked[:, :3] - centre, axis=1) > radii_mm(source.marked) + 4):
            mistakes.append(Mistake(source, source.hu.to_index(centre), fitting_voxel_mm(extent_mm(mask))))
    return mistakes
