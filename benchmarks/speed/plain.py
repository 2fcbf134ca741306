"""What a user would write, from a video to pseudo ground truth: python -m benchmarks.speed.plain VIDEO"""

import sys
from collections.abc import Callable, Sequence

import cv2
import numpy as np
import torch
import transformers

from models.people.blazepose import BlazePose
from models.people.pairs import facing_from_pairs
from models.people.runtime import ov
from models.records import People, PosedFrame, Size
from models.settings import Settings
from storage.core.downloads import blazepose_file, hub_folder

INPUT = {"height": 432, "width": 768}


def stock_detector(device: str = "cpu") -> Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    folder = hub_folder(Settings.detector)
    processor = transformers.AutoImageProcessor.from_pretrained(folder)
    model = transformers.AutoModelForObjectDetection.from_pretrained(folder).to(device)

    @torch.inference_mode()
    def detect(picture: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        outputs = model(**processor(picture, size=INPUT, return_tensors="pt").to(device))
        (found,) = processor.post_process_object_detection(outputs, 0.7, [picture.shape[:2]])
        person = found["labels"] == 1
        return found["boxes"][person].float().cpu().numpy(), found["scores"][person].float().cpu().numpy()

    return detect


def stock_people(device: str = "cpu") -> Callable[[np.ndarray], People]:
    """It judges nobody by appearance, so it does less than egopass."""
    detect, network = stock_detector(device), ov.compile_model(blazepose_file(), "CPU")
    pose = BlazePose(lambda crops: [(network(crop[None])["Identity"][0],) for crop in crops])  # type: ignore[arg-type]

    def people(picture: np.ndarray) -> People:
        boxes, scores = detect(picture)
        (keypoints,) = pose([picture], [boxes])
        return People(boxes, scores, keypoints, facing_from_pairs(keypoints))

    return people


def masks(frame: PosedFrame, values: np.ndarray, size: Size) -> np.ndarray:
    total = np.zeros(size[::-1], np.float32)
    boxes = frame.people.resized(frame.source_size, size).boxes_xyxy.clip(0).round().astype(int)
    for (x1, y1, x2, y2), value in zip(boxes, values, strict=True):
        mask = np.zeros_like(total)
        mask[y1:y2, x1:x2] = value
        total += mask
    return total


def teach(frames: Sequence[PosedFrame], size: Size) -> None:
    prior = sum(masks(frame, frame.people.scores, size) for frame in frames) / len(frames)
    for frame in frames:
        people = frame.people
        heights = (people.boxes_xyxy[:, 3] - people.boxes_xyxy[:, 1]) * 368 / frame.source_size[1]
        heat = (
            prior
            * masks(frame, people.scores, size)
            * masks(frame, np.exp(-10 / heights) * people.facing, size)
        )
        heat /= max(heat.max(), 1e-9)


def main(path: str) -> None:
    capture, people, frames = cv2.VideoCapture(path), stock_people(), []
    fps, number = round(capture.get(cv2.CAP_PROP_FPS)), 0
    while (read := capture.read())[0]:
        if number % fps == 0:
            picture = cv2.cvtColor(cv2.resize(read[1], (960, 540)), cv2.COLOR_BGR2RGB)
            frames.append(PosedFrame(number / fps, people(picture), (960, 540)))
        number += 1
    teach(frames, (960, 540))


if __name__ == "__main__":
    main(sys.argv[1])
