"""The command's options."""

import argparse
import math
from pathlib import Path

from ..settings import DEFAULT_MIN_SCORE, PLANES
from ..version import __version__


def parse(argv: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="nodulecad", description="Find, measure and rate lung nodules in chest CT."
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    detect = commands.add_parser("detect", help="find, measure and rate the nodules of one or more scans")
    detect.add_argument("scans", nargs="+", type=Path, metavar="SCAN", help="a DICOM folder or a volume file")
    detect.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="each scan gets a folder in here"
    )
    detect.add_argument(
        "--min-score",
        type=float,
        default=DEFAULT_MIN_SCORE,
        metavar="S",
        help="list marks that score at least this (default %(default)s: about one false mark per scan)",
    )
    detect.add_argument(
        "--no-lung-mask", action="store_true", help="search the whole image, as for a small crop"
    )
    detect.add_argument("--planes", nargs="+", choices=PLANES, default=PLANES, help="default: all three")
    detect.add_argument("--exhaustive", action="store_true", help="read every slice in float32 (slower)")
    detect.add_argument("--report", action="store_true", help="also write report.pdf and nodules.csv")
    detect.add_argument(
        "--dicom", action="store_true", help="also write seg.dcm and sr.dcm (DICOM scans only)"
    )
    detect.add_argument(
        "--guideline",
        choices=("lung-rads", "fleischner"),
        help="grade the marks in the reports, as a baseline screening scan or as incidental findings",
    )

    characterize = commands.add_parser(
        "characterize", help="outline, measure and rate nodules at given points"
    )
    characterize.add_argument("scan", nargs="?", type=Path, metavar="SCAN")
    where = characterize.add_mutually_exclusive_group(required=True)
    where.add_argument(
        "--at", type=_point, action="append", metavar="X,Y,Z", help="a point of SCAN, in LPS mm"
    )
    where.add_argument(
        "--points", type=Path, metavar="CSV", help="a table with columns scan,coordX,coordY,coordZ"
    )
    characterize.add_argument("--out", type=Path, required=True, metavar="DIR")

    demo = commands.add_parser("demo", help="run on a generated chest phantom")
    demo.add_argument(
        "--out", type=Path, default=Path("nodulecad-demo"), metavar="DIR", help="default: %(default)s"
    )

    for command in (detect, characterize):
        command.add_argument(
            "--series", metavar="UID", help="the DICOM series (default: the thinnest axial one)"
        )
        command.add_argument(
            "--model",
            type=Path,
            action="append",
            default=[],
            metavar="FILE",
            help="trained weights in place of the shipped ones; may be repeated, as each file knows its job",
        )
    for command in (detect, characterize, demo):
        command.add_argument("--device", choices=("auto", "cpu", "cuda"), default="auto")

    evaluate = commands.add_parser("evaluate", help="score marks by the rules of LUNA16")
    evaluate.add_argument("candidates", type=Path, metavar="CANDIDATES.csv")
    evaluate.add_argument(
        "--reference", type=Path, required=True, metavar="DIR", help="LUNA16's three CSV files"
    )
    evaluate.add_argument("--out", type=Path, required=True, metavar="DIR", help="for froc.json and froc.png")

    arguments = parser.parse_args(_with_points_attached(argv))
    if arguments.command == "characterize" and (arguments.scan is None) != (arguments.at is None):
        characterize.error("give SCAN with --at, or --points alone")
    if arguments.command == "detect" and arguments.guideline and not (arguments.report or arguments.dicom):
        detect.error("--guideline needs --report or --dicom")
    return arguments


def _with_points_attached(argv: list[str]) -> list[str]:
    """argparse would take the point in `--at -60,20,-150` for an option."""
    words = iter(argv)
    return [f"--at={next(words, '')}" if word == "--at" else word for word in words]


def _point(text: str) -> tuple[float, float, float]:
    try:
        x, y, z = map(float, text.split(","))
        if math.isfinite(x + y + z):
            return x, y, z
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not three numbers such as 72.3,-76.9,-190.5")
