"""The frozen networks, the teacher and training, each against its peers on the same weights and sizes."""

import sys
import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import onnxruntime
import torch

from benchmarks.speed import plain
from benchmarks.speed.clips import clip, pictures
from benchmarks.speed.timing import compare, luigi, seconds
from models.people.conversion import save_for_openvino
from models.people.hf_network import PersonNetwork
from models.people.runtime import ov
from models.priors import location_prior
from models.records import MAP_SIZE, Batch, PosedFrame, Size
from models.settings import PAPER, Settings
from models.student.schedule import input_size, keeps_features, schedule_for
from models.student.training import Trainer
from models.teacher import pseudo_ground_truth
from pipeline import TrainFCN
from storage.core.downloads import hub_folder
from storage.results.examples import Inputs
from storage.video.pictures import decode_jpeg
from tasks import networks
from tasks.core.devices import cores, keep_freed_memory
from tasks.student.examples import training_examples
from tasks.student.starting import starting_student
from tasks.student.train import read_ahead

FRAMES = 8


def detector(scratch: Path) -> None:
    frames = pictures(FRAMES)
    ours, stock = networks.detector(Settings(), "cpu", cores()), plain.stock_detector()
    ours_s, work = seconds(lambda: ours(frames * 4), warm=True) / 4 / FRAMES, "detector, a frame"

    def each_s(detect: object) -> float:
        return seconds(lambda: list(map(detect, frames)), warm=True) / FRAMES  # type: ignore[call-overload]

    compare(work, ours_s, "stock transformers", each_s(stock), 8)
    module = PersonNetwork(hub_folder(Settings.detector)).eval()
    torch.onnx.export(module, (torch.tensor(frames[0][None]),), scratch / "detr.onnx", verbose=False)
    session = onnxruntime.InferenceSession(scratch / "detr.onnx")
    peers = {"ONNX Runtime": each_s(lambda frame: session.run(None, {"pictures": frame[None]}))}
    with torch.autocast("cpu", torch.bfloat16):
        peers["torch bfloat16"] = each_s(stock)
    best = min(peers, key=peers.__getitem__)
    compare(work, ours_s, f"{best}, the faster", peers[best], 4)
    save_for_openvino(module, (768, 432), scratch / "detr.xml", {})
    compiled = ov.compile_model(scratch / "detr.xml", "CPU")
    compare(work, ours_s, "OpenVINO as it comes", each_s(lambda frame: compiled(frame[None])), 1.7)


def openmmlab(scratch: Path, device: str = "cpu") -> None:
    warnings.simplefilter("ignore")  # the stock helpers' own
    sys.path.append("tests")
    from mm_checkpoints import random_detector, random_keypoint_model, stock_model

    from models.people.openmmlab.detector import MMDetector
    from models.people.openmmlab.keypoints import MMKeypoints

    frames = pictures(2 * FRAMES if device == "cpu" else 8 * FRAMES)
    boxes_files, points_files = random_detector(scratch), random_keypoint_model(scratch, "rtmpose-m")
    find, pose = MMDetector(*boxes_files, device), MMKeypoints(*points_files, device)
    boxes = [found.boxes_xyxy for found in find(frames)]
    from mmdet.apis import inference_detector, init_detector
    from mmpose.apis import inference_topdown, init_model
    from mmpose.utils import adapt_mmdet_pipeline

    stock_find, stock_pose = (
        stock_model(init_detector, boxes_files, device),
        stock_model(init_model, points_files, device),
    )
    stock_find.cfg = adapt_mmdet_pipeline(stock_find.cfg)

    def stock() -> None:
        for frame, some in zip(frames, boxes, strict=True):
            inference_detector(stock_find, frame)
            inference_topdown(stock_pose, frame, some)

    peer_s = seconds(stock, warm=True) / len(frames)
    keep_freed_memory()  # as the stage does; it lasts for the process, so the peer goes first
    ours_s = seconds(lambda: (find(frames), pose(frames, boxes)), warm=True) / len(frames)
    compare(
        f"RTMDet-nano and RTMPose-m on {device}, a frame",
        ours_s,
        "their helpers",
        peer_s,
        2 if device == "cpu" else 10,
    )


