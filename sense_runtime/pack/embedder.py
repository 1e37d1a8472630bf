"""The embedder that a pack asks for, and the identity of the one that a build was made with."""

from typing import Any, Literal, Self

from pydantic import BaseModel, Field, model_validator

from sense_runtime.pack.base import Spec


class EmbedderSpec(Spec):
    provider: str = "sentence-transformers"
    """`sentence-transformers`, `ollama`, `openai`, `hash`, or an installed plug-in."""
    model: str | None = None
    """The model's name or, for `sentence-transformers`, its folder."""
    revision: str | None = Field(default=None, min_length=1)
    """For a `sentence-transformers` model on Hugging Face: the commit, tag or branch to take."""
    base_url: str | None = None
    """For `ollama` and `openai`: the server's address. May hold `${NAME}`."""
    api_key_env: str | None = Field(default=None, pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")
    """For `ollama` and `openai`: the name of the environment variable that holds the key."""
    runtime: Literal["auto", "onnx", "torch"] = "auto"
    """For `sentence-transformers`: `auto` takes ONNX Runtime where it can run the model."""
    device: str | None = None
    """For `sentence-transformers`: the PyTorch device to build on, such as `cuda`. `cpu` keeps a build off any GPU."""
    precision: Literal["auto", "int8", "float32"] = "auto"
    """For `sentence-transformers`: the numbers that the CPU multiplies. `auto` takes int8 for Sense's own models."""
    query_prefix: str | None = None
    """Put before each query, for models that were trained with one."""
    passage_prefix: str | None = None
    """Put before each passage, for models that were trained with one."""

    @model_validator(mode="after")
    def _revision_can_be_pinned(self) -> Self:
        if self.revision and self.provider in ("ollama", "openai", "hash"):
            raise ValueError(f"the provider '{self.provider}' takes no revision; name the version in model")
        return self


class EmbedderIdentity(BaseModel, frozen=True):
    provider: str
    model: str
    digest: str
    """Changes with anything that changes the vectors: the model's files, its pooling, the prefixes."""
    dimension: int
    window: int | None = None
    """The most tokens that the model reads, where that is known."""
    query_prefix: str = ""
    passage_prefix: str = ""
    details: dict[str, Any] = Field(default_factory=dict)
    """What the provider needs to open the same model again. Never a secret or an absolute path."""

    def __str__(self) -> str:
        return f"{self.provider} '{self.model}' ({self.digest[:12]})"
