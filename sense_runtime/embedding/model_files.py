"""Chooses a sentence-transformers model's files, from a folder or from Hugging Face, and reads its configuration."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any

from sense_runtime.errors import SenseError
from sense_runtime.hashing import files_under
from sense_runtime.pack.loading import read_json

ONNX_FILE = "onnx/model.onnx"
TOKENIZER_FILE = "tokenizer.json"
POOLING_FILE = "1_Pooling/config.json"

# Exports published apart from their model. A test holds each to the vectors of the library.
_EXPORTS = {"sentence-transformers/all-MiniLM-L6-v2": "Xenova/all-MiniLM-L6-v2"}
_CONFIGURATION = (".json", ".txt", ".model")
_POOLINGS = {"pooling_mode_mean_tokens": "mean", "pooling_mode_cls_token": "cls"}


class UnreadableFileError(SenseError):
    """A library refused one of a model's files."""


@contextmanager
def parsing(file: Path) -> Iterator[None]:
    """Goes around the one call that parses a file, so that no other failure is blamed on the file."""
    try:
        yield
    except (AttributeError, ImportError, MemoryError, TypeError):  # The call is at fault, or the machine.
        raise
    except Exception as error:  # ONNX Runtime's and the tokenizers' errors have no narrower base.
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise UnreadableFileError(
            f"its {file.name} cannot be read ({cause}). Check that the file is whole, and not a Git LFS pointer."
        ) from None


def from_folder(folder: Path, runtime: str) -> dict[str, Path]:
    files = files_under(folder)
    return _choose(folder.name, files, files.__getitem__, runtime)


def from_hub(model: str, runtime: str) -> dict[str, Path]:
    from httpx2 import HTTPError
    from huggingface_hub import hf_hub_download, list_repo_files

    try:
        origins = dict.fromkeys(list_repo_files(model), model)
        if model in _EXPORTS:
            origins[ONNX_FILE] = _EXPORTS[model]
        return _choose(model, origins, lambda name: Path(hf_hub_download(origins[name], name)), runtime)
    except (OSError, ValueError, HTTPError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise SenseError(
            f"Cannot get the model '{model}' from Hugging Face: {cause.rstrip('.')}. "
            "Check its name and the connection, or set embedder.model to a folder that holds it."
        ) from None


def _choose(model: str, names: Collection[str], get: Callable[[str], Path], runtime: str) -> dict[str, Path]:
    """The configuration, and the weights in one form: the ONNX export if it will do, else PyTorch's."""
    own = [name for name in names if not name.startswith(("onnx/", "openvino/", "."))]
    files = {name: get(name) for name in own if name.endswith(_CONFIGURATION)}
    if runtime != "torch" and ONNX_FILE in names and _runs_on_onnx(files):
        return files | {name: get(name) for name in names if name.startswith(ONNX_FILE)}
    if runtime == "onnx":
        raise SenseError(
            f"The model '{model}' has no {ONNX_FILE} with plain mean or first-token pooling. "
            "Remove embedder.runtime to run it through the sentence-transformers library."
        )
    require_library(model)
    safe = {PurePosixPath(name).parent for name in own if name.endswith(".safetensors")}
    weights = [
        name
        for name in own
        if name.endswith(".safetensors") or (name.endswith(".bin") and PurePosixPath(name).parent not in safe)
    ]
    if not weights:
        raise SenseError(f"'{model}' holds no model weights. Set embedder.model to a sentence-transformers model.")
    return files | {name: get(name) for name in weights}


def require_library(model: str) -> None:
    from importlib.util import find_spec

    if find_spec("sentence_transformers") is None:
        raise SenseError(
            f"The model '{model}' runs through PyTorch, which is not installed. "
            "Install Sense with its 'torch' extra: pip install 'sense-packs[torch]'"
        )


def _runs_on_onnx(files: dict[str, Path]) -> bool:
    modules = [module["type"].rpartition(".")[2] for module in read_config(files.get("modules.json")) or []]
    plain = modules in (["Transformer", "Pooling"], ["Transformer", "Pooling", "Normalize"])
    return plain and TOKENIZER_FILE in files and pooling_of(files.get(POOLING_FILE)) is not None


def read_config(path: Path | None) -> Any:
    return read_json(path) if path and path.is_file() else {}


def pooling_of(path: Path | None) -> str | None:
    """`mean` or `cls`, from either the old or the new form of the file; None for any other pooling."""
    config = read_config(path)
    flags = [_POOLINGS.get(key) for key, on in config.items() if key.startswith("pooling_mode_") and on]
    mode = config.get("pooling_mode") or (flags[0] if len(flags) == 1 else None)
    return mode if mode in _POOLINGS.values() and config.get("include_prompt", True) else None


def prompts_of(folder: Path) -> tuple[str, str]:
    """The prefixes for queries and for passages that the model declares."""
    prompts = read_config(folder / "config_sentence_transformers.json").get("prompts") or {}
    return prompts.get("query") or "", prompts.get("document") or prompts.get("passage") or ""