def teacher(scratch: Path) -> None:
    found = networks.people_finder(Settings(), "cpu", cores())(pictures(2 * FRAMES))
    frames = [PosedFrame(0.0, some, (768, 432)) for some in found] * 50

    printed = Settings(**PAPER)

    def ours() -> None:
        prior, _ = location_prior(frames)
        for frame in frames:
            pseudo_ground_truth(frame, prior, printed)

    ours_s, work = seconds(ours, warm=True), "prior and the paper's pseudo ground truth, 800 frames"
    compare(
        work,
        ours_s,
        "NumPy masks of the stored frame's size",
        seconds(lambda: plain.teach(frames, (960, 540))),
        20,
    )
    compare(
        work,
        ours_s,
        "NumPy masks of our maps' size",
        seconds(lambda: plain.teach(frames, MAP_SIZE), True),
        20,
    )


class PlainExamples(torch.utils.data.Dataset):
    def __init__(self, frames: Path, maps: Path, size: Size) -> None:
        self.frames, self.maps, self.size = h5py.File(frames), h5py.File(maps)["maps"], size

    def __len__(self) -> int:
        return len(self.maps)

    def __getitem__(self, row: int) -> tuple[np.ndarray, np.ndarray]:
        jpeg = self.frames["jpeg"][slice(*self.frames["offsets"][row : row + 2])].tobytes()
        return decode_jpeg(jpeg, self.size), self.maps[row].astype(np.float32)


def training(scratch: Path, video: Path | None = None, device: str = "cpu") -> None:
    luigi("RenderPseudoGT", "--videos", video or clip(60), "--workdir", scratch, "--device", device)
    stage = TrainFCN(workdir=scratch, device=device)
    _training("the default student on cached features", stage, Settings())
    _training("fine-tuning ResNet-18", stage, Settings(backbone="resnet18.a1_in1k", finetune="true"))


def _training(work: str, stage: TrainFCN, settings: Settings) -> None:
    device, size = stage.machine.device, input_size(settings)
    examples = training_examples(**stage.requires(), train=stage.project.split.train)
    schedule = schedule_for(len(examples), replace(settings, steps=3 if device == "cpu" else 40))
    trainer = Trainer(starting_student(settings), schedule, device)
    inputs: Inputs = partial(examples.pictures, size=size)
    if keeps_features(settings):
        features = trainer.features(inputs(np.arange(len(examples))))
        inputs = lambda some: [features[index] for index in some]  # noqa: E731

    def read(step: int) -> Batch:
        return examples.batch(*schedule.batch(step), inputs)

    def ours() -> None:
        for batch in read_ahead(read, range(schedule.steps), cores()):
            trainer.step(batch)

    network, dataset = starting_student(settings).eval().to(device), PlainExamples(*examples.files[0], size)
    network.backbone.requires_grad_(schedule.finetune)
    optimiser = torch.optim.AdamW(network.parameters(), 1e-4)
    sampler = torch.utils.data.RandomSampler(dataset, num_samples=16 * schedule.steps)

    def eager() -> None:
        for batch, heat in torch.utils.data.DataLoader(dataset, 16, sampler=sampler):
            loss = torch.nn.functional.binary_cross_entropy_with_logits(
                network(batch.to(device)), heat.to(device)
            )
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            loss.item()

    ours_s, peer_s = (seconds(each, warm=True) / 16 / schedule.steps for each in (ours, eager))
    target = None if keeps_features(settings) else 2 if device == "cpu" else 3
    compare(f"{work}, on {device}, a frame", ours_s, "an eager float32 loop", peer_s, target)
