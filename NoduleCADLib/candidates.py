"""From the segmenter's probability map to scored marks."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .clusters import clusters, true_voxels
from .volume import Point, Volume, as_point

COMPONENT_THRESHOLD = 0.15
# A component is split at the first of these probabilities at which it falls into several cores of this size.
CORE_LEVELS, LEAST_CORE_VOXELS = (0.5, 0.8, 0.95), 4
# A 3.4 mm sphere at 1 mm. Smaller components score as if the missing voxels were 0.
SCORED_VOXELS = 20
_TYPICAL_VOLUME_MM3 = 500.0
# LIDC has no nodule over 33 mm, and the segmenter adds a rim. Beyond this size it was never taught to tell a
# tumour from consolidation or collapse, so the score claims no more than even odds.
_MASS_VOLUME_MM3 = math.pi / 6 * 36**3
MASS_SCORE = 0.5


@dataclass(frozen=True, eq=False)
class Candidate:
    centre_lps_mm: Point
    # The mean of its SCORED_VOXELS highest probabilities.
    raw_score: float
    # The sum of its probabilities.
    volume_mm3: float
    mask: Volume

    def evidence(self, volume_power: float) -> float:
        """The log of its odds times this power of its volume."""
        return log_odds(self.raw_score) + volume_power * math.log(self.volume_mm3 / _TYPICAL_VOLUME_MM3)

    def touches(self, region: Volume | None) -> bool:
        """None stands for everywhere."""
        return region is None or bool(region.values_at(self.mask.to_lps(true_voxels(self.mask.array))).any())

    @property
    def is_mass(self) -> bool:
        return self.volume_mm3 > _MASS_VOLUME_MM3

    def score(self, calibration: tuple[float, float], volume_power: float) -> float:
        """The probability that it is a nodule."""
        slope, offset = calibration
        probability = 1 / (1 + math.exp(-slope * self.evidence(volume_power) - offset))
        return min(probability, MASS_SCORE) if self.is_mass else probability


def raw_score(probabilities: NDArray) -> float:
    return float(np.sort(probabilities)[-SCORED_VOXELS:].sum(dtype=float) / SCORED_VOXELS)


def log_odds(probability: float) -> float:
    bounded = min(max(probability, 1e-6), 1 - 1e-6)
    return math.log(bounded / (1 - bounded))


def find_candidates(probability: Volume, threshold: float = COMPONENT_THRESHOLD) -> list[Candidate]:
    """The connected components above `threshold`, split between their cores, highest raw score first."""
    found = [
        _candidate(probability, voxels)
        for neighbours in clusters(true_voxels(probability.array > threshold), cell=4)
        for component in clusters(neighbours, cell=1)
        for voxels in _split(component, probability.array[*component.T])
    ]
    return sorted(found, key=lambda candidate: -candidate.raw_score)


def _split(voxels: NDArray[np.intp], values: NDArray) -> list[NDArray[np.intp]]:
    """Two nodules side by side make one component, whose centre would lie on neither."""
    for level in CORE_LEVELS:
        cores = [core for core in clusters(voxels[values > level], cell=1) if len(core) >= LEAST_CORE_VOXELS]
        if len(cores) > 1:
            # A core's reach grows with its radius, so that a small one takes no share of a large neighbour.
            gaps = [
                np.linalg.norm(voxels - core.mean(0), axis=1) - 0.62 * len(core) ** (1 / 3) for core in cores
            ]
            nearest = np.argmin(gaps, axis=0)
            return [voxels[nearest == number] for number in np.unique(nearest)]
    return [voxels]


def _candidate(probability: Volume, voxels: NDArray[np.intp]) -> Candidate:
    values = probability.array[*voxels.T].astype(float)
    low = voxels.min(0)
    box = probability.crop(tuple(map(slice, low, voxels.max(0) + 1)))
    mask = np.zeros(box.array.shape, bool)
    mask[*(voxels - low).T] = True
    return Candidate(
        centre_lps_mm=as_point(probability.to_lps(np.average(voxels, axis=0, weights=values**2))),
        raw_score=raw_score(values),
        volume_mm3=float(values.sum()) * probability.voxel_mm3,
        mask=box.with_array(mask),
    )
