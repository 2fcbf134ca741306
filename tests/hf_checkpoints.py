"""Small Hugging Face detectors with seeded random weights, saved as a user's fine-tuned ones would be."""

import copy

import torch
import transformers

CLASSES = ("ball", "hoop", "Player")
QUERIES = 12
DECODER = {"d_model": 32, "decoder_layers": 2, "decoder_ffn_dim": 32, "num_queries": QUERIES}
RESNET = {"embedding_size": 8, "hidden_sizes": [8, 16, 16, 16], "depths": [1] * 4, "layer_type": "basic"}
HYBRID_ENCODER = {
    "encoder_in_channels": [16] * 2,
    "feat_strides": [16, 32],
    "encode_proj_layers": [1],
    "num_feature_levels": 2,
    "encoder_hidden_dim": 32,
    "encoder_ffn_dim": 32,
    "decoder_in_channels": [32] * 2,
}
RT_DETR = {
    **DECODER,
    **HYBRID_ENCODER,
    "backbone_config": {"model_type": "rt_detr_resnet", **RESNET, "out_indices": [3, 4]},
}
CONFIGS = {
    "rt_detr": RT_DETR,
    "rt_detr_v2": {**RT_DETR, "decoder_n_levels": 2},
    "d_fine": {
        **DECODER,
        **HYBRID_ENCODER,
        "decoder_n_points": [3, 6],
        "depth_mult": 0.34,
        "backbone_config": {
            "model_type": "hgnet_v2",
            "stem_channels": [3, 8, 8],
            "hidden_sizes": [8, 16, 16, 16],
            "stage_in_channels": [8, 8, 16, 16],
            "stage_mid_channels": [8] * 4,
            "stage_out_channels": [8, 16, 16, 16],
            "stage_num_blocks": [1] * 4,
            "stage_numb_of_layers": [1] * 4,
            "use_learnable_affine_block": True,
            "out_indices": [3, 4],
        },
    },
    "rf_detr": {
        **DECODER,
        "group_detr": 2,
        "c2f_num_blocks": 1,
        "backbone_config": {
            "model_type": "rf_detr_dinov2",
            "hidden_size": 32,
            "num_hidden_layers": 2,
            "num_attention_heads": 2,
            "patch_size": 16,
            "num_windows": 2,
            "out_indices": [2],
        },
    },
    "deformable_detr": {
        **DECODER,
        "num_feature_levels": 2,
        "encoder_layers": 1,
        "encoder_ffn_dim": 32,
        "backbone_config": {"model_type": "resnet", **RESNET, "out_indices": [4]},
    },
}
SQUARE = {"size": {"height": 128, "width": 128}}
PROCESSORS = {
    "rt_detr": ("RTDetrImageProcessor", SQUARE),
    "rt_detr_v2": ("RTDetrImageProcessor", SQUARE),
    "d_fine": ("RTDetrImageProcessor", SQUARE),
    "rf_detr": ("RfDetrImageProcessor", SQUARE),
    "deformable_detr": ("DeformableDetrImageProcessor", {}),
}


def random_detector(folder, kind, dtype=torch.float32, config=(), **processing):
    torch.manual_seed(0)
    options = {**CONFIGS[kind], "id2label": dict(enumerate(CLASSES)), **dict(config)}
    model = transformers.AutoModelForObjectDetection.from_config(
        transformers.AutoConfig.for_model(kind, **copy.deepcopy(options))
    )
    # As they are initialised, many layers are zero, and the output would hardly depend on the picture.
    for name, weights in model.named_parameters():
        if weights.ndim > 1:
            torch.nn.init.normal_(weights, std=(2 / weights[0].numel()) ** 0.5 if weights.ndim != 3 else 1)
        elif name.endswith("bias") and "sampling_offsets" not in name:
            torch.nn.init.normal_(weights, std=0.1)
        elif name.endswith("weight"):  # of a norm
            torch.nn.init.ones_(weights)
    for name, weights in model.named_parameters():
        if "class_embed" in name and weights.shape[-1:] == (DECODER["d_model"],):
            weights.data /= 5  # so that most scores are near 0.5, above the floors
        elif "lqe" in name:
            weights.data /= 2
    model.to(dtype).save_pretrained(folder)
    processor, usual = PROCESSORS[kind]
    getattr(transformers, processor)(**usual | processing).save_pretrained(folder)
    return folder
