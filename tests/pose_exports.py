"""Write People as OpenPose and MMPose do. `frames` maps frame numbers, counted from 0, to People."""

import json

import numpy as np

from models.records import KEYPOINT_NAMES

# For each of OpenPose's parts, its row among COCO's 17. None for the neck, the pelvis and the feet.
OPENPOSE_ROWS = {
    18: [0, None, 6, 8, 10, 5, 7, 9, 12, 14, 16, 11, 13, 15, 2, 1, 4, 3],
    25: [0, None, 6, 8, 10, 5, 7, 9, None, 12, 14, 16, 11, 13, 15, 2, 1, 4, 3, *[None] * 6],
}
COCO_META = {"dataset_name": "coco", "keypoint_name2id": {name: i for i, name in enumerate(KEYPOINT_NAMES)}}


def write_json(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))
    return path


def openpose_content(people, parts=25):
    flat = [
        np.ravel([np.zeros(3) if row is None else points[row] for row in OPENPOSE_ROWS[parts]]).tolist()
        for points in people.keypoints
    ]
    return {"version": 1.3, "people": [{"person_id": [-1], "pose_keypoints_2d": values} for values in flat]}


def mmpose_instances(people):
    return [
        {
            "keypoints": points[:, :2].tolist(),
            "keypoint_scores": points[:, 2].tolist(),
            "bbox": [box.tolist()],
            "bbox_score": float(score),
        }
        for box, score, points in zip(people.boxes_xyxy, people.scores, people.keypoints, strict=True)
    ]


def write_openpose(folder, stem, frames, parts=25):
    return [
        write_json(folder / f"{stem}_{number:012d}_keypoints.json", openpose_content(people, parts))
        for number, people in frames.items()
    ]


def write_mmpose_inferencer(folder, stem, frames):
    return [write_json(folder / f"{stem}.json", _mmpose_frames(frames, first_id=0))]


def write_mmpose_demo(folder, stem, frames):
    content = {"meta_info": COCO_META, "instance_info": _mmpose_frames(frames, first_id=1)}
    return [write_json(folder / f"results_{stem}.json", content)]


def _mmpose_frames(frames, first_id):
    return [{"frame_id": n + first_id, "instances": mmpose_instances(people)} for n, people in frames.items()]
