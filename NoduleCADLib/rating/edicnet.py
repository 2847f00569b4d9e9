"""Ratings by EDICNet's own HSCNN."""

from pathlib import Path

import torch

from ..findings.description import EDICNET_ATTRIBUTES, Measurements, Rating
from ..networks.blocks import for_inference
from ..networks.edicnet_hscnn import ROLE, EdicnetHscnn, masked_patch
from ..networks.weights import load_weights
from ..scan import Scan
from ..volume import Volume
from .rater import Rater


class EdicnetRater(Rater):
    """The guidelines need finer attributes than EDICNet's three, so the shipped HSCNN still gives those."""

    notes = (
        "The malignancy rating is from EDICNet's HSCNN. The type and other attributes are the shipped one's.",
    )

    def __init__(self, device: torch.device, weights: Path) -> None:
        super().__init__(device)
        loaded = load_weights(weights, role=ROLE, build=EdicnetHscnn)
        self.models[ROLE] = loaded.identity
        self._own_labels = bool(loaded.config.get("own_labels"))
        self._untrained = {f"edicnet_{name}" for name in loaded.config.get("unlabelled", ())}
        self._edicnet = for_inference(loaded.network, device)

    @torch.inference_mode()
    def rate(self, scan: Scan, mask: Volume, measurements: Measurements) -> Rating:
        patch = masked_patch(scan.hu, mask, self._edicnet.patch).to(self._device)
        *chances, (_, malignant) = (logits[0].softmax(0).tolist() for logits in self._edicnet(patch[None]))
        own = {
            name: dict(zip(classes, values, strict=True))
            for (name, classes), values in zip(EDICNET_ATTRIBUTES.items(), chances, strict=True)
            if name not in self._untrained
        }
        attributes = super().rate(scan, mask, measurements).attributes | own
        # Its malignancy head reads the image too, so no attribute's effect can be told.
        return Rating(
            malignancy=malignant, attributes=attributes, explanation={}, own_labels=self._own_labels
        )
