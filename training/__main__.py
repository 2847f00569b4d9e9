"""Train NoduleCAD's networks and measure them."""

import argparse
import importlib
import pkgutil
import sys
from pathlib import Path

from NoduleCADLib.errors import NoduleCADError

from . import benchmarks, download, prepare, presets, processes
from .arguments import add_data_arguments, open_dataset
from .luna16 import fold, join


def _train(arguments: argparse.Namespace) -> None:
    weights = presets.train(arguments, open_dataset(arguments), arguments.out, arguments.start)
    processes.say(f"Wrote {weights}")


def _calibrate(arguments: argparse.Namespace) -> None:
    from .detector.calibration import calibrate  # needs SimpleITK, which training does not

    slope, offset = calibrate(arguments.weights, open_dataset(arguments))
    print(f"Stored slope {slope:.3f} and offset {offset:.3f} in {arguments.weights}")


def _add_benchmarks(parser: argparse.ArgumentParser) -> None:
    names = parser.add_subparsers(required=True, metavar="NAME")
    for found in pkgutil.iter_modules(benchmarks.__path__):
        module = importlib.import_module(f"{benchmarks.__name__}.{found.name}")
        if hasattr(module, "run"):
            summary = (module.__doc__ or "").partition("\n")[0].replace("%", "%%")
            benchmark = names.add_parser(
                found.name.replace("_", "-"), help=summary, description=module.__doc__
            )
            module.add_arguments(benchmark)
            benchmark.set_defaults(run=module.run)


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    fetch = commands.add_parser("download", help="fetch LIDC-IDRI's CT scans", description=download.__doc__)
    download.add_arguments(fetch)
    fetch.set_defaults(run=download.run)
    prepare.add_commands(
        commands.add_parser("prepare", help="make a data folder", description=prepare.__doc__)
    )

    train = commands.add_parser("train", help="train a preset, or go on from the checkpoint in --out")
    presets.add_arguments(train, presets.TRAINERS)
    add_data_arguments(train)
    train.add_argument("--out", type=Path, required=True, help="folder for weights, checkpoint and curves")
    # Not for the folds, whose val patients a trained file may have seen.
    train.add_argument("--start", type=Path, metavar="FILE", help="train this segmenter's weights further")
    train.set_defaults(run=_train)

    calibrate = commands.add_parser(
        "calibrate", help="fit a segmenter's scores to probabilities on val patients"
    )
    calibrate.add_argument("weights", type=Path, help="the segmenter's file, which is rewritten")
    add_data_arguments(calibrate)
    calibrate.set_defaults(run=_calibrate)

    for name, module, summary in (
        ("fold", fold, "train and search one of LUNA16's ten folds"),
        ("join", join, "score the folds together, beside the paper's figures"),
    ):
        command = commands.add_parser(name, help=summary, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)

    benchmark = commands.add_parser("benchmark", help="measure accuracy or speed")
    argv = sys.argv[1:] if argv is None else argv
    # The benchmarks import more than a bare training host has.
    if argv[:1] == ["benchmark"]:
        _add_benchmarks(benchmark)

    arguments = parser.parse_args(argv)
    try:
        with processes.joined():
            arguments.run(arguments)
    except (NoduleCADError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Stopped. The same command goes on from what was saved.", file=sys.stderr)
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
