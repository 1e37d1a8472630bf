"""Chooses a sentence-transformers model's files, from a folder or from Hugging Face, and reads its configuration."""

import mmap
import posixpath
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from pathlib import Path, PurePosixPath
from typing import Any

from sense_runtime.errors import SenseError
from sense_runtime.hashing import files_under, hash_file
from sense_runtime.models.embedding.pins import PINS
from sense_runtime.pack.loading import read_json

ONNX_FILE = "onnx/model.onnx"
WEIGHTS_FILE = "model.safetensors"
TOKENIZER_FILE = "tokenizer.json"
POOLING_FILE = "1_Pooling/config.json"

DEFAULT_MODEL = "ibm-granite/granite-embedding-30m-english"
# In ONNX's protobuf encoding: the key "location", and the length of its value as a varint.
_LOCATION = re.compile(rb"\n\x08location\x12([\x80-\xff]?)([\x00-\x7f])")
_EXTERNAL_DATA_FIELD = b"\x6a"
_CONFIGURATION = (".json", ".txt", ".model")
_POOLINGS = {"pooling_mode_mean_tokens": "mean", "pooling_mode_cls_token": "cls"}
_MODERN_BERT_SETTINGS = ("global_attn_every_n_layers", "global_rope_theta", "local_attention", "local_rope_theta")
# A graph is one protobuf message, which cannot pass 2 GiB.
_MAX_GRAPH_WEIGHTS = 500_000_000


class UnreadableFileError(SenseError):
    """A library refused one of a model's files."""


@contextmanager
def parsing(file: Path) -> Iterator[None]:
    """Wraps the one call that parses a file, so that no other failure is blamed on the file."""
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
    return _choose(folder.name, {name: partial(Path, path) for name, path in files_under(folder).items()}, runtime)


def from_hub(model: str, revision: str | None, runtime: str) -> dict[str, Path]:
    from sense_runtime.models.embedding import hub

    pin = PINS.get(model)
    if pin is None or revision not in (None, pin.revision):
        return _choose(model, hub.repository_files(model, revision), runtime)
    available = hub.repository_files(model, pin.revision)
    if not pin.export:  # The weights that are checked are the ones that run.
        available.pop(ONNX_FILE, None)
    elif runtime != "torch":
        try:
            exported = hub.repository_files(*pin.export)
            available |= {name: get for name, get in exported.items() if name == ONNX_FILE}
        except hub.NotCachedError:
            if not available.keys() & {ONNX_FILE, WEIGHTS_FILE}:  # As another program may have cached them.
                raise
    files = _choose(model, available, runtime)
    for name in sorted(files.keys() & pin.checksums.keys()):
        if hash_file(files[name]) != pin.checksums[name]:
            raise SenseError(
                f"The {name} of the model '{model}' does not have the SHA-256 that Sense pins. "
                f"Delete {files[name].resolve()}, check any mirror in HF_ENDPOINT, and build again."
            )
    return files


def external_data(export: Path) -> set[str]:
    """The files beside an ONNX export that hold its tensors, by their path in the model. They may have any name."""
    if not export.is_file() or not export.stat().st_size:
        return set()
    names = set()
    with export.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as graph:
        for found in _LOCATION.finditer(graph):
            if _EXTERNAL_DATA_FIELD in graph[found.start() - 3 : found.start() - 1]:
                length = found[1][0] - 0x80 + (found[2][0] << 7) if found[1] else found[2][0]
                names.add(graph[found.end() : found.end() + length].decode(errors="replace"))
    return {posixpath.normpath(posixpath.join(posixpath.dirname(ONNX_FILE), name)) for name in names}


