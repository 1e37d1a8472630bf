"""The models that Sense chooses by itself, each held to one commit on Hugging Face."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Pin:
    revision: str
    checksums: dict[str, str] = field(default_factory=dict)
    """The SHA-256 of its large files, which a mirror of the hub might serve wrongly."""
    export: tuple[str, str] | None = None
    """The repository and commit of an ONNX export that is published apart from the model."""


MULTILINGUAL_MODEL = "ibm-granite/granite-embedding-107m-multilingual"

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
    ),
    MULTILINGUAL_MODEL: Pin(
        "d6cffd338414d6a1c1f5decfad5fec62eebc90d5",
        {
            "model.safetensors": "ae6f20cc5dc433041118c900b652d87532e1335dade78c37765f0b94d1161283",
            "tokenizer.json": "7fc9e475f2ac473f070052d92b0c46ec2b91d9cd672935feb6fd837a65d33f78",
        },
    ),
}
