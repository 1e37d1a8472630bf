"""The `sentence-transformers` provider: a model run in this process."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Self

from sense_runtime.errors import SenseError
from sense_runtime.kernels.arrays import Vectors
from sense_runtime.models.embedding import model_files, model_store
from sense_runtime.models.embedding.base import Embedder, identify, model_mismatch_error
from sense_runtime.models.embedding.pins import PINS
from sense_runtime.models.embedding.sessions import has_gpu_provider
from sense_runtime.pack.embedder import EmbedderIdentity, EmbedderSpec
from sense_runtime.pack.loading import expand_env

# Each runtime is imported only by a model that needs it.
if TYPE_CHECKING:
    from sense_runtime.models.embedding.onnx import OnnxModel
    from sense_runtime.models.embedding.pytorch import TorchModel


class LocalEmbedder(Embedder):
    def __init__(self, identity: EmbedderIdentity, model: "OnnxModel | TorchModel | None" = None) -> None:
        super().__init__(identity)
        self._model = model or _reopen(identity)

    @classmethod
    def from_spec(cls, spec: EmbedderSpec, pack_folder: Path) -> Self:
        name, files = _obtain(spec, pack_folder)
        folder = model_store.model_folder(files)
        is_measured = name in PINS and PINS[name].int8 and spec.revision in (None, PINS[name].revision)
        int8 = spec.precision == "int8" or (spec.precision == "auto" and is_measured)
        model = _load(
            folder, name, _runtime(spec) == "torch", spec.device, int8, spec.device is None and has_gpu_provider()
        )
        if spec.precision == "int8" and not model.int8:
            raise SenseError(
                f"The model '{name}' cannot run in int8, since it runs from an ONNX export or on PyTorch. "
                "Remove embedder.precision."
            )
        query, passage = model_files.declared_prefixes(folder)
        declared = {"query_prefix": query, "passage_prefix": passage}
        spec = spec.model_copy(update={key: text for key, text in declared.items() if getattr(spec, key) is None})
        dimension = model.encode(["dimension"]).shape[1]
        asked = {"runtime": "torch"} if spec.runtime == "torch" else {}
        asked |= {"precision": "int8"} if model.int8 else {}
        weights = [files, "int8"] if model.int8 else files
        return cls(identify(spec, name, weights, dimension, model.window, files=files, **asked), model)

    @classmethod
    def model_version(cls, spec: EmbedderSpec, pack_folder: Path) -> tuple[str, str]:
        return _obtain(spec, pack_folder)

    def encode(self, texts: Sequence[str]) -> Vectors:
        return self._model.encode(texts)

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        return self._model.count_tokens(texts) if texts else []


def _runtime(spec: EmbedderSpec) -> str:
    return "torch" if spec.runtime == "auto" and spec.device not in (None, "cpu") else spec.runtime


def _obtain(spec: EmbedderSpec, pack_folder: Path) -> tuple[str, str]:
    """Put the model into the store. Returns its name, which is never a path, and the hash of its files."""
    name = expand_env(spec.model or model_files.DEFAULT_MODEL)
    runtime = _runtime(spec)
    folder = pack_folder / Path(name).expanduser()
    if folder.is_dir():
        if spec.revision:
            raise SenseError(f"embedder.model names the folder {folder}, which has no revisions. Remove the revision.")
        return folder.resolve().name, model_store.store(model_files.from_folder(folder, runtime))
    if name.startswith((".", "~")) or Path(name).is_absolute():
        raise SenseError(f"embedder.model names the folder {folder}, which does not exist.")
    name = name if "/" in name else f"sentence-transformers/{name}"
    key = (name, runtime, spec.revision) if spec.revision else (name, runtime)
    files = model_store.read_pin(*key)
    if files is None or not _is_intact(files):
        files = model_store.store(model_files.from_hub(name, spec.revision, runtime))
        model_store.write_pin(files, *key)
    return name, files


def _is_intact(files: str) -> bool:
    folder = model_store.model_folder(files)
    tensors = model_files.external_data(folder / model_files.ONNX_FILE)
    return model_store.stored_hash(files) == files and all((folder / name).is_file() for name in tensors)


def _reopen(identity: EmbedderIdentity) -> "OnnxModel | TorchModel":
    files = identity.details["files"]
    folder = model_store.model_folder(files)
    found = model_store.stored_hash(files)
    if found is None:
        raise SenseError(
            f"The files of the embedder {identity} are not in {folder}, and serving never downloads. "
            "Copy that folder from where the pack was built, or run `sense build` here."
        )
    if found != files:
        raise model_mismatch_error(identity, f"the other model ({found[:12]}) whose files are now in {folder}")
    on_torch = identity.details.get("runtime") == "torch"
    return _load(folder, identity.model, on_torch, None, identity.details.get("precision") == "int8", False)


@lru_cache(maxsize=4)
def _load(
    folder: Path, name: str, on_torch: bool, device: str | None, int8: bool, gpu: bool
) -> "OnnxModel | TorchModel":
    """Packs and builds that use one model share one copy of it in memory."""
    if not (on_torch or model_files.needs_torch(folder)):
        from sense_runtime.models.embedding.onnx import OnnxModel

        try:
            return OnnxModel(folder, int8, gpu)
        except model_files.UnreadableFileError as error:
            raise SenseError(f"Cannot load the model '{name}': {error}") from None
    model_files.require_torch(name)
    from sense_runtime.models.embedding.pytorch import TorchModel

    return TorchModel(folder, device)
