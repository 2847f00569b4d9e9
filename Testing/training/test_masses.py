import numpy as np
import pytest

from training.benchmarks.masses import WALLS, right_lung_air, wall_point, with_mass
from training.data import Dataset


@pytest.fixture(scope="module")
def scan(shared):
    (scan,) = Dataset.open(shared / "data").scans("val")
    return scan


@pytest.mark.parametrize("direction", WALLS.values(), ids=WALLS)
def test_a_mass_drawn_on_a_wall_fills_air_on_the_lungs_side_of_it(scan, direction):
    wall = wall_point(right_lung_air(scan), np.array(direction))
    hu, filled = with_mass(scan.native, wall, 30)
    assert hu.values_at(filled).mean() == pytest.approx(35, abs=2)
    assert 0.1 < len(filled) * hu.voxel_mm3 / (np.pi / 6 * 30**3) < 0.8
    assert (filled.mean(0) - wall) @ direction < -1
    changed = hu.to_lps(np.argwhere(hu.array != scan.native.array))
    assert np.linalg.norm(changed - wall, axis=1).max() < 15.5
