"""Training the rating ensemble: one member per fold, calibrated on the nodules that each did not see."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import minimize
from torch import Tensor
from torch.nn import functional

from NoduleCADLib.networks.blocks import channels_last
from NoduleCADLib.networks.hscnn import BRANCHES, QUESTIONS, ROLE, Hscnn, HscnnEnsemble
from NoduleCADLib.networks.weights import load_weights, shipped_weights

from ..data.crops import Crop
from ..loop import Schedule, fit
from .examples import OWN_OUTLINE, READERS_OUTLINE, Examples
from .folds import patient_folds
from .labels import margins, soft_labels

_LEAST_OF_EACH_ANSWER = 10


class RatingTask:
    def __init__(self, examples: Examples, labels: Tensor, batch_size: int, device: torch.device) -> None:
        self.state: dict[str, Tensor] = {}
        self._examples, self._labels = examples, labels
        self._batch_size, self._device = batch_size, device

    def losses(self, network: Hscnn, step: int, rng: np.random.Generator) -> dict[str, Tensor]:
        count, kinds = self._examples.figures.shape[:2]
        nodules = rng.integers(count, size=self._batch_size)
        # The readers rated the scans as they are, and users will have the outliner's masks.
        variants = rng.choice([*range(kinds), READERS_OUTLINE, *[OWN_OUTLINE] * 3], self._batch_size)
        sections = self._examples.sections[nodules, variants].to(self._device).float()
        sections = sections.flip([axis for axis in (3, 4) if rng.random() < 0.5])
        if rng.random() < 0.5:
            sections[:, :3] = sections[:, :3].transpose(3, 4).clone()
        if not next(network.trunk.parameters()).requires_grad:
            network.trunk.eval()  # or its batch norms would drift from what the kept branches expect
        logits = network(sections, self._examples.figures[nodules, variants].to(self._device))
        labels = self._labels[nodules].to(self._device)
        errors = functional.binary_cross_entropy_with_logits(logits, labels.nan_to_num(), reduction="none")
        errors = (errors * ~labels.isnan()).mean(0)
        return {"attributes": errors[:-1].sum(), "malignancy": 2 * errors[-1]}


def train_ensemble(
    crops: Sequence[Crop],
    examples: Examples,
    config: dict[str, Any],
    schedule: Schedule,
    out: Path,
    device: torch.device,
) -> HscnnEnsemble:
    """What `config` lists as unlabelled is not learned: it stays as the shipped network rates it."""
    torch.manual_seed(schedule.seed)
    kept = config.get("unlabelled", [])
    ensemble = channels_last(_shipped_but_for(kept, config) if kept else HscnnEnsemble(config))
    folds = patient_folds([crop.patient_id for crop in crops])
    labels = torch.from_numpy(soft_labels(crops))
    for fold, member in enumerate(ensemble.members):
        seen = examples.of(folds != fold)
        if not kept:
            member.figure_mean.copy_(seen.figures.mean((0, 1)))
            member.figure_deviation.copy_(seen.figures.std((0, 1)) + 1e-6)
        task = RatingTask(seen, labels[folds != fold], schedule.batch_size, device)
        fit(
            member,
            task,
            replace(schedule, seed=schedule.seed * len(ensemble.members) + fold),
            out / f"fold-{fold}",
            device,
        )

    ensemble.cpu().eval()
    logits, leanings = held_out_logits(ensemble, examples, OWN_OUTLINE, folds), margins(crops)
    for question in (number for number, name in enumerate(QUESTIONS) if name not in kept):
        ensemble.slope[question], ensemble.intercept[question] = calibration(
            logits[:, question], leanings[:, question]
        )
    with torch.no_grad():
        concepts = ensemble.concepts(
            examples.sections[:, OWN_OUTLINE].float(), examples.figures[:, OWN_OUTLINE]
        )
    ensemble.typical.copy_(concepts.median(0).values)
    return ensemble


def unlabelled_questions(crops: Sequence[Crop]) -> list[str]:
    """Those of each branch for which a lab's labels give too little to learn from."""
    if not any(crop.answers for crop in crops):
        return []
    leanings = margins(crops)
    enough = np.minimum((leanings > 0).sum(0), (leanings < 0).sum(0)) >= _LEAST_OF_EACH_ANSWER
    branches = (names for names in BRANCHES.values() if not all(enough[QUESTIONS.index(n)] for n in names))
    return [name for names in branches for name in names]


def _shipped_but_for(kept: Sequence[str], config: dict[str, Any]) -> HscnnEnsemble:
    """Only a new malignancy head and the labelled branches can learn. The shared layers feed the rest."""
    ensemble = load_weights(shipped_weights(ROLE), role=ROLE, build=HscnnEnsemble).network
    ensemble.requires_grad_(False)
    for member in ensemble.members:
        # A new one, so that the rating owes nothing to the readers' suspicion.
        member.head = Hscnn(config).head
        for branch, names in zip(member.branches, BRANCHES.values(), strict=True):
            branch.requires_grad_(names[0] not in kept)
    return ensemble


@torch.no_grad()
def held_out_logits(ensemble: HscnnEnsemble, examples: Examples, variant: int, folds: NDArray) -> NDArray:
    """(N, QUESTIONS): each training nodule's answers by the one member that did not see its patient."""
    logits = np.zeros((len(folds), len(QUESTIONS)))
    for fold, member in enumerate(ensemble.members):
        unseen = examples.of(folds == fold)
        logits[folds == fold] = member(
            unseen.sections[:, variant].float(), unseen.figures[:, variant]
        ).numpy()
    return logits


def calibration(logits: NDArray, leanings: NDArray) -> tuple[float, float]:
    """Platt's slope and intercept, over the nodules on which the readers leaned one way."""
    logits, yes = logits[leanings != 0], leanings[leanings != 0] > 0
    # Platt's slightly soft targets keep the slope finite where the classes do not overlap.
    targets = np.where(yes, (yes.sum() + 1) / (yes.sum() + 2), 1 / ((~yes).sum() + 2))

    def loss(line: NDArray) -> float:
        scaled = line[0] * logits + line[1]
        return float(np.mean(np.logaddexp(0, scaled) - targets * scaled))

    slope, intercept = minimize(loss, [1.0, 0.0]).x.tolist()
    return slope, intercept
