"""Computation on arrays."""

import os

# These libraries report usage unless told otherwise before they are imported.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
# torch's idle threads otherwise spin for so long that one other busy process slows it tenfold.
os.environ.setdefault("GOMP_SPINCOUNT", "2000")
