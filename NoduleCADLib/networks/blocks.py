"""Layers that the networks share."""

from typing import TypeVar

import torch
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

Network = TypeVar("Network", bound=nn.Module)


class ConvBlock(nn.Sequential):
    """A convolution of size 3 or 4, batch norm and ReLU, in 2 or 3 dimensions."""

    def __init__(self, dimensions: int, inputs: int, outputs: int, stride: int = 1, size: int = 3) -> None:
        conv, norm = (nn.Conv2d, nn.BatchNorm2d) if dimensions == 2 else (nn.Conv3d, nn.BatchNorm3d)
        super().__init__(
            conv(inputs, outputs, size, stride, 1, bias=False), norm(outputs), nn.ReLU(inplace=True)
        )


def conv_pair(dimensions: int, inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        ConvBlock(dimensions, inputs, outputs, stride), ConvBlock(dimensions, outputs, outputs)
    )


def channels_last(network: Network) -> Network:
    """Lay out every kernel channels-last, where CPUs and tensor cores convolve several times faster."""
    layouts = {4: torch.channels_last, 5: torch.channels_last_3d}
    for parameter in network.parameters():
        if parameter.ndim in layouts:
            parameter.data = parameter.data.to(memory_format=layouts[parameter.ndim])
    return network


def for_inference(network: Network, device: torch.device, dtype: torch.dtype = torch.float32) -> Network:
    """Fold each ConvBlock's batch norm into its convolution and move the network, in place."""
    for block in network.eval().modules():
        if isinstance(block, ConvBlock) and not isinstance(block[1], nn.Identity):
            block[0], block[1] = fuse_conv_bn_eval(block[0], block[1]), nn.Identity()  # type: ignore[type-var,arg-type]
    return channels_last(network.requires_grad_(False).to(device, dtype))
