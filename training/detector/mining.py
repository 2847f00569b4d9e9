"""Finding what the network being trained still gets wrong."""

import numpy as np
import torch
from torch import Tensor

from NoduleCADLib.candidates import find_candidates
from NoduleCADLib.inference import Inference
from NoduleCADLib.resample import resample

from .. import processes
from .sources import BACKGROUND, NODULE, CropSource, ScanSource, Source

_THRESHOLD = 0.06
# A source is mirrored and zoomed anew for each pass, which shows errors that the last one did not.
_SPACINGS = (0.85, 1.15)
# Earlier finds stay in the pool so that they are not forgotten. They weigh this share of the new ones.
_EARLIER_SHARE = 0.7
_MOST_PER_SOURCE = 300
_CELL_VOXELS = 6
# Each pass takes the next scans in turn, so that its time does not grow with the data.
SCANS_PER_PROCESS = 24


def mine(
    inference: Inference,
    crops: list[CropSource],
    scans: list[ScanSource],
    earlier: dict[str, Tensor],
    rng: np.random.Generator,
) -> dict[str, Tensor]:
    """`spots` (source, then index) and `weights` of false marks, and how far each crop was `missed`.

    Sources are numbered with the crops first. The processes share the work, and all get the whole result.
    """
    sources: list[Source] = [*crops, *scans]
    done, turn = int(earlier.get("scans", 0)), min(len(scans), SCANS_PER_PROCESS * processes.count())
    numbers = [*range(len(crops)), *(len(crops) + (done + i) % len(scans) for i in range(turn))]
    own = {n: _errors(inference, sources[n], rng) for n in numbers[processes.rank() :: processes.count()]}
    errors = {number: found for share in processes.gather(own) for number, found in share.items()}

    rows = torch.tensor([[n, *row] for n in numbers for row in errors[n][1]]).reshape(-1, 5)
    spots, weights = rows[:, :4].long(), 0.05 + rows[:, 4].float()
    if earlier:
        faded = earlier["weights"] * _EARLIER_SHARE * weights.sum().clamp(min=1) / earlier["weights"].sum()
        spots, weights = torch.cat([earlier["spots"], spots]), torch.cat([faded, weights])
    spots, weights = _merged(spots, weights)
    # The surest false marks are often lesions that no reader marked. None may count for more than a nodule.
    weights = weights.clamp(max=weights.sum() / len(crops))
    missed = torch.tensor([errors[number][0] for number in range(len(crops))])
    return {"spots": spots, "weights": weights, "missed": missed, "scans": torch.tensor(done + turn)}


def _merged(spots: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
    """One of the spots in each cell of a source, with the weights of them all."""
    cells, cell_of = torch.cat([spots[:, :1], spots[:, 1:] // _CELL_VOXELS], 1).unique(
        dim=0, return_inverse=True
    )
    latest = spots.new_zeros(len(cells)).scatter_reduce_(0, cell_of, torch.arange(len(spots)), "amax")
    return spots[latest], weights.new_zeros(len(cells)).index_add_(0, cell_of, weights)


def _errors(
    inference: Inference, source: Source, rng: np.random.Generator
) -> tuple[float, list[list[float]]]:
    """How far its nodule was missed, and each false mark's index and raw score."""
    flips = tuple(slice(None, None, direction) for direction in rng.choice([-1, 1], 3))
    spacing_mm = inference.network.config.spacing_mm * rng.uniform(*_SPACINGS)
    hu = resample(source.hu.crop(flips), spacing_mm, inference.device)
    probability = inference.probability(hu, region=source.region)
    missed, false = 1.0, []
    candidates = [c for c in find_candidates(probability, _THRESHOLD) if c.touches(source.region)]
    for candidate in candidates[:_MOST_PER_SOURCE]:
        centre = candidate.centre_lps_mm
        label = source.labels(centre, 2.0).values_at(centre)
        if label == NODULE:
            missed = min(missed, 1 - candidate.raw_score)
        elif label == BACKGROUND:
            false.append([*np.rint(source.hu.to_index(centre)).tolist(), candidate.raw_score])
    return missed, false
