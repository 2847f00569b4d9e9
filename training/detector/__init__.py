"""Training the nodule segmenter."""

from pathlib import Path

import numpy as np
import torch

from NoduleCADLib.networks.blocks import channels_last
from NoduleCADLib.networks.segmenter import Segmenter, SegmenterConfig, save_segmenter
from NoduleCADLib.settings import PLANES

from ..data import Dataset
from ..loop import Schedule, fit
from .batches import Sampler
from .sources import crop_source, scan_source
from .task import DetectorTask

# Going on to the end of the curve lowers the loss, but scores worse on val patients.
PRESETS = {
    "compact": Schedule(steps=5400, curve_share=0.27, batch_size=16, learning_rate=4e-3, weight_decay=0.05)
}
CONFIGS = {"compact": SegmenterConfig()}


def train(
    preset: str,
    schedule: Schedule,
    *,
    dataset: Dataset,
    out: Path,
    device: torch.device,
    planes: tuple[str, ...] = PLANES,
) -> Path:
    """Fit on the `train` patients. Returns the weight file."""
    rng = np.random.default_rng(schedule.seed)
    crops, marked = dataset.crops("train"), dataset.marked
    sources = [crop_source(crop, marked[crop.series_uid], rng) for crop in crops]
    sources += [scan_source(scan, marked[scan.series_uid], rng) for scan in dataset.scans("train")]
    print(f"Training on {len(crops)} nodule crops and {len(sources) - len(crops)} whole scans")

    torch.manual_seed(schedule.seed)
    network = channels_last(Segmenter(CONFIGS[preset]))
    fit(network, DetectorTask(Sampler(crops, sources), schedule, device), schedule, out, device)
    save_segmenter(out / "segmenter.safetensors", network, preset)
    return out / "segmenter.safetensors"
