import numpy as np
import pytest
import torch

from NoduleCADLib import inference
from NoduleCADLib.candidates import find_candidates
from NoduleCADLib.errors import InputError
from NoduleCADLib.inference import Inference
from NoduleCADLib.mirrors import reread
from NoduleCADLib.networks.segmenter import Segmenter, SegmenterConfig, load_segmenter
from NoduleCADLib.resample import normalise, resample
from NoduleCADLib.settings import PLANES


@pytest.fixture(scope="module")
def exact():
    return Inference(load_segmenter().network, torch.device("cpu"), torch.float32)


@pytest.fixture(scope="module")
def column(small_phantom):
    """The phantom's whole height around its largest nodule, with sizes that no stride divides."""
    hu = resample(small_phantom.hu, 1.0)
    _, y, x = hu.to_index(small_phantom.nodules[0].centre_lps_mm).astype(int)
    return hu.crop((slice(0, 163), slice(y - 20, y + 23), slice(x - 22, x + 23)))


def test_it_gives_the_mean_of_the_trained_network_over_three_planes(exact, column):
    network = load_segmenter().network
    hu = column.crop((slice(0, 160), slice(0, 40), slice(0, 40)))
    with torch.inference_mode():
        features = network.features(normalise(torch.from_numpy(hu.array))[None])
        planes = [network(features, axis, range(n))[0].sigmoid() for axis, n in enumerate(hu.array.shape)]
    found = exact.probability(hu, exhaustive=True).array
    assert found.max() > 0.9
    np.testing.assert_allclose(found, sum(planes) / 3, atol=1e-4)


def test_working_in_pieces_to_bound_memory_changes_nothing(exact, column, monkeypatch):
    whole = exact.probability(column, exhaustive=True).array
    for limit in ("SECTION_VOXELS", "BLOCK_BYTES", "UNET_VALUES"):
        monkeypatch.setattr(inference, limit, 40_000)
    np.testing.assert_allclose(exact.probability(column, exhaustive=True).array, whole, atol=1e-4)


def test_reading_only_what_the_first_look_sees_gives_the_same_mark(exact, column):
    full, quick = (exact.probability(column, exhaustive=exhaustive) for exhaustive in (True, False))
    assert (quick.array == 0).mean() > 0.5
    expected, found = find_candidates(full)[0], find_candidates(quick)[0]
    assert found.raw_score == pytest.approx(expected.raw_score, abs=0.01)
    assert found.centre_lps_mm == pytest.approx(expected.centre_lps_mm, abs=0.3)


@pytest.mark.parametrize(
    ("axial", "exhaustive", "mean"), [(0.1, False, 0), (0.1, True, 0.7), (0.4, False, 0.8)]
)
def test_a_place_that_the_first_plane_clears_is_read_no_further(
    exact, column, monkeypatch, axial, exhaustive, mean
):
    def plane(features, name, box, context):
        return np.full([span.stop - span.start for span in box], axial if name == "axial" else 1, np.float32)

    monkeypatch.setattr(exact, "plane", plane)
    assert exact.probability(column, exhaustive=exhaustive).array.max() == pytest.approx(mean)


def test_nothing_outside_the_region_is_read(exact, column):
    nowhere = column.with_array(np.zeros(column.array.shape, bool))
    assert not exact.probability(column, region=nowhere).array.any()


def untrained(**settings):
    torch.manual_seed(0)
    network = Segmenter(SegmenterConfig(first_look=False, **settings))
    return Inference(network, torch.device("cpu"), torch.float32)


def test_tiles_have_the_trained_size_and_join_without_seams(column):
    # This U-Net sees less far than a tile's unkept rim, so tiling may change nothing.
    whole, tiled = (untrained(unet_widths=(8,), window=window) for window in (None, 32))
    sizes = set()
    tiled.network.unet.register_forward_pre_hook(lambda _, given: sizes.add(given[0].shape[2:]))
    expected = whole.probability(column).array
    np.testing.assert_allclose(tiled.probability(column).array, expected, rtol=1e-4)
    assert sizes == {(32, 32)}
    assert expected.min() > 0


def test_a_segmenter_reads_only_the_planes_that_it_was_trained_on(column):
    axial = untrained(planes=("axial",))
    alone = untrained().probability(column, planes=["axial"]).array
    np.testing.assert_array_equal(axial.probability(column).array, alone)
    with pytest.raises(InputError, match="reads axial slices, not coronal"):
        axial.probability(column, planes=["coronal"])


def test_a_reread_mark_scores_alike_in_an_image_and_in_its_mirror(exact, column):
    def scores(hu):
        found = find_candidates(exact.probability(hu))[:1]
        return [candidates[0].evidence(0) for candidates in (found, reread(exact, hu, found, PLANES))]

    noise = np.random.default_rng(0).normal(0, 150, column.array.shape)
    faint = column.with_array(((column.array + 850) * 0.35 - 850 + noise).astype(np.int16))
    views = [np.s_[:, :, :], np.s_[:, ::-1, ::-1], np.s_[::-1, :, ::-1], np.s_[::-1, ::-1, :]]
    once, reread_too = np.transpose([scores(faint.crop(view)) for view in views])
    assert reread_too.std() < once.std() / 2
    assert reread_too.mean() == pytest.approx(once.mean(), abs=1)
