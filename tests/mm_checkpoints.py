"""Checkpoints for mmdet and mmpose that need no download from OpenMMLab."""

import re
from contextlib import redirect_stdout
from importlib import import_module
from pathlib import Path
from unittest.mock import patch

import torch

from models.checkpoints import read_checkpoint
from models.people.openmmlab.catalogue import DETECTORS, KEYPOINT_MODELS
from models.people.openmmlab.compat import import_library, quiet


def random_detector(folder, name="rtmdet-nano", seed=0, max_boxes=4, classes=("person",)):
    """Config and checkpoint paths of an RTMDet that finds boxes in any picture.

    The checkpoint also fits the short name's own config, which allows 100 boxes.
    """
    config = Path(folder) / f"{name}.py"
    base = str(DETECTORS[name].config_path())
    changes = {"test_cfg": {"max_per_img": max_boxes}, "bbox_head": {"num_classes": len(classes)}}
    config.write_text(f"_base_ = {base!r}\nmodel = {changes}\n")
    model = _random_model("mmdet", config, seed, (320, 320))
    generator = torch.Generator().manual_seed(seed)
    # Only the coarsest level, whose boxes have a person's size, scores around the floor of 0.3.
    head = model.bbox_head
    for scores, distances, bias in zip(head.rtm_cls, head.rtm_reg, (-20.0, -20.0, -0.9), strict=True):
        torch.nn.init.normal_(scores.weight, std=0.5, generator=generator)
        torch.nn.init.constant_(scores.bias, bias)
        torch.nn.init.normal_(distances.weight, std=0.2, generator=generator)
        distances.bias.data = torch.tensor([1.0, 2.0, 1.0, 2.0])  # in strides: twice as tall as wide
    return config, _save(model, Path(folder) / f"{name}.pth", {"classes": classes})


def random_keypoint_model(folder, name="rtmpose-t", seed=0):
    """Config and checkpoint paths of an RTMPose."""
    config = KEYPOINT_MODELS[name].config_path()
    model = _random_model("mmpose", config, seed, (256, 192))
    from mmpose.datasets.datasets.utils import parse_pose_metainfo

    with quiet():
        skeleton = parse_pose_metainfo({"from_file": "configs/_base_/datasets/coco.py"})
    return config, _save(model, Path(folder) / f"{name}.pth", skeleton)


def stock_model(init, files, device):
    """The stock loaders leave weights_only at its default, so hand them what we read."""
    weights, meta = read_checkpoint(files[1])
    with patch("torch.load", return_value={"state_dict": weights, "meta": meta}), redirect_stdout(None):
        return init(str(files[0]), str(files[1]), device=device)


def _random_model(library, config, seed, input_shape):
    import_library(library)
    from mmengine import Config, DefaultScope
    from mmengine.model import revert_sync_batchnorm

    with quiet(), DefaultScope.overwrite_default_scope(library), torch.random.fork_rng([]), torch.no_grad():
        torch.manual_seed(seed)
        model = import_module(f"{library}.registry").MODELS.build(Config.fromfile(config).model)
        model = revert_sync_batchnorm(model).train()
        # With batch norm's first statistics the signal dies out, and every picture gives the same result.
        # Small gains keep the activations nearly linear, so that it does not blow up either.
        for layer in model.modules():
            if isinstance(layer, torch.nn.modules.batchnorm._BatchNorm):
                layer.momentum = 1.0
                layer.weight.fill_(0.2)
        blobs = [
            torch.nn.functional.interpolate(torch.randn(1, 3, n, n), input_shape) for n in (2, 6, 20, 60)
        ]
        model(torch.cat(blobs), None, mode="tensor")
    return model


def _save(model, path, dataset_meta):
    torch.save({"state_dict": model.state_dict(), "meta": {"dataset_meta": dataset_meta}}, path)
    return path


# From the names in Hugging Face's file to mmdet's, applied in order.
DETR_RENAMES = [
    (r"^model\.", ""),
    (r"conv_encoder\.model\.", ""),
    ("input_projection", "neck.convs.0.conv"),
    ("query_position_embeddings", "query_embedding"),
    ("decoder.layernorm", "decoder.post_norm"),
    ("class_labels_classifier", "bbox_head.fc_cls"),
    ("bbox_predictor.layers.0", "bbox_head.reg_ffn.layers.0.0"),
    ("bbox_predictor.layers.1", "bbox_head.reg_ffn.layers.1"),
    ("bbox_predictor.layers.2", "bbox_head.fc_reg"),
    ("self_attn_layer_norm", "norms.0"),
    ("encoder_attn_layer_norm", "norms.1"),
    (r"^(encoder.*)final_layer_norm", r"\1norms.1"),
    ("final_layer_norm", "norms.2"),
    ("self_attn", "self_attn.attn"),
    ("encoder_attn", "cross_attn.attn"),
    ("fc1", "ffn.layers.0.0"),
    ("fc2", "ffn.layers.1"),
]


def real_detr(folder, repository="facebook/detr-resnet-50"):
    """Config and checkpoint paths of mmdet's DETR with the real weights, for a short side of 320."""
    import_library("mmdet")
    import mmdet
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file
    from transformers import AutoConfig

    weights = {}
    for name, tensor in load_file(hf_hub_download(repository, "model.safetensors")).items():
        for old, new in DETR_RENAMES:
            name = re.sub(old, new, name)
        weights[name] = tensor
    for name in [name for name in weights if ".q_proj." in name]:
        parts = [weights.pop(name.replace("q_proj", f"{letter}_proj")) for letter in "qkv"]
        weights[name.replace("q_proj.", "in_proj_")] = torch.cat(parts)

    labels = AutoConfig.from_pretrained(repository).id2label
    classes = [labels[i] for i in range(len(labels))]
    config, checkpoint = Path(folder) / "detr.py", Path(folder) / "detr.pth"
    torch.save({"state_dict": weights, "meta": {"dataset_meta": {"classes": classes}}}, checkpoint)
    base = Path(mmdet.__file__).parent / ".mim/configs/detr/detr_r50_8xb2-150e_coco.py"
    pipeline = [
        {"type": "LoadImageFromFile"},
        {"type": "Resize", "scale": (1333, 320), "keep_ratio": True},
        {"type": "PackDetInputs"},
    ]
    config.write_text(
        f"_base_ = {str(base)!r}\n"
        f"model = dict(bbox_head=dict(num_classes={len(classes)}), neck=dict(bias=True))\n"
        f"test_dataloader = dict(dataset=dict(pipeline={pipeline}))\n"
    )
    return config, checkpoint
