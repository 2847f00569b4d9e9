"""From an outline and its measurements to a rating."""

from bisect import bisect_left
from pathlib import Path

import torch

from ..findings.description import ATTRIBUTES, Measurements, Rating
from ..networks.blocks import for_inference
from ..networks.hscnn import BRANCHES, CONCEPTS, QUESTIONS, ROLE, HscnnEnsemble
from ..networks.weights import load_weights, shipped_weights
from ..scan import Scan
from ..volume import Volume
from .evidence import gather_evidence
from .explanation import shapley_values

DIAMETER_LIMITS_MM = (10.0, 20.0)


def diameter_class(mean_diameter_mm: float) -> int:
    """The place in ATTRIBUTES["diameter"] of the diameter as it is shown, to 0.1 mm."""
    return bisect_left(DIAMETER_LIMITS_MM, round(mean_diameter_mm, 1))


class Rater:
    # Sentences for every result that holds its ratings.
    notes: tuple[str, ...] = ()

    def __init__(self, device: torch.device, weights: Path | None = None) -> None:
        loaded = load_weights(weights or shipped_weights(ROLE), role=ROLE, build=HscnnEnsemble)
        self.identity = loaded.identity
        self.models = {ROLE: loaded.identity}
        self._device, self._own_labels = device, bool(loaded.config.get("own_labels"))
        self._network = for_inference(loaded.network, device)

    @torch.inference_mode()
    def rate(self, scan: Scan, mask: Volume, measurements: Measurements) -> Rating:
        network = self._network
        evidence = gather_evidence(scan.hu, mask, measurements)
        inputs = (
            torch.from_numpy(part)[None].to(self._device) for part in (evidence.sections, evidence.figures)
        )
        concepts = network.concepts(*inputs)
        yes = dict(zip(QUESTIONS, network.probabilities(concepts)[0].tolist(), strict=True))

        ground_glass = min(yes["ground_glass"], yes["subsolid"])
        chances = {name: [1 - yes[questions[0]], yes[questions[0]]] for name, questions in BRANCHES.items()}
        chances["consistency"] = [1 - yes["subsolid"], yes["subsolid"] - ground_glass, ground_glass]
        chances["diameter"] = [float(i == diameter_class(measurements.mean_diameter_mm)) for i in range(3)]
        return Rating(
            malignancy=yes["malignant"],
            attributes={
                name: dict(zip(classes, chances[name], strict=True)) for name, classes in ATTRIBUTES.items()
            },
            explanation=shapley_values(
                lambda mixed: network.probabilities(mixed)[:, -1], concepts[0], network.typical, CONCEPTS
            ),
            own_labels=self._own_labels,
        )
