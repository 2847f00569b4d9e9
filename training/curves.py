"""A run's losses, as `curves.csv` and for TensorBoard."""

import csv
import importlib.util
from pathlib import Path

from NoduleCADLib.files import replacing


class Curves:
    """`rows` are those of the run so far. Each has a "step" and the mean of every loss since the last."""

    def __init__(self, out: Path, rows: list[dict[str, float]]) -> None:
        self._out, self._board = out, None
        # A bare GPU host trains without it.
        if importlib.util.find_spec("tensorboard"):
            from torch.utils.tensorboard import SummaryWriter

            self._board = SummaryWriter(out / "tensorboard", purge_step=rows[-1]["step"] + 1 if rows else 0)

    def write(self, rows: list[dict[str, float]], learning_rate: float) -> None:
        """The last of `rows` is new."""
        with replacing(self._out / "curves.csv") as draft, draft.open("w", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)
        if self._board:
            losses = {f"loss/{name}": value for name, value in rows[-1].items() if name != "step"}
            for name, value in (losses | {"learning rate": learning_rate}).items():
                self._board.add_scalar(name, value, rows[-1]["step"])
            self._board.flush()

    def close(self) -> None:
        if self._board:
            self._board.close()
