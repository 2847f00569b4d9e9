"""Searching a prepared volume for nodules, and again at lower resolution for masses."""

from functools import partial

from .candidates import Candidate, find_candidates
from .inference import Inference, Progress
from .masks import holds
from .mirrors import reread
from .resample import resample
from .settings import DetectSettings
from .volume import Volume

# From inside a large smooth mass the segmenter sees only flat tissue. Shrunk, the mass looks like a nodule.
SHRINKING = (2, 4)
_LEAST_SIDE_VOXELS = 16
# In a shrunken image, organs can look like nodules too. Only large, clear ones count.
_LEAST_SHRUNKEN_VOXELS, _CLEAR_RAW_SCORE = 2000, 0.95
# A mass is already marked if a mark inside it has this share of its volume.
_MARKED_SHARE = 0.6


def search(
    inference: Inference, hu: Volume, region: Volume | None, settings: DetectSettings, progress: Progress
) -> list[Candidate]:
    """Every candidate that touches `region`, in rank order. `hu` is at the segmenter's spacing."""
    read = partial(
        inference.probability, planes=settings.planes, exhaustive=settings.exhaustive, region=region
    )
    probability = read(hu, progress=progress)
    found = [candidate for candidate in find_candidates(probability) if candidate.touches(region)]
    config = inference.network.config
    if config.mirrors:
        found = reread(inference, hu, found, settings.planes)
    for factor in SHRINKING:
        if min(hu.array.shape) < _LEAST_SIDE_VOXELS:
            break
        hu = resample(hu, factor * config.spacing_mm, inference.device)
        shrunken = read(hu, least_voxels=_LEAST_SHRUNKEN_VOXELS // 4)
        found += [c for c in find_candidates(shrunken) if _is_new_mass(c, found) and c.touches(region)]
    # A mass comes before the pieces of it that were seen on their own, so that its outline takes them in.
    return sorted(found, key=lambda c: (not _is_clear_mass(c), -c.evidence(config.volume_power)))


def _is_clear_mass(candidate: Candidate) -> bool:
    return candidate.is_mass and candidate.raw_score >= _CLEAR_RAW_SCORE


def _is_new_mass(mass: Candidate, found: list[Candidate]) -> bool:
    return (
        _is_clear_mass(mass)
        and mass.mask.array.sum() >= _LEAST_SHRUNKEN_VOXELS
        and not any(
            mark.volume_mm3 >= _MARKED_SHARE * mass.volume_mm3 and holds(mass.mask, mark.centre_lps_mm)
            for mark in found
        )
    )
