"""Small untrained networks of each kind, in files as training writes them."""

import torch

from NoduleCADLib.networks import edicnet_hscnn
from NoduleCADLib.networks.retinanet import RetinaNet, RetinaNetConfig, save_retinanet
from NoduleCADLib.networks.segmenter import Segmenter, SegmenterConfig, save_segmenter
from NoduleCADLib.networks.weights import save_weights

SMALL_RETINANET = RetinaNetConfig(pixel_mm=2.0, levels=(2, 3), width=8, least_anchor=8, aspect_ratios=(1.0,))


def retinanet_file(folder):
    torch.manual_seed(0)
    save_retinanet(folder / "retinanet.safetensors", RetinaNet(SMALL_RETINANET), "small")
    return folder / "retinanet.safetensors"


def mip_file(folder):
    """A segmenter without learned features, which reads axial slices only."""
    torch.manual_seed(0)
    config = SegmenterConfig(feature_channels=0, first_look=False, unet_widths=(4, 4), planes=("axial",))
    save_segmenter(folder / "mip.safetensors", Segmenter(config), "mip")
    return folder / "mip.safetensors"


def edicnet_hscnn_file(folder, **facts):
    """It calls every nodule malignant at odds of 3, and not smooth at odds of 4."""
    config = {"patch": 12, "base": 4, "head": 4, "dropout": 0.5} | facts
    network, role = edicnet_hscnn.EdicnetHscnn(config).requires_grad_(False), edicnet_hscnn.ROLE
    for last, odds in ((network.malignancy[-1], 3.0), (network.heads[-1][-1], 4.0)):
        last.weight[:], last.bias[:] = 0, torch.tensor([1, odds]).log()
    save_weights(folder / f"{role}.safetensors", network, role=role, preset=role, config=config)
    return folder / f"{role}.safetensors"