def _choose(model: str, available: Mapping[str, Callable[[], Path]], runtime: str) -> dict[str, Path]:
    """The configuration, and the weights in one form: an ONNX export, an `Encoder`'s safetensors, or else PyTorch's."""
    own = [name for name in available if not name.startswith(("onnx/", "openvino/", "."))]
    files = {name: available[name]() for name in own if name.endswith(_CONFIGURATION)}
    if runtime != "torch" and ONNX_FILE in available and _runs_on_onnx(files):
        files[ONNX_FILE] = available[ONNX_FILE]()
        tensors = external_data(files[ONNX_FILE])
        if missing := sorted(tensors - available.keys()):
            raise SenseError(
                f"The model '{model}' lacks {missing[0]}, where its {ONNX_FILE} keeps weights. "
                "Get the whole model, or set embedder.runtime to torch."
            )
        return files | {name: available[name]() for name in tensors}
    if runtime != "torch" and WEIGHTS_FILE in available and _has_encoder(files):
        return files | {WEIGHTS_FILE: available[WEIGHTS_FILE]()}
    if runtime == "onnx":
        raise SenseError(
            f"The model '{model}' cannot run on ONNX Runtime, which needs plain mean or first-token pooling, and "
            f"either {ONNX_FILE} or the {WEIGHTS_FILE} of a BERT, RoBERTa, XLM-R or ModernBERT encoder. "
            "Remove embedder.runtime to run it through the sentence-transformers library."
        )
    require_torch(model)
    safe = {PurePosixPath(name).parent for name in own if name.endswith(".safetensors")}
    unsafe = {name for name in own if name.endswith(".bin") and PurePosixPath(name).parent not in safe}
    weights = [name for name in own if name.endswith(".safetensors") or name in unsafe]
    if not weights:
        raise SenseError(f"'{model}' holds no model weights. Set embedder.model to a sentence-transformers model.")
    return files | {name: available[name]() for name in weights}


def require_torch(model: str) -> None:
    if find_spec("sentence_transformers") is None:
        raise SenseError(
            f"The model '{model}' runs through PyTorch, which is not installed. "
            "Install Sense with its 'torch' extra: pip install 'sense-packs[torch]'"
        )


def needs_torch(folder: Path) -> bool:
    files = files_under(folder)
    return not (ONNX_FILE in files or (WEIGHTS_FILE in files and _has_encoder(files)))


def _has_encoder(files: dict[str, Path]) -> bool:
    """Whether an `Encoder` computes what the library would. A model with its own code may only borrow a type's name."""
    config = read_config(files.get("config.json"))
    width, inner, layers = (config.get(key, 0) for key in ("hidden_size", "intermediate_size", "num_hidden_layers"))
    return (
        _runs_on_onnx(files)
        and (_is_bert(config) or _is_modern_bert(config))
        and not any(map(config.get, ("auto_map", "is_decoder", "quantization_config")))
        and 0 < layers * width * (4 * width + 3 * inner) < _MAX_GRAPH_WEIGHTS
    )


def _is_bert(config: dict[str, Any]) -> bool:
    return (
        config.get("model_type") in ("bert", "roberta", "xlm-roberta")
        and config.get("hidden_act", "gelu") == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
    )


def _is_modern_bert(config: dict[str, Any]) -> bool:
    return (
        config.get("model_type") == "modernbert"
        and config.get("hidden_activation") in ("gelu", "silu")
        and all(map(config.get, _MODERN_BERT_SETTINGS))
        and not any(map(config.get, ("attention_bias", "mlp_bias", "norm_bias", "rope_scaling", "rope_parameters")))
    )


def _runs_on_onnx(files: dict[str, Path]) -> bool:
    modules = [module["type"].rpartition(".")[2] for module in read_config(files.get("modules.json")) or []]
    plain = modules in (["Transformer", "Pooling"], ["Transformer", "Pooling", "Normalize"])
    return plain and TOKENIZER_FILE in files and pooling_mode(files.get(POOLING_FILE)) is not None


def read_config(path: Path | None) -> Any:
    return read_json(path) if path and path.is_file() else {}


def pooling_mode(path: Path | None) -> str | None:
    """`mean` or `cls`, from either the old or the new form of the file; None for any other pooling."""
    config = read_config(path)
    flags = [_POOLINGS.get(key) for key, on in config.items() if key.startswith("pooling_mode_") and on]
    mode = config.get("pooling_mode") or (flags[0] if len(flags) == 1 else None)
    return mode if mode in _POOLINGS.values() else None


def declared_prefixes(folder: Path) -> tuple[str, str]:
    """The prefixes for queries and for passages that the model declares."""
    prompts = read_config(folder / "config_sentence_transformers.json").get("prompts") or {}
    return prompts.get("query") or "", prompts.get("document") or prompts.get("passage") or ""
