"""Turning search by meaning on and off, and getting its model."""

import hashlib
import importlib.util
import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from aimemory_vault.base import state
from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.database import cache_folder
from aimemory_vault.base.files import make_folder, write_private
from aimemory_vault.base.problems import Consent, Failure, Problem, warn
from aimemory_vault.project import Project
from aimemory_vault.search import vectors
from aimemory_vault.search.vectors import load_model, meaning_folder, model_folder

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_CHECKSUM = "6ea94d8f890e7e0ec326cd8e75eacdcb"  # of its two files. A model's folder is named by it.

# Each file of a model, and where a folder may hold it. The hub has the first.
_FILES = {
    "model.onnx": ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx"),
    "tokenizer.json": ("tokenizer.json",),
}


@dataclass
class MeaningState:
    on: bool
    model: str | None = None  # its folder
    indexed: int = 0
    records: int = 0


def meaning_state(project: Project) -> MeaningState:
    if not (folder := model_folder(project.vault)):
        return MeaningState(on=False)
    try:
        load_model(folder)
    except Failure as failure:
        warn(failure.problem)
    return MeaningState(True, str(folder), *vectors.coverage_of(project))


def turn_on(project: Project, given: Path | None, consent: Consent) -> MeaningState:
    """With the model in the given folder; else with the one that this machine has, or that it downloads."""
    if not all(map(importlib.util.find_spec, ("numpy", "onnxruntime", "tokenizers", "huggingface_hub"))):
        raise Failure(*vectors.NO_EXTRA)
    before = model_folder(project.vault)
    known = filter(_is_whole, filter(None, (before, _models() / _CHECKSUM)))
    folder = _take_in(given) if given else next(known, None) or _download(consent)
    if folder:
        if folder != before:
            _remove_vectors(project)
            write_private(str(meaning_folder(project.vault) / vectors.CHOICE), f"{folder.name}\n".encode())
        vectors.update_vectors(project)
    return meaning_state(project)


def turn_off(project: Project) -> MeaningState:
    """The model stays, since other vaults may use it."""
    folder = model_folder(project.vault)
    _remove_vectors(project)
    return MeaningState(on=False, model=str(folder) if folder and folder.exists() else None)


def keep_current(project: Project) -> None:
    """For a sync, which has done its own work whatever happens here."""
    try:
        vectors.update_vectors(project)
    except Failure as failure:
        code, message, hint, *_ = failure.problem
        warn(Problem(code, f"new records are found by words alone: {message}", hint))


def _remove_vectors(project: Project) -> None:
    with suppress(FileNotFoundError):
        shutil.rmtree(meaning_folder(project.vault))


def _models() -> Path:
    return cache_folder() / state.MODELS


def _checksum(folder: Path) -> str:
    return hashlib.sha256(b"".join((folder / name).read_bytes() for name in _FILES)).hexdigest()[:32]


def _is_whole(folder: Path) -> bool:
    return all((folder / name).is_file() for name in _FILES) and _checksum(folder) == folder.name


def _take_in(source: Path, expected: str = "") -> Path:
    """A copy of the model, so that the source may go."""
    make_folder(_models())
    with tempfile.TemporaryDirectory(dir=_models()) as scratch:
        (copy := Path(scratch, "model")).mkdir()
        for name, places in _FILES.items():
            if not (found := next(filter(Path.is_file, map(source.joinpath, places)), None)):
                hint = f"give a folder with {places[0]} of {REPOSITORY} and the other files beside it"
                raise Failure("bad_model", f"{source} has no {name}", hint)
            shutil.copyfile(found, copy / name)
        folder = _models() / _checksum(copy)
        if expected and folder.name != expected:
            raise Failure("bad_model", "the download is not the expected model", "try again, or pass --model")
        try:
            load_model(copy)
        except Failure as failure:
            if failure.problem.code != "bad_model":
                raise
            message = f"the files in {source} do not run as a model"
            raise Failure("bad_model", message, f"get those of {REPOSITORY}") from failure
        if not _is_whole(folder):
            shutil.rmtree(folder, ignore_errors=True)
            copy.rename(folder)
    return folder


def _download(consent: Consent) -> Path | None:
    """None if the answer is no."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import constants, hf_hub_download

    source = f"{constants.ENDPOINT}/{REPOSITORY}"
    plan = f"download the model all-MiniLM-L6-v2 (24 MB, Apache-2.0) from {source} to {_models()}"
    if not consent:
        raise Failure("approval_required", f"this would {plan}", "pass --yes, or --model FOLDER")
    if not consent("Download it?", [plan]):
        return None
    with tempfile.TemporaryDirectory() as scratch:
        try:
            for name, *_ in _FILES.values():
                hf_hub_download(REPOSITORY, name, revision=REVISION, local_dir=scratch, token=False)
        except Exception as error:  # those of the hub, of its HTTP library and of the system
            message = f"the model could not be downloaded from {source} ({type(error).__name__})"
            raise Failure("download_failed", message, "try again, or pass --model FOLDER") from error
        return _take_in(Path(scratch), _CHECKSUM)
