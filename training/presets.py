"""Every preset by name, and the options of a training run."""

import argparse
import hashlib
import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any

from NoduleCADLib.devices import choose_device
from NoduleCADLib.errors import InputError
from NoduleCADLib.files import write_text
from NoduleCADLib.settings import PLANES

from . import detector, processes, rating, retinanet
from .arguments import positive, positive_number
from .data import Dataset

# Each has PRESETS, a Schedule by name, and `train(preset, schedule, *, dataset, out, device)`, which returns
# the weight file.
DETECTORS: tuple[ModuleType, ...] = (detector, retinanet)
TRAINERS = (*DETECTORS, rating)

_SCHEDULE_OPTIONS = ("steps", "batch_size", "learning_rate", "seed")


def add_arguments(parser: argparse.ArgumentParser, trainers: Sequence[ModuleType]) -> None:
    parser.add_argument("preset", choices=[name for trainer in trainers for name in trainer.PRESETS])
    parser.add_argument("--planes", nargs="+", choices=PLANES, help="for a segmenter; default: all three")
    add_run_arguments(parser)


def add_run_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--steps", type=positive, help="default: the preset's")
    parser.add_argument("--batch-size", type=positive, help="default: the preset's")
    parser.add_argument("--learning-rate", type=positive_number, help="default: the preset's")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", choices=["auto", "cpu", "cuda"], default="auto")


def train(arguments: argparse.Namespace, dataset: Dataset, out: Path, start: Path | None = None) -> Path:
    """Run the preset that `add_arguments`' options describe, from the weights in `start` if given.

    Returns its weight file.
    """
    trainer = next(trainer for trainer in TRAINERS if arguments.preset in trainer.PRESETS)
    options: dict[str, Any] = {}
    if arguments.planes and set(arguments.planes) != set(PLANES):
        options["planes"] = tuple(plane for plane in PLANES if plane in arguments.planes)
    if start:
        options["start"] = start.resolve()
    if options and trainer is not detector:
        option = min(options)
        raise InputError(f"--{option} is for {', '.join(detector.PRESETS)}, and not for {arguments.preset}")
    if not dataset.crops("train"):
        raise InputError(f"{dataset.folder} has no nodule of a patient whose split is train")
    _claim(out, arguments.preset, dataset, options)
    schedule = replace(trainer.PRESETS[arguments.preset], **schedule_options(arguments))
    device = choose_device(arguments.device)[0]
    return trainer.train(arguments.preset, schedule, dataset=dataset, out=out, device=device, **options)


def schedule_options(arguments: argparse.Namespace) -> dict[str, Any]:
    return {name: value for name in _SCHEDULE_OPTIONS if (value := getattr(arguments, name))}


def _claim(out: Path, preset: str, dataset: Dataset, options: dict[str, Any]) -> None:
    """Refuse the folder of another run. Going on from it could leak its patients into this split's val."""
    patients = hashlib.sha256(json.dumps(sorted(dataset.patients("train"))).encode()).hexdigest()
    run = json.dumps({"preset": preset, **options, "train_patients": patients}, default=str)
    path = out / "run.json"
    if processes.rank() == 0 and not (path.exists() and any(out.rglob("checkpoint.pt"))):
        write_text(path, run)
    if processes.of_first(processes.rank() == 0 and path.read_text(encoding="utf-8") != run):
        raise InputError(f"{out} holds a run with another preset, planes, start or split. Use another --out.")
