"""The models that Sense chooses by itself, each held to one commit on Hugging Face."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Pin:
    revision: str
    checksums: dict[str, str] = field(default_factory=dict)
    """The SHA-256 of its large files, which a mirror of the hub might serve wrongly."""
    export: tuple[str, str] | None = None
    """The repository and commit of an ONNX export that is published apart from the model."""
    int8: bool = False
    """Whether the benchmark suites show that it searches as well with 8-bit products."""


MULTILINGUAL_MODEL = "ibm-granite/granite-embedding-97m-multilingual-r2"

PINS = {
    # Stored vectors are keyed by the hash of the model's files, so this one keeps the export that it first ran on.
    "sentence-transformers/all-MiniLM-L6-v2": Pin(
        "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
        export=("Xenova/all-MiniLM-L6-v2", "751bff37182d3f1213fa05d7196b954e230abad9"),
    ),
    "ibm-granite/granite-embedding-30m-english": Pin(
        "9b5b096411652ec1189c68fcfb90d0a82c5b45af",
        {
            "model.safetensors": "3b1fcdc9c5eb954f603bc386474e321505ff29c6c67f21e3aa8db3d2d1a533cf",
            "tokenizer.json": "33465117406b9007673e8ba283f7f1383d9b5094df947481af60eec94ed7d7bd",
        },
        int8=True,
    ),
    MULTILINGUAL_MODEL: Pin(
        "d0638e6c9b1f30388df3fd3187951b547c422883",
        {
            "model.safetensors": "f3ea88b230492811046145513710e76b4cc8c2ad49e8708da0e7247e548903be",
            "tokenizer.json": "4f2842d568e2724370aec203652a42ac783c7937f8347a1a2cc7506d71f1582f",
        },
        int8=True,
    ),
}
