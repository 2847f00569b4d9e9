import pytest
import torch

from NoduleCADLib.networks.features import FeatureBlock, StridedBlock
from NoduleCADLib.networks.parallel_encoder import ParallelEncoder
from NoduleCADLib.networks.projection import project, stack_slabs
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


@pytest.mark.parametrize("kind", [FeatureBlock, StridedBlock])
@pytest.mark.parametrize("widths", [(8,), (8, 8), (8, 8, 8)])
def test_the_block_looks_no_further_than_its_stated_reach(kind, widths):
    torch.manual_seed(0)
    block = kind(widths, 2).eval()
    ct = torch.rand(1, 1, 104, 16, 16, requires_grad=True)
    block(ct)[:, :, 48:56].sum().backward()
    (seen,) = ct.grad[0, 0].abs().sum((1, 2)).nonzero(as_tuple=True)
    assert 48 - block.reach <= seen.min() < 48
    assert 56 <= seen.max() < 56 + block.reach


@pytest.mark.parametrize("axis", range(3))
def test_the_naive_input_is_every_slice_of_the_slab(axis):
    ct = torch.randn(2, 9, 10, 11, 1, generator=torch.Generator().manual_seed(0))
    stack = ct[..., 0].movedim(axis + 1, -1)
    expected = torch.stack([stack[..., [0, 0, 1, 2, 3]], stack[..., 3:8]], 1)
    assert torch.equal(stack_slabs(ct, axis, range(1, 6, 4), 2), expected)


@pytest.mark.parametrize("axis", range(3))
@torch.inference_mode()
def test_the_parallel_encoder_gives_a_slice_the_same_in_any_batch(axis):
    torch.manual_seed(0)
    encoder = ParallelEncoder((8, 8, 16, 16), (1, 3), attention=True).double().eval()
    ct = torch.rand(1, 40, 8, 16, dtype=torch.double).movedim(1, axis + 1)
    together, alone = encoder(ct, axis, range(40)), encoder(ct, axis, range(19, 22, 2))
    assert [side.shape[1:] for side in alone] == [(3, 8, 16), (3, 4, 8), (6, 2, 4), (6, 1, 2)]
    torch.testing.assert_close([side[19:22:2] for side in together], alone, rtol=0, atol=1e-14)
