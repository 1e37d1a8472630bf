"""Opens ONNX Runtime sessions, on the CPU or on an NVIDIA GPU."""

import os
from pathlib import Path
from typing import Any

_GPU = "CUDAExecutionProvider"
# On the CPU, these fused operators are slower than the ones that they replace.
_SLOW_FUSIONS = ["SkipLayerNormFusion", "BiasGeluFusion"]


def cpu_session(graph: Path | bytes, threads: int) -> Any:
    options = _options()
    options.intra_op_num_threads = threads
    # Spinning threads would take the cores from the search that follows each query.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return _onnxruntime().InferenceSession(graph, options, ["CPUExecutionProvider"], disabled_optimizers=_SLOW_FUSIONS)


def has_gpu_provider() -> bool:
    """Whether the package is `onnxruntime-gpu`, which can be installed on a machine without a GPU."""
    return _GPU in _onnxruntime().get_available_providers()


def gpu_session(graph: Path | bytes) -> Any:
    """None if the GPU cannot be started. ONNX Runtime then logs the cause."""
    session = _onnxruntime().InferenceSession(graph, _options(), [_GPU, "CPUExecutionProvider"])
    return session if _GPU in session.get_providers() else None


def _options() -> Any:
    options = _onnxruntime().SessionOptions()
    options.log_severity_level = 3
    options.enable_mem_pattern = False  # It plans memory for each shape of input, and few batches share one.
    return options


def _onnxruntime() -> Any:
    # Otherwise ONNX Runtime starts an uploader and stores a device id as it loads, before its API can turn them off.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime
