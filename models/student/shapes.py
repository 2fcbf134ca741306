"""The default student's dimensions, which its torch and OpenVINO forms share."""

WIDTH, HEADS, PATCH_PX = 384, 6, 14  # of DINOv2-small
BLOCKS = 9  # of its 12
EPSILON = 1e-6
CHANNELS, GROUPS, DILATION = 64, 8, 3  # of the decoder
