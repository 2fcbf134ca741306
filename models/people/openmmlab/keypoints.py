"""COCO's 17 keypoints from a top-down mmpose model."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from models.errors import UserError
from models.people.openmmlab.network import Network, to_bgr
from models.records import KEYPOINT_NAMES


class MMKeypoints:
    def __init__(self, config: Path, checkpoint: Path, device: str) -> None:
        self._network = Network("mmpose", config, checkpoint, device)
        if self._network.config.get("data_mode", "topdown") != "topdown":
            raise UserError(
                f"{config} is not a top-down model, so it cannot take a detector's boxes. "
                "Choose one such as rtmpose-m, or run this one yourself and give its JSON with --poses."
            )
        with self._network.building(config):
            self._skeleton = _skeleton(self._network)
        rows = self._skeleton["keypoint_name2id"]
        if missing := [name for name in KEYPOINT_NAMES if name not in rows]:
            raise UserError(
                f"{checkpoint} predicts the skeleton {self._skeleton.get('dataset_name')}, which lacks "
                f"{', '.join(missing)}. Choose a model with COCO's 17 keypoints, such as rtmpose-m."
            )
        self._coco_rows = [rows[name] for name in KEYPOINT_NAMES]

    def __call__(self, pictures: Sequence[np.ndarray], boxes_xyxy: Sequence[np.ndarray]) -> list[np.ndarray]:
        """For each RGB picture and its N boxes, (N, 17, 3) keypoints as in People."""
        crops = self._crops(pictures, boxes_xyxy)
        people: list[np.ndarray] = []
        while batch := list(islice(crops, self._network.per_pass)):
            people += map(self._in_coco_order, self._network.predict(batch))
        keypoints = np.array(people, np.float32).reshape(-1, 17, 3)
        keypoints[keypoints[..., 2] <= 0] = 0
        return np.split(keypoints, np.cumsum([len(boxes) for boxes in boxes_xyxy], dtype=int))[:-1]

    def _crops(self, pictures: Sequence[np.ndarray], boxes_xyxy: Sequence[np.ndarray]) -> Iterator[Any]:
        for picture, boxes in zip(pictures, boxes_xyxy, strict=True):
            bgr = to_bgr(picture)
            for box in boxes.astype(np.float32):
                person = {"img": bgr, "bbox": box[None], "bbox_score": np.ones(1, np.float32)}
                yield self._network.prepare({**person, **self._skeleton})

    def _in_coco_order(self, instances: Any) -> np.ndarray:
        return np.column_stack([instances.keypoints[0, :, :2], instances.keypoint_scores[0]])[self._coco_rows]


def _skeleton(network: Network) -> dict[str, Any]:
    """The keypoints' names and mirror pairs: from the checkpoint if it says, or else from the config."""
    from mmpose.apis.inference import dataset_meta_from_config

    config = network.config
    # A model trained on joined skeletons may return only those keypoints that its test set has.
    if network.model.test_cfg.get("output_keypoint_indices"):
        return dataset_meta_from_config(config, "test")
    return (
        network.checkpoint_meta.get("dataset_meta")
        or dataset_meta_from_config(config, "train")
        or dataset_meta_from_config(config, "test")
    )
