"""Training the outliner and the rating network, on `train` patients only."""

from pathlib import Path
from typing import Any

import torch
from torch import nn

from NoduleCADLib.errors import InputError
from NoduleCADLib.networks.blocks import channels_last
from NoduleCADLib.networks.weights import save_weights
from NoduleCADLib.outline import Outliner

from .. import processes
from ..data import Dataset
from ..data.crops import Crop
from ..loop import Schedule, fit
from . import edicnet, outlining
from .ensemble import train_ensemble, unlabelled_questions
from .examples import make_examples
from .folds import FOLDS
from .labels import has_both_answers, margins

PRESETS = {
    "outliner": Schedule(steps=14_000, batch_size=12, learning_rate=4e-3, weight_decay=0.05),
    # The steps are each member's.
    "hscnn": Schedule(steps=450, batch_size=32, learning_rate=4e-3, weight_decay=1.0, averaging_share=0.2),
    # The paper's 200 epochs.
    "hscnn-edicnet": Schedule(steps=28_000, batch_size=6, learning_rate=1e-3, weight_decay=0.0),
}
HSCNN_CONFIG = {"widths": [16, 32, 32], "shared": 96, "branch": 16, "dropout": 0.3, "members": FOLDS}
ALTERED_VARIANTS = 4


def train(preset: str, schedule: Schedule, *, dataset: Dataset, out: Path, device: torch.device) -> Path:
    """Returns the weight file. Only the outliner reads whole scans; `hscnn` uses the shipped outliner."""
    crops = [crop for crop in dataset.crops("train") if crop.is_outlined]
    if not crops:
        raise InputError(f"{preset} needs outlined nodules. Prepare {dataset.folder} anew with --contours.")
    if preset != "outliner" and not has_both_answers(margins(crops))[-1]:
        raise InputError(f"{preset} needs both malignant and benign nodules among the train patients")
    torch.manual_seed(schedule.seed)
    config: dict[str, Any]
    network: nn.Module
    if preset == "outliner":
        config, whole = outlining.CONFIG, dataset.scans("train")
        processes.say(f"Training on {len(crops)} nodule crops and {len(whole)} whole scans")
        network = outlining.train_outliner(crops, dataset.marked, whole, schedule, out, device)
    elif preset == "hscnn":
        if (patients := len({crop.patient_id for crop in crops})) < FOLDS:
            raise InputError(f"{preset} needs nodules of {FOLDS} or more train patients, not {patients}")
        # A trial run would not live to see the altered variants, which take minutes to prepare.
        altered = min(ALTERED_VARIANTS, schedule.steps * schedule.batch_size // len(crops))
        examples = make_examples(crops, Outliner(device), altered, schedule.seed)
        config = HSCNN_CONFIG | {"figures": examples.figures.shape[-1]}
        config |= _provenance(crops, unlabelled_questions(crops))
        network = train_ensemble(crops, examples, config, schedule, out, device)
    else:
        if schedule.batch_size < 2:
            raise InputError(
                f"The batch norms of {preset} need a batch of 2 or more, not {schedule.batch_size}"
            )
        config = edicnet.CONFIG
        network = channels_last(edicnet.EdicnetHscnn(config))
        task = edicnet.EdicnetTask(crops, edicnet.CONFIG["patch"], schedule.batch_size, device)
        config = config | _provenance(crops, task.unlabelled)
        fit(network, task, schedule, out, device)
    save_weights(out / f"{preset}.safetensors", network, role=preset, preset=preset, config=config)
    return out / f"{preset}.safetensors"


def _provenance(crops: list[Crop], unlabelled: list[str]) -> dict[str, Any]:
    """What the weight file must say of labels other than LIDC-IDRI's."""
    if unlabelled:
        processes.say(f"Too few labels, so not learned: {', '.join(unlabelled)}")
    facts = {"unlabelled": unlabelled, "own_labels": any("malignant" in crop.answers for crop in crops)}
    return {name: value for name, value in facts.items() if value}
