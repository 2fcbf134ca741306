"""Work that the tests give to a real GPU and to a fake one."""

import numpy as np

from models.game import film
from models.records import MAP_SIZE, Batch
from models.settings import RESNET50, Settings
from models.student.schedule import schedule_for
from models.student.training import Trainer
from tasks.student.starting import starting_student

STUDENTS = {
    "default": Settings(),
    "finetuned": Settings(finetune="true"),
    "resnet": Settings(backbone="resnet18.a1_in1k", finetune="true"),
    "pose": Settings(student="pose", optimiser="sgd", loss="pixels"),
    **{
        name: Settings(student=name, backbone=RESNET50)
        for name in ("fcn", "pspnet", "deeplabv3", "deeplabv3plus")
    },
}


def game_pictures(count):
    return [shot.pixels for shot in film(101, count, fps=1)]


def new_trainer(name, device):
    settings = STUDENTS[name]
    return Trainer(starting_student(settings), schedule_for(100, settings), device)


def batch_of(inputs):
    maps = np.random.default_rng(0).random((len(inputs), *MAP_SIZE[::-1]), np.float32)
    return Batch(
        np.stack(inputs), maps, [np.array([[0.1, 0.2, 0.3, 0.8], [0.6, 0.3, 0.7, 0.6]])] * len(inputs)
    )
