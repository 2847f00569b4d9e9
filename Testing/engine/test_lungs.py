"""The lung mask, the search region, the notes on coverage, and sides."""

from functools import cache

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.transform import Rotation

from NoduleCADLib.errors import InputError
from NoduleCADLib.evaluation import load_reference
from NoduleCADLib.lungs import find_lungs, side_of
from NoduleCADLib.phantom import make_phantom
from NoduleCADLib.reading import read_scan, scan_from_volume
from NoduleCADLib.reading.volume_files import read_volume_file
from NoduleCADLib.scan import Scan
from Testing.engine.cases import moved, voxel_centres
from training.benchmarks.lungs import dice, marked_balls, share_inside, side_agreement

CENTRE = np.array([14.0, -150.0, -190.0])


@cache
def adult():
    return make_phantom(spacing_mm=(2.5, 2.0, 2.0))


@cache
def xyz():
    """Millimetres from the middle of the chest, for each voxel."""
    return np.moveaxis(voxel_centres(adult().hu) - CENTRE, -1, 0)


def painted(where, hu, onto=None):
    onto = onto or adult().hu
    return onto.with_array(np.where(where, hu, onto.array).astype(np.int16))


def ball(centre, diameter_mm):
    return np.linalg.norm(np.moveaxis(xyz(), 0, -1) - centre, axis=-1) < diameter_mm / 2


def share_searched(lungs, where):
    return share_inside(lungs.search_region, adult().hu.to_lps(np.argwhere(where)))


def with_table(volume):
    """A foam mattress with ribs in it, in a thin shell behind the patient."""
    table = np.random.default_rng(0).choice(
        [-915, 0], (len(volume.array), 24, volume.array.shape[2]), p=[0.99, 0.01]
    )
    table[:, [0, -1]] = table[:, :, [0, -1]] = 200
    return volume.with_array(np.concatenate([volume.array, table.astype(np.int16)], axis=1))


def without_lungs():
    return painted(ndimage.binary_dilation(adult().lungs.array, iterations=2), 40)


@pytest.mark.parametrize("noise_hu", [0, 150])
def test_a_whole_chest_on_a_table(noise_hu):
    hu = with_table(adult().hu)
    noise = np.random.default_rng(0).normal(0, noise_hu, hu.array.shape)
    lungs = find_lungs(scan_from_volume(hu.with_array(hu.array + noise)))
    assert dice(lungs.mask, adult().lungs, (1,)) > 0.96
    assert share_searched(lungs, adult().lungs.array) > 0.9999
    assert lungs.search_region.array.sum() < 1.4 * lungs.mask.array.sum()
    assert not lungs.search_region.values_at(
        CENTRE + np.array([[20, -30, -42], [0, 55, 0], [0, -6, 135]])
    ).any()
    assert lungs.notes == ()


@pytest.mark.parametrize(
    ("centre", "diameter_mm"),
    [
        ((-132, 0, -20), 10),
        ((60, 84, 0), 16),
        ((-58, -12, -60), 14),
        ((-26, 0, 15), 24),
        ((-70, 4, 112), 14),
        ((-75, 10, 10), 70),
        ((112, 0, -10), 50),
    ],
    ids=["side pleura", "back pleura", "diaphragm", "hilum", "apex", "mass", "mass on the wall"],
)
def test_nodules_and_masses_are_not_cut_off(centre, diameter_mm):
    lesion = ball(centre, diameter_mm) & adult().lungs.array
    assert lesion.sum() > 0.3 * ball(centre, diameter_mm).sum()
    assert share_searched(find_lungs(Scan(painted(lesion, 40))), lesion) == 1


