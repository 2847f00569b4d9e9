import pytest
import torch

from NoduleCADLib.networks.features import FeatureBlock
from NoduleCADLib.networks.projection import project
from NoduleCADLib.networks.segmenter import Segmenter, SegmenterConfig


@pytest.mark.parametrize("axis", range(3))
@pytest.mark.parametrize("positions", [range(0, 9), range(1, 9, 3), range(8, 9)])
def test_a_projection_is_the_slice_and_its_maxima_over_slabs(axis, positions):
    features = torch.randn(2, 9, 10, 11, 3, generator=torch.Generator().manual_seed(0))
    stack = features.movedim(axis + 1, 1)
    expected = [
        torch.cat([stack[:, max(0, p - w) : p + w + 1].amax(1) for w in (0, 2, 5)], -1) for p in positions
    ]
    assert torch.equal(project(features, axis, positions, (2, 5)), torch.stack(expected, 1))


@pytest.mark.parametrize("axis", range(3))
@pytest.mark.parametrize("feature_widths", [(8,), (8, 16, 32)])
@torch.inference_mode()
def test_sharing_features_equals_computing_each_slab_with_its_context(axis, feature_widths):
    torch.manual_seed(0)
    network = Segmenter(SegmenterConfig(feature_widths=feature_widths)).double().eval()
    ct = torch.rand(1, 80, 16, 16, dtype=torch.double).movedim(1, axis + 1)
    shared = network(network.features(ct), axis, range(36, 44))

    def alone(position, context):
        start = (position - context) // network.block.stride * network.block.stride
        length = -((start - position - context - 1) // network.block.stride) * network.block.stride
        slab = network.features(ct.narrow(axis + 1, start, length))
        return network(slab, axis, range(position - start, position - start + 1))

    slab = network.config.half_widths[-1]
    with_context = torch.cat([alone(p, slab + network.block.reach) for p in range(36, 44)], axis + 1)
    without = torch.cat([alone(p, slab) for p in range(36, 44)], axis + 1)
    assert (shared - with_context).abs().max() < 1e-12 < (shared - without).abs().max()


@pytest.mark.parametrize("widths", [(4,), (4, 4), (4, 4, 4)])
def test_the_block_looks_no_further_than_its_stated_reach(widths):
    torch.manual_seed(0)
    block = FeatureBlock(widths, 2).eval()
    ct = torch.rand(1, 1, 64, 8, 8, requires_grad=True)
    block(ct)[:, :, 28:36].sum().backward()
    (seen,) = ct.grad[0, 0].abs().sum((1, 2)).nonzero(as_tuple=True)
    assert 28 - block.reach <= seen.min() < 28
    assert 36 <= seen.max() < 36 + block.reach
