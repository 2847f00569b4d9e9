"""Working through many scans, reading each while the one before it is processed."""

import argparse
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

from tqdm import tqdm

from ..reading import read_scan
from ..scan import Scan
from .messages import complain

if TYPE_CHECKING:
    from ..inference import Progress
    from ..pipeline import Engine

# Does one scan's work and prints its result. It raises if any of it failed.
Job = Callable[["Engine", Path, Scan, "Progress"], None]


def run_batch(paths: Sequence[Path], job: Job, arguments: argparse.Namespace) -> bool:
    """A scan that fails gets one line and does not stop the others. Returns whether all succeeded."""
    succeeded, series_uid = True, arguments.series
    bar = tqdm(total=len(paths), disable=None, leave=False, bar_format="{percentage:3.0f}%|{bar:25}| {desc}")
    with ThreadPoolExecutor(1) as reader, bar:
        upcoming = reader.submit(read_scan, paths[0], series_uid=series_uid)
        # Importing torch takes longer than reading a scan, so the two run side by side.
        from ..pipeline import CHARACTERIZING, JOBS, Engine

        jobs = JOBS if arguments.command == "detect" else CHARACTERIZING
        engine = Engine(device=arguments.device, model=arguments.model, jobs=jobs)
        for done, path in enumerate(paths):
            reading = upcoming
            if done + 1 < len(paths):
                upcoming = reader.submit(read_scan, paths[done + 1], series_uid=series_uid)

            def progress(stage: str, share: float, done: int = done) -> None:
                bar.n = done + share
                bar.set_description_str(f"scan {done + 1} of {len(paths)}: {stage}")

            try:
                progress("Reading", 0)
                job(engine, path, reading.result(), progress)
            except Exception as error:
                complain(error, about=path)
                succeeded = False
    return succeeded