@pytest.mark.parametrize(
    ("box", "words"),
    [
        (np.s_[:28, :, :], "past the top of"),
        (np.s_[85:, :, :], "past the bottom of"),
        (np.s_[:, :, 35:140], "cut by the field of view"),
        (np.s_[45:65, 60:85, 35:60], "past the top and bottom"),
    ],
    ids=["bases", "apices", "narrow", "crop"],
)
def test_part_of_the_chest(box, words):
    lungs = find_lungs(scan_from_volume(adult().hu.crop(box)))
    in_view = np.zeros_like(adult().lungs.array)
    in_view[box] = True
    assert share_searched(lungs, in_view & adult().lungs.array) > 0.99
    assert lungs.notes[0].startswith("Partial coverage")
    assert words in lungs.notes[0]


@pytest.mark.parametrize(("radius_mm", "padding"), [(85, -3024), (115, -1000)])
def test_lungs_cut_by_a_round_field_of_view(radius_mm, padding):
    x, y, _ = xyz()
    outside = np.hypot(x, y) > radius_mm
    lungs = find_lungs(scan_from_volume(painted(outside, padding)))
    assert share_searched(lungs, ~outside & adult().lungs.array) > 0.98
    assert share_searched(lungs, np.hypot(x, y) > radius_mm + 15) == 0
    assert "Partial coverage: the lungs are cut by the field of view." in lungs.notes


def test_a_whole_body_with_an_open_mouth_and_bowel_gas():
    hu = adult().hu
    belly, neck = np.repeat(hu.array[:1], 160, axis=0), np.repeat(hu.array[-1:], 60, axis=0)
    belly[60:120, 40:65, 50:80] = -1000
    neck[40:50, :62, 80:95] = -1000
    body = moved(hu.with_array(np.concatenate([belly, hu.array, neck])), np.eye(3), (0, 0, -400))
    lungs = find_lungs(Scan(body))
    assert dice(lungs.mask, adult().lungs, (1,)) > 0.96
    assert len(lungs.notes) == 1
    assert lungs.notes[0].startswith("Only the lungs were searched")


@pytest.mark.parametrize(("is_below", "searched"), [(True, 0), (False, 1)])
def test_gas_joined_to_the_lung_is_bowel_below_it_and_a_bulla_above(is_below, searched):
    hu, lungs = adult().hu, np.argwhere(adult().lungs.array)
    array = np.concatenate([np.full_like(hu.array[:30], 40), hu.array, np.full_like(hu.array[:30], 40)])
    array[:, hu.array.min(0) == hu.array.max(0)] = -1000
    x = int(np.percentile(lungs[:, 2], 80))
    y = int(np.median(lungs[lungs[:, 2] == x, 1]))
    end = 30 + (lungs[:, 0].min() - 16 if is_below else lungs[:, 0].max() + 16)
    neck = slice(*sorted((end, 30 + int(np.median(lungs[:, 0])))))
    array[neck, y - 2 : y + 3, x - 2 : x + 3] = -700
    array[end - 7 : end + 7, y - 9 : y + 9, x - 9 : x + 9] = -1000
    body = hu.with_array(array)
    assert find_lungs(Scan(body)).search_region.values_at(body.to_lps([end, y, x])) == searched


def test_an_effusion():
    x, y, _ = xyz()
    fluid = adult().lungs.array & (y > 55) & (x < 0)
    lungs = find_lungs(Scan(painted(fluid, 10)))
    assert share_searched(lungs, adult().lungs.array & ~fluid) > 0.999
    assert "fluid or airless lung seems to lie behind the right lung" in lungs.notes[0]


def test_severe_emphysema():
    hu = adult().hu.array
    lungs = find_lungs(scan_from_volume(painted(adult().lungs.array & (hu < -700), hu - 125)))
    assert dice(lungs.mask, adult().lungs, (1,)) > 0.96


@pytest.mark.parametrize("gas", [False, True])
def test_no_lungs_in_view(gas):
    abdomen = painted(gas & ball((40, -20, 0), 110), -1000, without_lungs())
    scan = scan_from_volume(with_table(abdomen))
    with pytest.raises(InputError, match="no lungs are in view"):
        find_lungs(scan)
    assert side_of(scan, CENTRE) is None


