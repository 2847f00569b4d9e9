import numpy as np
import pytest
import torch
from scipy import ndimage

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
    patch = cut_patch(array, centre, 24, random_pose(rng, warped=True), anchor=anchor, mirror=False)
    assert patch[*anchor] == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize(("mirror", "mode"), [(True, "mirror"), (False, "grid-constant")])
def test_a_warped_patch_is_the_array_interpolated_where_its_voxels_lie(seed, mirror, mode):
    rng = np.random.default_rng(seed)
    array, pose = rng.random((12, 40, 25)), random_pose(rng, warped=True)
    centre, far = rng.uniform(0, array.shape) - 0.5, 50
    places = [cut_patch(ramp, [far] * 3, 24, pose, mirror=True) - far for ramp in np.indices([2 * far] * 3)]
    expected = ndimage.map_coordinates(
        array, np.array(places) + centre[:, None, None, None], order=1, mode=mode
    )
    np.testing.assert_allclose(cut_patch(array, centre, 24, pose, mirror=mirror), expected, atol=0.01)


def test_a_warp_tilts_the_slices_and_keeps_a_nodules_volume():
    rng = np.random.default_rng(0)
    poses = [random_pose(rng, (1, 1), 0, warped=True) for _ in range(40)]
    offsets = np.indices((41, 41, 41)) - 20
    ball = np.linalg.norm(offsets, axis=0) < 6
    volumes = [cut_patch(ball, [20] * 3, 24, pose, mirror=False).sum() / ball.sum() for pose in poses]
    assert 0.65 < min(volumes) < max(volumes) < 1.25
    assert (
        np.median([cut_patch(offsets[0], [20] * 3, 16, pose, mirror=True)[8].std() for pose in poses]) > 0.5
    )


def test_simulated_scanners_keep_tissue_near_its_value():
    rng = np.random.default_rng(0)
    torch.manual_seed(0)
    means = [simulate_scanner(torch.full((16, 16, 16), -800.0), rng).mean().item() for _ in range(100)]
    assert np.mean(means) == pytest.approx(-800, abs=10)
    assert 10 < np.std(means) < 40
