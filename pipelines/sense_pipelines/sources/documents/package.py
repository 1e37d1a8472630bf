"""Opens the zip file that an Office, OpenDocument or EPUB document is, unless it would unpack to too much."""

import io
import lzma
import posixpath
import re
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from urllib.parse import unquote

from lxml import etree
from lxml.etree import _Element as Element

from sense_pipelines.sources.decoding import UnreadableFile
from sense_runtime.limits import Limit

# Word's XML packs to about a tenth of its size.
_TYPICAL_COMPRESSION = 10
# A long generated table of like cells packs about 120 times.
_MAX_COMPRESSION = 300
_ALWAYS_UNPACKED_BYTES = 20_000_000
_MARKUP = (".xml", ".rels", ".xhtml", ".html", ".htm", ".opf")
_STRICT_NAMESPACE = re.compile(rb"(?<=[\"'])http://purl\.oclc\.org/ooxml/(\w+)/")
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, KeyError, ValueError, RuntimeError)


class Package:
    def __init__(self, data: bytes, kind: str) -> None:
        """`kind` is what the file should be, as in `a Word document`."""
        self.damaged = UnreadableFile(f"it is damaged, cut short or not {kind}")
        with self._blaming_the_file():
            self._archive = zipfile.ZipFile(io.BytesIO(data))
        _check_size(self._archive.infolist(), len(data))
        self._names = {name.lower().replace("\\", "/"): name for name in self._archive.namelist()}

    def __contains__(self, name: str) -> bool:
        return name.lower() in self._names

    def read(self, name: str) -> bytes:
        with self._blaming_the_file():
            return self._archive.read(self._names[name.lower()])

    def xml(self, name: str) -> Element:
        markup = self._transitional(name)
        parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
        with self._blaming_the_file():
            return etree.fromstring(markup, parser)

    def relationships(self, name: str = "") -> dict[str, tuple[str, str]]:
        """The type and the name of each part that an OOXML part, or else the package, refers to, by its id."""
        folder, file = posixpath.split(name)
        if (listing := posixpath.join(folder, "_rels", f"{file}.rels")) not in self:
            return {}
        return {
            one.get("Id", ""): (posixpath.basename(one.get("Type", "")), target)
            for one in self.xml(listing)
            if (target := resolve(name, one.get("Target", ""))) in self
        }

    def related(self, kind: str, name: str = "") -> str | None:
        return next((target for found, target in self.relationships(name).values() if found == kind), None)

    def stated_title(self) -> str:
        """The title in an OOXML or OpenDocument file's properties."""
        try:
            return self.xml(self.related("core-properties") or "meta.xml").findtext(".//{*}title") or ""
        except UnreadableFile:
            return ""

    def repacked(self, changed: Mapping[str, Element]) -> bytes:
        """The file with these parts replaced, and with nothing in the parts that are not markup, such as images."""
        parts = {name.lower(): part for name, part in changed.items()}
        with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
            for key, name in self._names.items():
                if key in parts:
                    archive.writestr(name, etree.tostring(parts[key], encoding="utf-8"))
                elif name and not name.endswith("/"):
                    archive.writestr(name, self._transitional(key) if key.endswith((*_MARKUP, "mimetype")) else b"")
        return file.getvalue()

    def _transitional(self, name: str) -> bytes:
        """Gives a part in Strict OOXML the namespaces of the usual, transitional form."""
        return _STRICT_NAMESPACE.sub(rb"http://schemas.openxmlformats.org/\1/2006/", self.read(name))

    @contextmanager
    def _blaming_the_file(self) -> Iterator[None]:
        try:
            yield
        except (*_ZIP_ERRORS, etree.LxmlError):
            raise self.damaged from None


def resolve(origin: str, target: str) -> str:
    """The name of the part that a relative URL in the part `origin` points at."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(origin), unquote(target))).lstrip("/")


def _check_size(parts: list[zipfile.ZipInfo], packed: int) -> None:
    if sum(part.file_size for part in parts) > _TYPICAL_COMPRESSION * Limit.DOCUMENT_MB.get() * 1e6:
        raise UnreadableFile(f"it unpacks to over {_TYPICAL_COMPRESSION} times the limit ({Limit.DOCUMENT_MB.setting})")
    markup = sum(part.file_size for part in parts if part.filename.lower().endswith(_MARKUP))
    if markup > max(_ALWAYS_UNPACKED_BYTES, _MAX_COMPRESSION * packed):
        raise UnreadableFile(f"it unpacks to {markup / 1e6:,.0f} MB, which is over {_MAX_COMPRESSION} times its size")
