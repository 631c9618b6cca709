"""Checks of what is installed, and of the device."""

import platform
import shutil
import subprocess
import sys
from importlib import import_module, metadata

from packaging.requirements import Requirement

import mcm
from mcm.doctor.finding import Finding

DISTRIBUTION = "mcm-unetpp"
NEWEST_PYTHON = (3, 14)
# `mcm run` and `mcm predict` work without these.
SERVICES = {"boto3", "dvc", "dvc-s3", "kfp", "kfp-kubernetes", "mlflow"}
SHOWN = ("torch", "dvc", "mlflow", "kfp")
# Compiled against something else, so they can be installed and still not load.
COMPILED = {
    "torch": "Reinstall it.",
    "torchvision": "Reinstall torch and torchvision in one command, so that their builds match.",
    "numba": "Run `pip install --upgrade numba`, which also picks a numpy that it supports.",
    "cv2": "Uninstall every opencv package, then install opencv-python-headless.",
}


def python() -> Finding:
    found = f"mcm {mcm.__version__} on Python {platform.python_version()}, {platform.platform()}."
    if sys.version_info[:2] > NEWEST_PYTHON:
        newest = ".".join(map(str, NEWEST_PYTHON))
        return Finding("note", f"{found} The newest Python that mcm is tested on is {newest}.")
    return Finding("ok", found)


def packages() -> Finding:
    installed = _version(DISTRIBUTION)
    if installed is None:
        return Finding("note", "mcm runs from source, so its requirements are not known.")
    listed = map(Requirement, metadata.requires(DISTRIBUTION) or [])
    unmet, wrong, absent = [], [], []
    for wanted in (each for each in listed if not each.marker or each.marker.evaluate()):
        version = _version(wanted.name)
        if version is None and wanted.name in SERVICES:
            absent.append(wanted.name)
        elif version is None or not wanted.specifier.contains(version, prereleases=True):
            wrong.append(f"{wanted.name} is {version or 'missing'}")
            unmet.append(f"'{wanted}'")
    if unmet:
        return Finding("fault", f"{', '.join(wrong)}. Run: pip install {' '.join(unmet)}")
    for module, fix in COMPILED.items():
        try:
            import_module(module)
        except (ImportError, OSError, RuntimeError, AttributeError) as error:
            return Finding("fault", f"{module} does not load ({error}). {fix}")
    shown = ", ".join(f"{name} {version}" for name in SHOWN if (version := _version(name)))
    if absent:
        return Finding("note", f"{shown}. Without {', '.join(absent)}, use `mcm run`.")
    return Finding("ok", shown)


def programs() -> Finding:
    """`dvc repro` starts each stage as whichever `mcm` is on PATH."""
    if _version("dvc") is None:
        return Finding("note", "Not checked: only `dvc repro` needs them.")
    if not shutil.which("git"):
        return Finding("fault", "DVC needs git, which is not on PATH. Install git.")
    fix = "Activate the environment that mcm is installed in."
    if missing := [name for name in ("dvc", "mcm") if not shutil.which(name)]:
        return Finding("fault", f"PATH has no {' and no '.join(missing)}. {fix}")
    asked = subprocess.run(["mcm", "--version"], capture_output=True, text=True, check=False)
    if asked.stdout.strip() != mcm.__version__:
        other = shutil.which("mcm")
        return Finding("fault", f"`dvc repro` would run {other}, which is another version. {fix}")
    return Finding("ok", "git, dvc and mcm are on PATH.")


def device(name: str) -> Finding:
    import torch

    from mcm.devices import describe_hardware, fastest_precision, pick_device

    picked = pick_device(name)
    try:
        torch.ones(2, 2, device=picked).matmul(torch.ones(2, 2, device=picked)).sum().item()
    except RuntimeError as error:
        fix = "Free its memory, or install a build of torch that supports it."
        return Finding("fault", f"torch cannot compute on {picked} ({error}). {fix}")
    found = f"{picked} ({describe_hardware(picked)}), training in {fastest_precision(picked)}."
    if name == "auto" and picked.type == "cpu" and shutil.which("nvidia-smi"):
        fix = "install a CUDA build of torch"
        if cuda := torch.version.cuda:
            fix = f"check CUDA_VISIBLE_DEVICES, and that `nvidia-smi` shows CUDA {cuda} or newer"
        return Finding("note", f"{found} NVIDIA's driver is here too. To use its GPU, {fix}.")
    return Finding("ok", found)


def _version(distribution: str) -> str | None:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return None
