"""Training EDICNet's RetinaNet."""

from dataclasses import replace
from pathlib import Path

import torch

from NoduleCADLib.networks.blocks import channels_last
from NoduleCADLib.networks.retinanet import RetinaNet, RetinaNetConfig, save_retinanet
from NoduleCADLib.networks.weights import needing_extra

from .. import processes
from ..data import Dataset
from ..data.scans import SPACING_MM
from ..data.slices import read_slices
from ..loop import Schedule, fit
from .mosaics import Grafts, Mosaics
from .task import Examples, RetinaNetTask, WholeSlices

PRESETS = {
    # The paper's 50 epochs.
    "retinanet": Schedule(steps=190_150, batch_size=2, learning_rate=1e-5, weight_decay=0.0, annealed=False),
    "retinanet-tiles": Schedule(steps=6400, batch_size=2, learning_rate=1e-3, weight_decay=0.05),
}
CONFIGS = {
    "retinanet": RetinaNetConfig(),
    # No nodule needs the coarse levels, and a short run does not need wide heads.
    "retinanet-tiles": RetinaNetConfig(
        pixel_mm=0.625,
        levels=(2, 4),
        width=64,
        least_anchor=8,
        aspect_ratios=(1.0,),
        matching_ious=(0.3, 0.4),
    ),
}
MOSAIC_PIXELS = {"retinanet": 640, "retinanet-tiles": 256}
# After the mosaics come these shares of the run's steps and rate, with grafts.
_GRAFT_STEPS, _GRAFT_RATE = 0.16, 0.3


def train(preset: str, schedule: Schedule, *, dataset: Dataset, out: Path, device: torch.device) -> Path:
    """Fit on the `train` patients. Returns the weight file."""
    files = dataset.slice_files("train") if preset == "retinanet" else []
    config = CONFIGS[preset] if files else replace(CONFIGS[preset], detail_mm=SPACING_MM)
    torch.manual_seed(schedule.seed)
    with needing_extra(preset):
        network = channels_last(RetinaNet(config, imagenet=True))

    def learn(examples: Examples, schedule: Schedule, folder: Path) -> None:
        fit(network, RetinaNetTask(examples, schedule.batch_size, device), schedule, folder, device)

    if files:
        slices = [one for file in files for one in read_slices(file)]
        processes.say(f"Training on {len(slices)} whole slices of {len(files)} scans")
        learn(WholeSlices(slices, network), schedule, out)
    else:
        crops, scans = dataset.crops("train"), dataset.scans("train")
        processes.say(f"Training on tiles from {len(crops)} nodule crops and {len(scans)} whole scans")
        sources = (crops, scans, dataset.marked, config, MOSAIC_PIXELS[preset])
        learn(Mosaics(*sources), schedule, out)
        if scans and (steps := int(_GRAFT_STEPS * schedule.steps)):
            rate = _GRAFT_RATE * schedule.learning_rate
            learn(Grafts(*sources), replace(schedule, steps=steps, learning_rate=rate), out / "grafts")
    save_retinanet(out / "retinanet.safetensors", network, preset)
    return out / "retinanet.safetensors"
