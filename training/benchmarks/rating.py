"""The ratings in five-fold cross-validation by patient, and from a click on val nodules, beside baselines.

Each member of the ensemble is scored on the fifth of the train patients that it did not see, and on a fifth
of the val patients, which none saw. The trees need scikit-learn.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from NoduleCADLib.findings.description import ATTRIBUTES, Measurements, Rating
from NoduleCADLib.measure import measure
from NoduleCADLib.networks.hscnn import BRANCHES, QUESTIONS, ROLE, HscnnEnsemble, calibrated
from NoduleCADLib.networks.weights import load_weights, shipped_weights
from NoduleCADLib.outline import Outliner
from NoduleCADLib.rating import Rater
from NoduleCADLib.rating.evidence import gather_evidence
from NoduleCADLib.rating.rater import diameter_class
from NoduleCADLib.scan import Scan

from ..arguments import add_data_arguments, open_dataset
from ..data.crops import Crop
from ..rating import edicnet
from ..rating.clicks import click_each
from ..rating.ensemble import calibration, held_out_logits
from ..rating.examples import OWN_OUTLINE, READERS_OUTLINE, make_examples
from ..rating.folds import FOLDS, patient_folds
from ..rating.labels import margins, soft_labels
from ..rating.reliability import calibration_error, write_reliability_plot
from ..rating.statistics import auc, print_table, with_interval

_CPU = torch.device("cpu")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_data_arguments(parser)
    parser.add_argument("--model", type=Path, help="weights of the hscnn preset; default: the shipped ones")
    parser.add_argument("--edicnet", type=Path, help="weights of the hscnn-edicnet preset, to score as well")
    parser.add_argument("--out", type=Path, help="folder for rating-calibration.png")


def run(arguments: argparse.Namespace) -> None:
    outliner, rater = Outliner(_CPU), Rater(_CPU, arguments.model)
    print(f"{outliner.identity}, {rater.identity}")
    ensemble = load_weights(arguments.model or shipped_weights(ROLE), role=ROLE, build=HscnnEnsemble).network
    train, val = map(open_dataset(arguments).crops, ("train", "val"))

    both = [*train, *val]
    examples, leanings, labels = (
        make_examples(both, outliner, altered=0, seed=0),
        margins(both),
        soft_labels(both),
    )
    folds = np.concatenate([patient_folds([crop.patient_id for crop in split]) for split in (train, val)])
    in_train = np.arange(len(both)) < len(train)
    figures = examples.figures[:, OWN_OUTLINE].numpy()
    held_out = {
        name: _cross_calibrated(held_out_logits(ensemble, examples, variant, folds), leanings, folds)
        for name, variant in (("HSCNN", OWN_OUTLINE), ("HSCNN, readers' masks", READERS_OUTLINE))
    }
    trees = np.zeros(labels.shape)
    for fold in range(FOLDS):
        seen = in_train & (folds != fold)
        trees[folds == fold] = _trees(figures[seen], labels[seen], figures[folds == fold])
    _auc_table("Cross-validation AUC", both, held_out | {"Trees": trees})
    _auc_table("The same, of train nodules alone", train, {"HSCNN": held_out["HSCNN"][in_train]})
    calcified = np.array([np.mean(np.less(crop.ratings["calcification"], 6)) >= 0.5 for crop in both])
    scores = held_out["HSCNN"][:, QUESTIONS.index("calcified")]
    by_half = with_interval(auc, [crop.patient_id for crop in both], calcified, scores)
    print(f"\nCalcified for at least half of the readers ({calcified.sum()} nodules): AUC {by_half}")
    sizes = [measure(Scan(c.hu), outliner.refine(Scan(c.hu), c.mask)) for c in both]
    accuracy = [["Cross-validation", *_paper_accuracy(both, _paper_answers(held_out["HSCNN"], sizes))]]

    clicked = click_each(outliner, val)
    crops = [one.crop for one in clicked]
    ratings = [rater.rate(Scan(one.crop.hu), one.mask, one.measurements) for one in clicked]
    chances = np.array([_chances(rating) for rating in ratings])
    val_figures = np.array([gather_evidence(c.crop.hu, c.mask, c.measurements).figures for c in clicked])
    title = f"AUC on the {len(crops)} of {len(val)} val nodules that a click outlined"
    _auc_table(
        title, crops, {"HSCNN": chances, "Trees": _trees(figures[in_train], labels[in_train], val_figures)}
    )
    answers = _paper_answers(chances, [one.measurements for one in clicked])
    accuracy.append(["Val, from a click", *_paper_accuracy(crops, answers)])
    if arguments.edicnet:
        accuracy.append(
            ["hscnn-edicnet on val", *_paper_accuracy(val, _edicnet_answers(arguments.edicnet, val))]
        )
    print_table("Accuracy in EDICNet's coding", ["", *edicnet.OUTPUTS], accuracy)

    sets = {"Cross-validation": (leanings, held_out["HSCNN"]), "Val, from a click": (margins(crops), chances)}
    errors = [
        [name, *(f"{calibration_error(lean[:, i], found[:, i]):.3f}" for i in range(len(QUESTIONS)))]
        for name, (lean, found) in sets.items()
    ]
    print_table("Expected calibration error", ["", *QUESTIONS], errors)
    if arguments.out:
        write_reliability_plot(arguments.out / "rating-calibration.png", sets)


def _cross_calibrated(logits: NDArray, leanings: NDArray, folds: NDArray) -> NDArray:
    """Probabilities whose calibration, too, comes from the other folds alone."""
    chances = np.zeros(logits.shape)
    for fold, question in np.ndindex(FOLDS, len(QUESTIONS)):
        line = calibration(logits[folds != fold, question], leanings[folds != fold, question])
        chances[folds == fold, question] = calibrated(
            torch.from_numpy(logits[folds == fold, question]), *line
        )
    return chances


def _trees(figures: NDArray, labels: NDArray, unseen: NDArray) -> NDArray:
    from sklearn.ensemble import ExtraTreesRegressor

    forest = ExtraTreesRegressor(300, min_samples_leaf=2, max_features=0.3, random_state=0)
    return forest.fit(figures, labels).predict(unseen)


def _chances(rating: Rating) -> list[float]:
    """The probabilities of QUESTIONS, read back from what the user is shown."""
    consistency = rating.attributes["consistency"]
    others = (rating.attributes[name][ATTRIBUTES[name][1]] for name in BRANCHES if name != "consistency")
    return [1 - consistency["solid"], consistency["ground_glass"], *others, rating.malignancy]


def _auc_table(title: str, crops: Sequence[Crop], models: dict[str, NDArray]) -> None:
    patients, diameters = np.array([c.patient_id for c in crops]), np.array([c.diameter_mm for c in crops])
    rows = []
    for number, (question, leaning) in enumerate(zip(QUESTIONS, margins(crops).T, strict=True)):
        decided = leaning != 0
        yes = leaning[decided] > 0
        cells = [with_interval(auc, patients[decided], yes, m[decided, number]) for m in models.values()]
        by_size = auc(yes, diameters[decided])
        rows.append([question, f"{yes.sum()} of {len(yes)}", *cells, f"{max(by_size, 1 - by_size):.3f}"])
    print_table(title, ["Question", "Yes", *models, "Diameter alone"], rows)


def _paper_answers(chances: NDArray, sizes: Sequence[Measurements]) -> NDArray:
    yes = chances > 0.5
    classes = [diameter_class(size.mean_diameter_mm) for size in sizes]
    return np.c_[classes, ~yes[:, QUESTIONS.index("subsolid")], yes[:, edicnet.NOT_SMOOTH].any(1), yes[:, -1]]


@torch.no_grad()
def _edicnet_answers(weights: Path, crops: Sequence[Crop]) -> NDArray:
    network = load_weights(weights, role="hscnn-edicnet", build=edicnet.EdicnetHscnn).network
    outputs = (network(edicnet.masked_patch(crop.hu, crop.mask, network.patch)[None]) for crop in crops)
    return np.array([[int(logits.argmax()) for logits in output] for output in outputs])


def _paper_accuracy(crops: Sequence[Crop], answers: NDArray) -> list[str]:
    patients, cells = np.array([crop.patient_id for crop in crops]), []
    for truth, answer in zip(edicnet.paper_labels(crops).T, answers.T, strict=True):
        decided = truth != edicnet.UNDECIDED
        cells.append(with_interval(np.mean, patients[decided], (truth == answer)[decided], digits=2))
    return cells
