"""Training a segmenter and scoring it on the split's val patients, as comparisons between runs need."""

import argparse
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from NoduleCADLib.devices import choose_device
from NoduleCADLib.networks.segmenter import load_segmenter
from NoduleCADLib.settings import PLANES

from .. import presets
from ..arguments import add_data_arguments
from ..data import Dataset
from .marks import by_detector, mark_val
from .scores import Scores


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_data_arguments(parser)
    parser.add_argument("--out", type=Path, required=True, help="folder for the runs, which can be resumed")
    presets.add_run_arguments(parser)


def trial(
    arguments: argparse.Namespace,
    name: str,
    preset: str,
    dataset: Dataset,
    trained: tuple[str, ...] = PLANES,
    readings: tuple[tuple[str, ...], ...] = (PLANES,),
) -> Iterator[Scores]:
    """Train on the planes `trained` in the folder `name`, and give the scores for each choice of planes."""
    device, out = choose_device(arguments.device)[0], arguments.out / name
    run = argparse.Namespace(**vars(arguments) | {"preset": preset, "planes": trained})
    weights = presets.train(run, dataset, out)
    digest = load_segmenter(weights).identity.split()[-1]

    def measure(planes: tuple[str, ...]) -> Scores:
        return mark_val(by_detector(weights, device), dataset, planes=planes).scores()

    for planes in readings:
        yield Scores.kept(out / f"scores-{digest}-{'-'.join(planes)}.json", partial(measure, planes))
