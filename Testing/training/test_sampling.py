import numpy as np
import pytest
import torch

from training.data.sampling import Pose, cut_patch, random_pose, simulate_scanner


def test_the_plain_pose_copies_voxels_and_mirrors_or_blanks_beyond_the_ends():
    array = np.random.default_rng(0).integers(1, 100, (20, 30, 25))
    for mirror, mode in ((True, "reflect"), (False, "constant")):
        patch = cut_patch(array, (2, 27, 3), 16, Pose(), mirror=mirror)
        np.testing.assert_allclose(patch, np.pad(array, 8, mode)[2:18, 27:43, 3:19], atol=0.01)


@pytest.mark.parametrize("seed", range(10))
def test_any_pose_puts_the_centre_on_the_anchor(seed):
    rng = np.random.default_rng(seed)
    array, centre, anchor = np.zeros((40, 40, 40)), rng.integers(10, 30, 3), rng.integers(4, 20, 3)
    array[*centre] = 1
    patch = cut_patch(array, centre, 24, random_pose(rng), anchor=anchor, mirror=False)
    assert patch[*anchor] == pytest.approx(1, abs=1e-3)


def test_simulated_scanners_keep_tissue_near_its_value():
    rng = np.random.default_rng(0)
    torch.manual_seed(0)
    means = [simulate_scanner(torch.full((16, 16, 16), -800.0), rng).mean().item() for _ in range(100)]
    assert np.mean(means) == pytest.approx(-800, abs=10)
    assert 10 < np.std(means) < 40
