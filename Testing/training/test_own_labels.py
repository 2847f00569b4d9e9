"""Training the rating networks on a lab's labels, and the outliner at another spacing."""

from argparse import Namespace
from dataclasses import replace

import numpy as np
import pytest
import torch

from NoduleCADLib.errors import InputError
from NoduleCADLib.measure import measure
from NoduleCADLib.networks.hscnn import QUESTIONS
from NoduleCADLib.patches import cube_grid, values_on
from NoduleCADLib.rating import Rater
from NoduleCADLib.scan import Scan
from training import rating
from training.benchmarks import own_labels
from training.data import Dataset
from training.data.crops import RATINGS
from training.rating import edicnet
from training.rating.backgrounds import Background, Mistake
from training.rating.labels import soft_labels
from training.rating.outlining import OutlineTask

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def crops(shared):
    """Labelled against all sense: the small ones are malignant."""
    one_each = {crop.patient_id: crop for crop in Dataset.open(shared / "data").crops("val")}
    every = sorted(one_each.values(), key=lambda crop: crop.diameter_mm)
    return [
        replace(crop, ratings=dict.fromkeys(RATINGS, ()), answers={"malignant": crop.diameter_mm < 8})
        for crop in every[:5] + every[-10:-5]
    ]


def train(shared, crops, out, monkeypatch):
    monkeypatch.setattr(Dataset, "crops", lambda self, split: crops)
    monkeypatch.setattr(rating, "ALTERED_VARIANTS", 0)
    schedule = replace(rating.PRESETS["hscnn"], steps=20, batch_size=8, learning_rate=0.015)
    return rating.train("hscnn", schedule, dataset=Dataset.open(shared / "data"), out=out, device=CPU)


def test_the_hscnn_learns_the_labels_and_keeps_the_shipped_attributes(
    shared, crops, tmp_path, monkeypatch, capsys
):
    weights = train(shared, crops, tmp_path, monkeypatch)
    own_labels.run(Namespace(data=shared / "data", scans=[], split=None, model=weights))
    assert "| malignant | 5 of 10 | 1.000 (" in capsys.readouterr().out
    own, shipped = Rater(CPU, weights), Rater(CPU)
    for crop in (crops[0], crops[-1]):
        scan = Scan(crop.hu)
        new, old = (rater.rate(scan, crop.mask, measure(scan, crop.mask)) for rater in (own, shipped))
        assert (new.malignancy > 0.5) == crop.answers["malignant"]
        for name, classes in old.attributes.items():
            assert new.attributes[name] == pytest.approx(classes, abs=1e-4)


def test_one_class_is_refused(shared, crops, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="both malignant and benign"):
        train(shared, crops[:5], tmp_path, monkeypatch)


def test_what_was_not_labelled_has_no_target(crops):
    partly = [replace(crops[0], answers={"malignant": True, "spiculated": False}), crops[-1]]
    known = ~np.isnan(soft_labels(partly))
    assert [QUESTIONS[i] for i in np.flatnonzero(known[0])] == ["spiculated", "malignant"]
    assert edicnet.paper_labels(partly)[:, 1:].tolist() == [[-1, -1, 1], [-1, -1, 0]]
    assert edicnet.EdicnetTask(partly, 12, 2, CPU).unlabelled == ["consistency", "margin"]


def test_the_outliner_sees_the_same_sizes_at_any_spacing(crops):
    crop = crops[-1]
    grid = cube_grid(crop.hu, crop.centre_lps_mm, 70, 0.7)
    hu, mask = (grid.with_array(values_on(grid, volume)) for volume in (crop.hu, crop.mask))
    fine = replace(crop, hu=hu, mask=mask.with_array(mask.array >= 0.5))

    def voxels(one):
        task = OutlineTask([one], [], [], 1, CPU, altered_share=0)
        return np.mean([task._nodule(np.random.default_rng(seed))[1].sum() for seed in range(4)])

    assert voxels(fine) == pytest.approx(voxels(crop), rel=0.1)


def test_the_outliner_is_shown_its_mistakes(crops):
    hu, nothing = crops[0].hu, np.empty((0, 4))
    bone = Background(hu.with_array(np.full_like(hu.array, 3000)), nothing)
    mistakes = [Mistake(bone, np.full(3, 25.0), 2.0)]
    task = OutlineTask(crops, [Background(hu, nothing)], [], 1, CPU, mistakes=mistakes)
    shown = [task._nothing(np.random.default_rng(seed))[0].min() > 2000 for seed in range(20)]
    assert 0 < sum(shown) < 20
