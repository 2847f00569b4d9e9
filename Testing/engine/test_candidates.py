import numpy as np
import pytest
from scipy import ndimage

from NoduleCADLib.candidates import Candidate, find_candidates
from NoduleCADLib.clusters import clusters, true_voxels
from NoduleCADLib.volume import Volume


def test_components_become_ranked_marks_in_patient_space():
    values = np.zeros((30, 30, 30), np.float32)
    values[2:5, 2:5, 2:5] = 0.5
    values[20:23, 10:13, 4:7] = 0.9
    values[2, 2, 7] = 1.0
    matrix = np.array([[0, 0, -1, 10], [0, 1, 0, 20], [1, 0, 0, 30], [0, 0, 0, 1.0]])
    found = find_candidates(Volume(values, matrix))
    assert [c.raw_score for c in found] == pytest.approx([0.9, 0.5, 0.05])
    assert found[0].centre_lps_mm == pytest.approx((5, 31, 51))
    assert found[0].mask.array.sum() == 27
    assert found[0].mask.to_lps([1, 1, 1]) == pytest.approx((5, 31, 51))


def test_an_empty_map_has_no_marks():
    assert find_candidates(Volume(np.zeros((4, 4, 4), np.float32), np.eye(4))) == []


@pytest.mark.parametrize("seed", range(5))
def test_clusters_of_single_voxels_are_connected_components(seed):
    mask = np.random.default_rng(seed).random((12, 15, 9)) < 0.06
    labels, count = ndimage.label(mask, np.ones((3, 3, 3)))
    groups = clusters(true_voxels(mask), cell=1)
    assert sorted(set(labels[*g.T]).pop() for g in groups) == list(range(1, count + 1))
    assert all(len(set(labels[*g.T])) == 1 for g in groups)
    assert sum(map(len, groups)) == mask.sum()


def test_the_score_rises_with_certainty_and_with_size_and_stays_a_probability():
    sizes = [(0.01, 1), (0.5, 100), (0.5, 500), (0.999, 500), (1, 500), (1, 2e4)]
    scores = [Candidate((0, 0, 0), raw, volume, None).score((0.7, -2.0), 1.0) for raw, volume in sizes]
    assert scores == sorted(set(scores))
    assert 0 < scores[0] < scores[-1] < 1
    assert scores[2] == pytest.approx(0.1192, abs=1e-4)


def test_two_nodules_that_touch_get_a_mark_each():
    index = np.moveaxis(np.indices((20, 20, 30)), 0, -1)
    balls = {(10, 10, 9): 5.0, (10, 10, 18): 3.0}
    depth = np.max(
        [radius - np.linalg.norm(index - centre, axis=-1) for centre, radius in balls.items()], axis=0
    )
    probability = 1 / (1 + np.exp(-1.5 * depth))
    assert ndimage.label(probability > 0.15)[1] == 1
    found = find_candidates(Volume(probability, np.eye(4)))
    np.testing.assert_allclose([c.centre_lps_mm for c in found], list(balls), atol=0.3)