@pytest.mark.parametrize(("shift_mm", "degrees"), [(-400, 0), (400, 25)])
def test_sides_do_not_depend_on_where_the_patient_lies(shift_mm, degrees):
    rotation = Rotation.from_euler("z", degrees, degrees=True).as_matrix()
    scan = scan_from_volume(moved(adult().hu, rotation, (shift_mm, 0, 0)))
    points = np.array([nodule.centre_lps_mm for nodule in adult().nodules]) @ rotation.T + (shift_mm, 0, 0)
    assert [side_of(scan, point) for point in points] == ["right", "left", "right"]


def test_one_lung_that_has_spread_across_the_midline():
    x, y, z = xyz()
    one_lung = painted(adult().lungs.array & (x > 0), 30)
    scan = Scan(painted((np.abs(x + 5) < 45) & (np.abs(y + 50) < 18) & (np.abs(z - 30) < 30), -850, one_lung))
    assert "no aerated left lung is in view" in find_lungs(scan).notes[0]
    assert side_of(scan, CENTRE + np.array([30, -50, 30])) == "right"


def test_a_collapsed_lung_is_stated():
    x, _, z = xyz()
    scan = Scan(painted(adult().lungs.array & (x > 0) & (z < 40), 30))
    assert "of left lung is aerated" in find_lungs(scan).notes[0]
    assert side_of(scan, CENTRE + np.array([70, 0, 70])) == "left"
    # In the collapsed part, where the nearest air is the other lung's.
    assert side_of(scan, CENTRE + np.array([45, 40, -60])) == "left"


def test_a_small_lung_that_touches_the_other_keeps_its_side():
    x, y, z = xyz()
    touching = painted((np.abs(x) < 40) & (np.abs(y + 55) < 10) & (np.abs(z - 50) < 15), -850)
    scan = Scan(painted(adult().lungs.array & (x > 0) & (z < 30), 30, touching))
    assert [side_of(scan, CENTRE + np.array([x_mm, 20, 60])) for x_mm in (-60, 60)] == ["right", "left"]


def test_an_emphysematous_base_is_searched_beside_a_normal_one():
    hu, right = adult().hu.array, adult().lungs.array & (xyz()[0] < 0)
    bases = painted(right & (hu < -700), hu - 110).crop(np.s_[:30, :, :])
    assert share_searched(find_lungs(scan_from_volume(bases)), right[:30]) > 0.99


def test_a_shoulder_is_not_taken_for_the_spine():
    x, y, _ = xyz()
    scan = scan_from_volume(painted(np.hypot(x - 135, y - 35) < 24, 400).crop(np.s_[85:, :, :]))
    assert [side_of(scan, CENTRE + np.array([x_mm, 0, 85])) for x_mm in (-60, 60)] == ["right", "left"]


def test_a_test_object_without_bones_has_sides():
    scan = Scan(adult().hu.with_array(np.minimum(adult().hu.array, 100)))
    assert [side_of(scan, nodule.centre_lps_mm) for nodule in adult().nodules] == ["right", "left", "right"]


def test_a_crop_has_no_side():
    point = adult().nodules[1].centre_lps_mm
    assert side_of(scan_from_volume(adult().hu.crop(adult().hu.box_around(point, 25))), point) is None


def test_a_real_scan(shared, real_scan_folder):
    scan = read_scan(real_scan_folder)
    lungs = find_lungs(scan)
    labels = read_volume_file(shared / "data/lung_masks/LIDC-IDRI-0003.nrrd")
    assert dice(lungs.mask, labels) > 0.97
    assert side_agreement(scan, labels) > 0.99
    truth = load_reference(shared / "data/luna16")[scan.series.uid]
    assert [share_inside(lungs.search_region, points) for points in marked_balls(truth)] == [1] * 13
    assert lungs.notes == ()
