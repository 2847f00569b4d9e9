"""Searching a prepared volume for nodules, and again at lower resolution for masses."""

from .candidates import Candidate, find_candidates
from .inference import Inference, Progress
from .masks import holds
from .resample import resample
from .settings import DetectSettings
from .volume import Volume

# From inside a large smooth mass the segmenter sees only flat tissue. Shrunk, the mass looks like a nodule.
_SHRINKING = (2, 4)
_LEAST_SIDE_VOXELS = 16
# A shrunken image has many blobs that the segmenter was not trained on. Only large, clear ones count.
_LEAST_SHRUNKEN_VOXELS, _LEAST_SHRUNKEN_RAW_SCORE = 2000, 0.95
# A mass is already marked if a mark inside it has this share of its volume.
_MARKED_SHARE = 0.4


def search(
    inference: Inference, hu: Volume, region: Volume | None, settings: DetectSettings, progress: Progress
) -> list[Candidate]:
    """Every candidate that touches `region`, best first. `hu` is at the segmenter's spacing."""
    probability = inference.probability(
        hu, planes=settings.planes, exhaustive=settings.exhaustive, region=region, progress=progress
    )
    found = find_candidates(probability)
    for factor in _SHRINKING:
        if min(hu.array.shape) < _LEAST_SIDE_VOXELS:
            break
        hu = resample(hu, factor * inference.network.config.spacing_mm, inference.device)
        shrunken = inference.probability(
            hu, planes=settings.planes, region=region, least_voxels=_LEAST_SHRUNKEN_VOXELS // 4
        )
        found += [mass for mass in find_candidates(shrunken) if _is_new_mass(mass, found)]
    inside = [candidate for candidate in found if candidate.touches(region)]
    return sorted(inside, key=lambda candidate: -candidate.evidence(inference.network.config.volume_power))


def _is_new_mass(mass: Candidate, found: list[Candidate]) -> bool:
    return (
        mass.is_mass
        and mass.mask.array.sum() >= _LEAST_SHRUNKEN_VOXELS
        and mass.raw_score >= _LEAST_SHRUNKEN_RAW_SCORE
        and not any(
            mark.volume_mm3 >= _MARKED_SHARE * mass.volume_mm3 and holds(mass.mask, mark.centre_lps_mm)
            for mark in found
        )
    )
