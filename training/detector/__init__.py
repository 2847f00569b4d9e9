"""Training the nodule segmenter."""

from dataclasses import replace
from pathlib import Path

import torch

from NoduleCADLib.errors import InputError
from NoduleCADLib.networks.blocks import channels_last
from NoduleCADLib.networks.segmenter import Segmenter, load_segmenter, save_segmenter
from NoduleCADLib.networks.weights import needing_extra
from NoduleCADLib.settings import PLANES

from .. import processes
from ..data import Dataset
from ..loop import Schedule, fit
from .presets import SEGMENTERS
from .sources import CropSource, ScanSource
from .task import DetectorTask

PRESETS = {name: preset.schedule for name, preset in SEGMENTERS.items()}


def train(
    preset: str,
    schedule: Schedule,
    *,
    dataset: Dataset,
    out: Path,
    device: torch.device,
    planes: tuple[str, ...] = PLANES,
    start: Path | None = None,
) -> Path:
    """Fit on the `train` patients, from random weights or from those in `start`. Returns the weight file."""
    recipe = SEGMENTERS[preset]
    recipe = replace(recipe, config=replace(recipe.config, planes=planes), schedule=schedule)
    torch.manual_seed(schedule.seed)
    with needing_extra(f"The preset {preset}"):
        network = channels_last(Segmenter(recipe.config))
    if start:
        trained = load_segmenter(start).network
        if replace(trained.config, planes=planes, calibration=recipe.config.calibration) != recipe.config:
            raise InputError(f"{start} is not a network of the preset {preset}")
        network.load_state_dict(trained.state_dict())

    marked = dataset.marked
    crops = [CropSource(crop, marked[crop.series_uid]) for crop in dataset.crops("train")]
    scans = [ScanSource(scan, marked[scan.series_uid]) for scan in dataset.scans("train")]
    processes.say(f"Training on {len(crops)} nodule crops and {len(scans)} whole scans")
    fit(network, DetectorTask(recipe, crops, scans, device), schedule, out, device)
    save_segmenter(out / "segmenter.safetensors", network, preset)
    return out / "segmenter.safetensors"
