"""Choosing a device, and the precision that it is fastest in."""

import os
import platform
import re
from pathlib import Path

import torch

from mcm.errors import UserError
from mcm.training.config import Precision

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


def pick_device(name: str = "auto") -> torch.device:
    if name == "auto":
        if torch.cuda.is_available():
            name = "cuda"
        else:
            name = "mps" if torch.backends.mps.is_available() else "cpu"
    if not re.fullmatch(r"cpu|mps|cuda(:\d+)?", name):
        raise UserError(f"Unknown device '{name}'. Use auto, cpu, mps, cuda or cuda:N.")
    device = torch.device(name)
    present = {"cpu": 1, "mps": torch.mps.device_count(), "cuda": torch.cuda.device_count()}
    if (device.index or 0) >= present[device.type]:
        raise UserError(f"Device '{name}' was asked for, but torch sees none. Use cpu, or auto.")
    return device


def fastest_precision(device: torch.device) -> Precision:
    if device.type == "cuda":
        return "bf16" if torch.cuda.get_device_capability(device)[0] >= 8 else "fp16"
    # Emulated bf16 is slower than fp32.
    if device.type == "cpu" and torch.cpu._is_avx512_bf16_supported():
        return "bf16"
    return "fp32"


def describe_hardware(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    name = platform.processor() or platform.machine()
    cpuinfo = Path("/proc/cpuinfo")
    if cpuinfo.exists() and (found := re.search(r"model name\s*: (.+)", cpuinfo.read_text())):
        name = found[1]
    if device.type == "mps":
        return f"{name}, MPS"
    return f"{name}, {torch.get_num_threads()} of {os.cpu_count()} threads"
