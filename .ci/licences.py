"""Fails on a copyleft dependency, on licence declarations that disagree, and on tracked data that may not be shared."""

import json
import re
import subprocess
import sys
import tomllib
from collections.abc import Iterable, Iterator
from importlib.metadata import Distribution, distribution
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

LICENCE = "Apache-2.0"
_COPYLEFT = re.compile(r"\b([AL]?GPL|MPL|EPL|EUPL|CDDL|SSPL|OSL)|General Public|Mozilla Public|Eclipse Public", re.I)
_PERMISSIVE = re.compile(r"\b(MIT|0?BSD|Apache|ISC|PSF|Python Software Foundation|Zlib|Unlicense|CC0|HPND)", re.I)
# MPL-2.0 covers only their own files, which are used unchanged.
_EXCEPTIONS = {"certifi": "MPL", "pathspec": "MPL", "tqdm": "MPL"}
_NOT_DATA = {"pack.json", "gold.json", "SHA256SUMS"}


def resolved(name: str) -> list[Distribution]:
    """Everything that an install of `name` for a cluster and for scans brings."""
    seen: set[tuple[str, str]] = set()
    waiting = [(name, ""), (name, "cluster"), (name, "ocr")]
    while waiting:
        package, extra = item = waiting.pop()
        if item not in seen:
            seen.add(item)
            for requirement in map(Requirement, distribution(package).requires or []):
                if requirement.marker is None or requirement.marker.evaluate({"extra": extra}):
                    waiting += [(canonicalize_name(requirement.name), wanted) for wanted in ("", *requirement.extras)]
    return [distribution(package) for package in sorted({package for package, _ in seen})]


def dependency_faults(packages: Iterable[Distribution]) -> Iterator[str]:
    for package in packages:
        name, metadata = canonicalize_name(package.name), package.metadata
        classifiers = [line for line in metadata.get_all("Classifier", []) if line.startswith("License ::")]
        # The License field may be a whole text, with those of bundled code after it. Its start names the licence.
        declared = "; ".join(
            filter(None, [metadata.get("License-Expression"), *classifiers, metadata.get("License", "")[:80]])
        )
        declared = declared or " ".join(
            file.read_text()[:200] for file in package.files or [] if "LICENSE" in file.name
        )
        copyleft = {match[0].replace("Mozilla Public", "MPL") for match in _COPYLEFT.finditer(declared)}
        if copyleft - {_EXCEPTIONS.get(name)}:
            yield f"{name} is copyleft: {declared}"
        elif not copyleft and not _PERMISSIVE.search(declared):
            yield f"{name} declares no licence known to be permissive: {declared!r}"


def declaration_faults(root: Path) -> Iterator[str]:
    def says(file: str, pattern: str) -> bool:
        return re.search(pattern, (root / file).read_text(encoding="utf-8")) is not None

    agrees = {
        "pyproject.toml": tomllib.loads((root / "pyproject.toml").read_text("utf-8"))["project"]["license"] == LICENCE,
        "LICENSE": says("LICENSE", r"\A\s*Apache License\s+Version 2\.0"),
        "NOTICE": says("NOTICE", r"Apache License, Version 2\.0"),
        "README.md": says("README.md", rf"## Licence\s+{LICENCE}"),
        "packs/demo/pack.json": json.loads((root / "packs/demo/pack.json").read_bytes())["license"]["name"] == LICENCE,
    }
    yield from (f"{file} does not declare {LICENCE}" for file, agreed in agrees.items() if not agreed)


def data_faults(root: Path) -> Iterator[str]:
    listing = subprocess.run(["git", "ls-files", "-z"], cwd=root, capture_output=True, text=True, check=True).stdout
    tracked = [(root / name).resolve() for name in listing.split("\0") if name]
    for pack_file in (file for file in tracked if file.name == "pack.json"):
        pack = json.loads(pack_file.read_bytes())
        if pack.get("license", {}).get("redistributable", True):
            continue
        paths = [re.split(r"[^/]*[*?\[]", source["path"])[0] for source in pack["sources"].values() if "path" in source]
        places = [pack_file.parent, *((pack_file.parent / path).resolve() for path in paths)]
        for file in tracked:
            if any(map(file.is_relative_to, places)) and not (
                file.parent == pack_file.parent and file.name in _NOT_DATA
            ):
                yield f"{file.relative_to(root.resolve())} is tracked, but '{pack['name']}' may not be redistributed"


if __name__ == "__main__":
    project, installed = Path(__file__).parent.parent, resolved("sense-packs")
    if faults := [*dependency_faults(installed), *declaration_faults(project), *data_faults(project)]:
        sys.exit("\n".join(faults))
    print(f"The licences of the project and of the {len(installed) - 1} packages that it needs are in order.")
