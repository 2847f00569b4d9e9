import dataclasses
from dataclasses import replace

import numpy as np
import pytest
import torch

from NoduleCADLib.measure import measure
from NoduleCADLib.networks.hscnn import QUESTIONS
from NoduleCADLib.outline import Outliner
from NoduleCADLib.rating import Rater
from NoduleCADLib.scan import Scan
from training import rating
from training.data import Dataset
from training.data.crops import RATINGS
from training.rating import edicnet
from training.rating.ensemble import calibration
from training.rating.folds import FOLDS, patient_folds
from training.rating.labels import margins
from training.rating.statistics import auc, with_interval

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def crops(shared):
    return Dataset.open(shared / "data").crops("val")[:20]


@pytest.fixture
def train(shared, crops, tmp_path, monkeypatch):
    monkeypatch.setattr(Dataset, "crops", lambda self, split: crops)

    def run(preset, folder="run"):
        schedule = replace(rating.PRESETS[preset], steps=12, batch_size=4)
        return rating.train(
            preset, schedule, dataset=Dataset.open(shared / "data"), out=tmp_path / folder, device=CPU
        )

    return run


def test_outliner_training_is_repeatable_and_gives_weights_that_the_engine_loads(train, crops):
    first, second = train("outliner"), train("outliner", "again")
    assert first.read_bytes() == second.read_bytes()
    assert Outliner(CPU, first).refine(Scan(crops[0].hu), crops[0].mask).array.any()


def test_hscnn_training_gives_weights_that_the_engine_loads(train, crops):
    rater, scan = Rater(CPU, train("hscnn")), Scan(crops[0].hu)
    assert 0 < rater.rate(scan, crops[0].mask, measure(scan, crops[0].mask)).malignancy < 1
    assert rater.identity.startswith("hscnn ")


def test_edicnet_preset_trains_each_output(train, monkeypatch):
    monkeypatch.setitem(edicnet.CONFIG, "patch", 12)
    curves = (train("hscnn-edicnet").parent / "curves.csv").read_text().splitlines()
    assert curves[0] == "step,diameter,consistency,margin,malignancy"
    assert np.isfinite([float(cell) for cell in curves[1].split(",")]).all()


def test_edicnet_sees_the_nodule_alone(crops):
    patch = edicnet.masked_patch(crops[0].hu, crops[0].mask, edicnet.CONFIG["patch"])
    assert patch.shape == (52, 52, 52)
    assert (patch > 1e-3).sum() == (crops[0].mask.array & (crops[0].hu.array > -998)).sum()


@pytest.mark.parametrize(
    ("question", "name", "yes", "no"),
    [
        ("subsolid", "texture", (4, 4, 4, 3), (4, 4, 4)),
        ("ground_glass", "texture", (2, 2, 2), (2, 2, 2, 3)),
        ("poorly_defined", "margin", (3, 3, 4), (3, 3, 4, 4)),
        ("spiculated", "spiculation", (3, 3, 3), (3, 3, 3, 2)),
        ("calcified", "calcification", (6, 6, 4), (6, 6, 6, 4)),
        ("malignant", "malignancy", (3, 3, 3, 4), (3, 3, 3, 2)),
    ],
)
def test_answers_turn_at_the_documented_ratings(crops, question, name, yes, no):
    rated = [
        dataclasses.replace(crops[0], ratings=dict.fromkeys(RATINGS, (1,)) | {name: r}) for r in (yes, no)
    ]
    assert np.sign(margins(rated)[:, QUESTIONS.index(question)]).tolist() == [1, -1]


def test_folds_keep_patients_whole_and_are_even():
    patients = np.random.default_rng(0).integers(80, size=200).astype(str)
    folds = patient_folds(patients.tolist())
    assert all(len(set(folds[patients == patient])) == 1 for patient in patients)
    assert np.bincount(folds).tolist() == [40] * FOLDS


def test_calibration_recovers_the_true_line():
    rng = np.random.default_rng(0)
    logits = rng.normal(size=20_000)
    leanings = 2 * logits - 1 + rng.logistic(size=len(logits))
    assert calibration(logits, leanings) == pytest.approx((2, -1), abs=0.1)


def test_auc_counts_ties_as_half_and_intervals_resample_patients():
    assert auc(np.array([False, False, True, True]), np.array([1, 2, 2, 3])) == 0.875
    values = [0] * 50 + [1] * 50
    assert with_interval(np.mean, list(map(str, values)), values, digits=1) == "0.5 (0.0 to 1.0)"
