"""Command-line options that training and the benchmarks share."""

import argparse
from pathlib import Path

from .data import Dataset


def add_data_arguments(parser: argparse.ArgumentParser, *, split: bool = True) -> None:
    parser.add_argument("--data", type=Path, required=True, help="the data folder, as `prepare` makes it")
    parser.add_argument(
        "--scans",
        type=Path,
        nargs="+",
        default=[],
        metavar="DIR",
        help="more whole scans: folders that hold a DICOM folder per patient, named by patient id",
    )
    if split:
        parser.add_argument(
            "--split", type=Path, metavar="FILE", help="a patient_id,split table to use in place of split.csv"
        )


def open_dataset(arguments: argparse.Namespace) -> Dataset:
    return Dataset.open(arguments.data, arguments.scans, arguments.split)


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be at least 1, not {text}")
    return int(text)


def positive_number(text: str) -> float:
    if not 0 < float(text) < float("inf"):
        raise argparse.ArgumentTypeError(f"must be above 0, not {text}")
    return float(text)
