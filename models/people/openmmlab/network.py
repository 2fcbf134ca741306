"""Build a network from a config and a checkpoint, and run batches through it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch

from models.checkpoints import read_checkpoint
from models.errors import UserError
from models.people.openmmlab.compat import import_library, quiet
from models.people.openmmlab.openvino_features import OpenVinoFeatures

# A CPU is quickest while a batch fits its cache.
PER_PASS_CPU, PER_PASS_GPU = 8, 64


class Network:
    """One model of "mmdet" or "mmpose", with the config's test pipeline for pictures in memory."""

    def __init__(self, library: str, config: Path, checkpoint: Path, device: str) -> None:
        if not config.is_file():
            raise UserError(
                f"{config}: no such config. Give a short name or the path of an {library} config."
            )
        weights, self.checkpoint_meta = read_checkpoint(checkpoint)
        import_library(library)
        self.library = library
        self.per_pass = PER_PASS_CPU if device == "cpu" else PER_PASS_GPU
        with self.building(config):
            self.config, self.model, self.prepare = _build(library, config)
            _load_weights(self.model, weights, config, checkpoint)
        self.model.eval().to(device, memory_format=torch.channels_last)
        if device == "cpu" and type(self.model.backbone).__name__ == "CSPNeXt":
            self.model.extract_feat = OpenVinoFeatures(self.model)

    @contextmanager
    def _scope(self) -> Iterator[None]:
        from mmengine.registry import DefaultScope

        # Both libraries look names up in one global scope, and their names collide.
        with quiet(), DefaultScope.overwrite_default_scope(self.library):
            yield

    @contextmanager
    def building(self, config: Path) -> Iterator[None]:
        """For work that follows the config, which is the user's own program and can fail in any way."""
        try:
            with self._scope():
                yield
        except UserError:
            raise
        except Exception as error:
            reason = str(error).strip().partition("\n")[0]
            raise UserError(
                f"{config}: {self.library} cannot build this ({type(error).__name__}: {reason}). Give a "
                f"config for the installed {self.library}, with the _base_ files and packages that it names."
            ) from error

    def predict(self, prepared: Sequence[dict[str, Any]]) -> list[Any]:
        """One pass over results of `prepare` that have one shape. Gives each one's predicted instances."""
        batch = {key: [item[key] for item in prepared] for key in ("inputs", "data_samples")}
        with self._scope(), torch.no_grad():
            return [sample.pred_instances for sample in self.model.test_step(batch)]


def to_bgr(picture: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)


def _build(library: str, path: Path) -> tuple[Any, Any, Any]:
    from mmengine.config import Config
    from mmengine.dataset import Compose
    from mmengine.model import revert_sync_batchnorm

    config = Config.fromfile(path)
    scope = config.get("default_scope")
    if scope != library and scope in ("mmdet", "mmpose"):
        raise UserError(f"{path} is a config for {scope}. Give one for {library}.")
    _forget_pretrained(config.model)
    config.model.train_cfg = None
    model = revert_sync_batchnorm(import_module(f"{library}.registry").MODELS.build(config.model))
    steps = innermost_dataset(config.test_dataloader).pipeline
    if library == "mmdet":  # mmpose's loader takes arrays as it is
        steps = [{**steps[0], "type": "LoadImageFromNDArray"}, *steps[1:]]
    return config, model, Compose(steps)


def innermost_dataset(dataloader: Any) -> Any:
    """The data set's config, from under wrappers that repeat or join data sets."""
    dataset = dataloader.dataset
    while "pipeline" not in dataset:
        dataset = dataset.dataset if "dataset" in dataset else dataset.datasets[0]
    return dataset


def _forget_pretrained(node: object) -> None:
    """Drop the weights that training starts from: some layers fetch and unpickle them when built."""
    if isinstance(node, dict):
        for key in ("init_cfg", "pretrained"):
            if node.get(key):
                node[key] = None
        node = list(node.values())
    if isinstance(node, list | tuple):
        for child in node:
            _forget_pretrained(child)


def _load_weights(model: Any, weights: dict[str, torch.Tensor], config: Path, checkpoint: Path) -> None:
    # The stock loader only warns of a mismatch, and then predicts from random layers.
    misfit, cure = f"{checkpoint} does not fit {config}", "Give the config that it was trained with."
    try:
        # Spare entries are normal: the averaged copy of the weights, the preprocessor's constants.
        missing = model.load_state_dict(weights, strict=False).missing_keys
    except RuntimeError as error:
        raise UserError(f"{misfit}: their layers differ in size. {cure}") from error
    if missing:
        raise UserError(f"{misfit}: it lacks {len(missing)} weights, such as {missing[0]}. {cure}")
