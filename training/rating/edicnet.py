"""Training the HSCNN as EDICNet has it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from NoduleCADLib.measure import measure
from NoduleCADLib.networks.edicnet_hscnn import EdicnetHscnn, masked_patch
from NoduleCADLib.networks.hscnn import QUESTIONS
from NoduleCADLib.rating.rater import diameter_class
from NoduleCADLib.scan import Scan

from ..data.crops import Crop
from .labels import margins

CONFIG: dict[str, Any] = {"patch": 52, "base": 256, "head": 64, "dropout": 0.8}
# Each output's number of classes and its weight in the loss.
OUTPUTS = {"diameter": (3, 0.33), "consistency": (2, 0.34), "margin": (2, 0.33), "malignancy": (2, 1.0)}
# The paper's margin is smooth, or any of these.
NOT_SMOOTH = [QUESTIONS.index(question) for question in ("poorly_defined", "spiculated", "lobulated")]
UNDECIDED = -1


def paper_labels(crops: Sequence[Crop]) -> NDArray[np.int64]:
    """(N, OUTPUTS) in the paper's coding. The diameter is measured within the readers' outline."""
    leanings = margins(crops)
    # Smooth only if all of the three are denied.
    answers = np.c_[
        -leanings[:, QUESTIONS.index("subsolid")], leanings[:, NOT_SMOOTH].max(1), leanings[:, -1]
    ]
    return np.c_[
        [diameter_class(measure(Scan(crop.hu), crop.mask).mean_diameter_mm) for crop in crops],
        np.where(answers == 0, UNDECIDED, answers > 0),
    ]


class EdicnetTask:
    def __init__(self, crops: Sequence[Crop], patch: int, batch_size: int, device: torch.device) -> None:
        self.state: dict[str, Tensor] = {}
        self._crops, self._labels = crops, torch.from_numpy(paper_labels(crops))
        # The attributes of which there is only one class to see, or none.
        self.unlabelled = [
            name
            for name, column in zip(OUTPUTS, self._labels.T, strict=True)
            if name != "diameter" and not {0, 1} <= set(column.tolist())
        ]
        self._labels[:, [name in self.unlabelled for name in OUTPUTS]] = UNDECIDED
        self._patch, self._batch_size, self._device = patch, batch_size, device

    def losses(self, network: EdicnetHscnn, step: int, rng: np.random.Generator) -> dict[str, Tensor]:
        chosen = rng.integers(len(self._crops), size=self._batch_size).tolist()
        patches = [
            masked_patch(self._crops[i].hu, self._crops[i].mask, self._patch).flip(
                np.flatnonzero(rng.random(3) < 0.5).tolist()
            )
            for i in chosen
        ]
        outputs = network(torch.stack(patches).to(self._device))
        labels = self._labels[chosen].to(self._device).T
        return {
            name: weight
            * functional.cross_entropy(logits, label, ignore_index=UNDECIDED, reduction="none").mean()
            for (name, (_, weight)), logits, label in zip(OUTPUTS.items(), outputs, labels, strict=True)
        }
