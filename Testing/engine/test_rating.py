import dataclasses

import numpy as np
import pytest
import torch

from NoduleCADLib.findings.description import ATTRIBUTES
from NoduleCADLib.measure import measure
from NoduleCADLib.networks.hscnn import QUESTIONS
from NoduleCADLib.outline import Outliner
from NoduleCADLib.rating import Rater
from NoduleCADLib.rating.explanation import shapley_values
from NoduleCADLib.scan import Scan
from training.data import Dataset
from training.rating.clicks import click_each
from training.rating.labels import margins
from training.rating.spheres import LUNG_HU, TISSUE_HU, sphere_scan
from training.rating.statistics import auc

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def rater():
    return Rater(CPU)


def sphere(diameter_mm, level_hu=TISSUE_HU):
    hu = sphere_scan(diameter_mm, 1.25, np.random.default_rng(0), pixel_mm=1.0, noise_hu=10).hu
    mask = Outliner(CPU).at(Scan(hu), (0, 0, 0))
    share = (hu.array - LUNG_HU) / (TISSUE_HU - LUNG_HU)
    scan = Scan(hu.with_array((LUNG_HU + share * (level_hu - LUNG_HU)).astype(np.int16)))
    return scan, mask, measure(scan, mask)


def test_shapley_values_of_a_known_model():
    def model(x):
        return 2 * x[:, 0] + x[:, 1] * x[:, 2] + x[:, 3]

    shares = shapley_values(model, torch.tensor([1.0, 2, 3, 4, 5]), torch.zeros(5), "abcad")
    assert shares == pytest.approx({"a": 6, "b": 3, "c": 3, "d": 0})


def test_ratings_are_distributions_and_the_explanation_accounts_for_all_of_each(rater):
    ratings = [rater.rate(*sphere(diameter_mm)) for diameter_mm in (5, 12, 40)]
    for rating in ratings:
        assert {name: tuple(classes) for name, classes in rating.attributes.items()} == ATTRIBUTES
        for classes in rating.attributes.values():
            assert sum(classes.values()) == pytest.approx(1)
            assert min(classes.values()) >= 0
        assert tuple(rating.explanation) == tuple(ATTRIBUTES)
    typical = [rating.malignancy - sum(rating.explanation.values()) for rating in ratings]
    assert typical == pytest.approx([typical[0]] * 3, abs=1e-4)
    small, _, large = ratings
    assert small.malignancy < 0.3 < 0.7 < large.malignancy
    assert small.explanation["diameter"] < 0 < large.explanation["diameter"]


def test_density_decides_consistency_and_calcium_lowers_the_rating(rater):
    faint, solid, calcified = (rater.rate(*sphere(12, level_hu)) for level_hu in (-620, 30, 900))
    assert faint.attributes["consistency"]["ground_glass"] > 0.5
    assert solid.attributes["consistency"]["solid"] > 0.9
    assert (
        solid.attributes["calcification"]["present"] < 0.5 < calcified.attributes["calcification"]["present"]
    )
    assert calcified.malignancy < solid.malignancy
    assert min(calcified.explanation, key=calcified.explanation.get) == "calcification"


@pytest.mark.parametrize(
    ("diameter_mm", "expected"),
    [(10.04, "up_to_10_mm"), (10.06, "10_to_20_mm"), (20.04, "10_to_20_mm"), (20.06, "over_20_mm")],
)
def test_diameter_class_is_that_of_the_size_shown(rater, diameter_mm, expected):
    scan, mask, measured = sphere(12)
    rating = rater.rate(scan, mask, dataclasses.replace(measured, mean_diameter_mm=diameter_mm))
    assert rating.attributes["diameter"][expected] == 1


@pytest.mark.parametrize("shape", [(1, 1, 1), (1, 9, 1), (99, 99, 99)])
def test_any_outline_gets_a_finite_rating(rater, shape):
    scan = sphere_scan(8, 5.0, np.random.default_rng(0), pixel_mm=0.5)
    box = scan.hu.crop(tuple(slice(n) for n in shape))
    mask = box.with_array(np.ones(box.array.shape, bool))
    rating = rater.rate(scan, mask, measure(scan, mask))
    assert 0 < rating.malignancy < 1
    assert np.isfinite(list(rating.explanation.values())).all()


def test_val_nodules_are_rated_like_the_readers(rater, shared):
    clicked = click_each(Outliner(CPU), Dataset.open(shared / "data").crops("val"))
    found = np.array([rater.rate(Scan(c.crop.hu), c.mask, c.measurements).malignancy for c in clicked])
    leaning = margins([c.crop for c in clicked])[:, QUESTIONS.index("malignant")]
    assert auc(leaning[leaning != 0] > 0, found[leaning != 0]) >= 0.93
