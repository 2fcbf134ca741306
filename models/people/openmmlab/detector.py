"""Person and ball boxes from an mmdet model."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from models.people.classes import find_classes
from models.people.interfaces import MIN_BALL_SCORE
from models.people.nms import is_referee
from models.people.openmmlab.network import Network, innermost_dataset, to_bgr
from models.records import Detections

# Heads with a sigmoid for each class (RTMDet) score a clear person far lower than softmax heads (DETR).
MIN_SIGMOID_SCORE = 0.3
MIN_SOFTMAX_SCORE = 0.7


class MMDetector:
    def __init__(self, config: Path, checkpoint: Path, device: str) -> None:
        self._network = Network("mmdet", config, checkpoint, device)
        with self._network.building(config):
            names = _class_names(self._network)
        self.classes = find_classes(names, checkpoint)
        self.min_score = MIN_SIGMOID_SCORE if _has_sigmoid_scores(self._network.model) else MIN_SOFTMAX_SCORE

    def __call__(self, pictures: Sequence[np.ndarray]) -> list[Detections]:
        """The people in each RGB picture."""
        found = []
        for start in range(0, len(pictures), self._network.per_pass):
            found += self._detect(pictures[start : start + self._network.per_pass])
        return found

    def _detect(self, pictures: Sequence[np.ndarray]) -> list[Detections]:
        prepared = [self._network.prepare({"img": to_bgr(picture), "img_id": 0}) for picture in pictures]
        # Padding to a common size would make a picture's boxes depend on the others in its batch.
        rows_by_shape = defaultdict(list)
        for row, item in enumerate(prepared):
            rows_by_shape[item["inputs"].shape].append(row)
        instances: dict[int, Any] = {}
        for rows in rows_by_shape.values():
            instances.update(zip(rows, self._network.predict([prepared[row] for row in rows]), strict=True))
        return [self._people(instances[row].numpy(), picture) for row, picture in enumerate(pictures)]

    def _people(self, instances: Any, picture: np.ndarray) -> Detections:
        height, width = picture.shape[:2]
        # mmdet clips to the padded input, which reaches beyond the picture.
        boxes = np.clip(instances.bboxes, 0, [width, height, width, height]).astype(np.float32)
        scores = instances.scores.astype(np.float32)
        whole = (boxes[:, 2:] > boxes[:, :2]).all(axis=1)
        people = whole & np.isin(instances.labels, self.classes.players) & (scores >= self.min_score)
        balls = whole & np.isin(instances.labels, self.classes.balls) & (scores >= MIN_BALL_SCORE)
        referees = np.isin(instances.labels, self.classes.referees)
        people &= ~is_referee(boxes, scores, boxes[referees], scores[referees])
        return Detections(boxes[people], scores[people], boxes[balls], scores[balls])


def _class_names(network: Network) -> list[str]:
    """From the checkpoint if it says, or else from the config's data set."""
    from mmdet.registry import DATASETS

    meta = network.checkpoint_meta
    stated = {key.lower(): value for key, value in meta.get("dataset_meta", meta).items()}
    names = stated.get("classes")
    if not names:
        dataset = innermost_dataset(network.config.test_dataloader)
        kind = DATASETS.get(dataset.type) if isinstance(dataset.type, str) else dataset.type
        names = (dataset.get("metainfo") or {}).get("classes") or kind.METAINFO["classes"]
    # ("person") without its comma is common in configs, and mmdet trains with it.
    return [names] if isinstance(names, str) else list(names)


def _has_sigmoid_scores(model: Any) -> bool:
    head = getattr(model, "bbox_head", None)  # two-stage detectors have none, and use a softmax
    return head is not None and getattr(getattr(head, "loss_cls", None), "use_sigmoid", True)
