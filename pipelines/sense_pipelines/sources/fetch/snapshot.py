"""Takes a snapshot of one source: its selected files in the cache, by name and hash."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from traceback import format_exception
from urllib.parse import unquote, urlsplit

from pydantic import BaseModel

from sense_pipelines.file_hashes import file_version, recall, remember
from sense_pipelines.progress import Progress
from sense_pipelines.sources.base import Fetched, Reader, SourceFile
from sense_pipelines.sources.fetch import archives, cache, live
from sense_pipelines.sources.fetch.buckets import Bucket
from sense_pipelines.sources.fetch.checksums import read_sums
from sense_pipelines.sources.fetch.selection import FileSelection
from sense_pipelines.sources.loading import reader_for
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.errors import SenseError
from sense_runtime.pack.dsn import masked, secrets_in
from sense_runtime.pack.loading import PackFile, bucket_address, expand_dsn
from sense_runtime.pack.sources import PluginSource, Source, TextSource
from sense_runtime.text.words import well_formed


class Snapshot(BaseModel):
    files: dict[str, str]
    include: tuple[str, ...]
    exclude: tuple[str, ...]
    optional: tuple[str, ...] = ()

    def fetched(self, name: str, spec: Source) -> Fetched:
        encoding = spec.encoding if isinstance(spec, TextSource) else None
        files = tuple(SourceFile(file, sha, cache.cached_path(sha), encoding) for file, sha in self.files.items())
        if not all(file.path.is_file() for file in files):
            raise SenseError(f"The files of the source '{name}' have left the cache. Materialize it again.")
        return Fetched(name, spec, files, self.include, self.exclude, self.optional)


def take_snapshot(name: str, pack_file: PackFile, report: LoadReport, progress: Progress) -> Snapshot:
    spec = pack_file.pack.sources[name]
    reader = reader_for(spec)
    selection = FileSelection(name, spec, reader, report)
    try:
        if reader.export is not None:
            folder = pack_file.folder_of("sources", name, "dsn")
            source = Fetched(name, spec, (), tuple(spec.include), tuple(spec.exclude), folder=folder)
            files = _export(source, report, progress)
        elif address := bucket_address(spec):
            files = fetch_objects(name, Bucket(address), selection, progress)
        elif spec.path is not None:
            files = _fetch_live(name, pack_file, reader, selection, progress)
        else:
            files = _download(name, spec, pack_file.folder_of("sources", name, "sums"), selection, progress)
    except OSError as error:
        raise SenseError(f"Source '{name}': {error}.") from None
    except SenseError as error:
        raise SenseError(f"Source '{name}': {error}") from None
    if not files:
        raise SenseError(
            f"Source '{name}' has no file to read. A {spec.type} source reads {', '.join(sorted(reader.suffixes))}, "
            f"unless they are hidden{' or git-ignored' if selection.obeys_gitignore else ''}. "
            "Check its path, include and exclude."
        )
    return Snapshot(files=dict(sorted(files.items())), **selection.name_patterns(files))


def _export(source: Fetched, report: LoadReport, progress: Progress) -> dict[str, str]:
    export = reader_for(source.spec).export
    assert export is not None
    with TemporaryDirectory(dir=cache.cache_folder(), prefix=".tmp-") as scratch:
        with progress.task(source.name, None, "rows") as advance, _with_plugin_dsn(source) as ready:
            export(ready, Path(scratch), report, advance)
        return {file.name: cache.store_file(file) for file in Path(scratch).iterdir()}


@contextmanager
def _with_plugin_dsn(source: Fetched) -> Iterator[Fetched]:
    """Fills in the variables of a plug-in's `dsn`, and keeps its password out of any error."""
    if not (isinstance(source.spec, PluginSource) and source.spec.dsn):
        yield source
        return
    dsn = expand_dsn(source.spec.dsn)
    try:
        yield replace(source, spec=source.spec.model_copy(update={"dsn": dsn}))
    except Exception as error:
        if (shown := masked(trace := "".join(format_exception(error)), secrets_in(dsn))) == trace:
            raise
        raise SenseError(f"The '{source.spec.type}' reader failed.\n{shown}") from None


def fetch_objects(name: str, bucket: Bucket, selection: FileSelection, progress: Progress) -> dict[str, str]:
    files = bucket.fetch(bucket.list(selection), name, progress)
    if bucket.object is not None:
        ((file, sha256),) = files.items()
        if archives.is_archive(file, path := cache.cached_path(sha256)):
            return archives.unpack(file, path, selection)
    return files


def _fetch_live(
    name: str, pack_file: PackFile, reader: Reader, selection: FileSelection, progress: Progress
) -> dict[str, str]:
    path = live.source_path(name, pack_file)
    if path.is_file():
        file = well_formed(path.name)
        if archives.is_archive(file, path):
            return archives.unpack(file, path, selection)
        return {file: _copy(path, reader)}
    found = live.list_paths(path, selection, left_out=live.own_files(pack_file))
    files = {}
    with progress.task(name, len(found), "files") as advance:
        for file, origin in found.items():
            files[file] = _copy(origin, reader)
            advance(1)
    return files


def _copy(path: str | Path, reader: Reader) -> str:
    if reader.copy is None:
        return cache.store_file(path)
    # While a log has anything in it, a transaction can be committed without another write.
    version = None if live.has_log(path) else file_version(path)
    if (sha256 := recall(key := version and f"copy of {version}")) and cache.is_cached(sha256):
        return str(sha256)
    with TemporaryDirectory(dir=cache.cache_folder(), prefix=".tmp-") as scratch:
        reader.copy(Path(path), Path(scratch) / "copy")
        remember(key, copied := cache.store_file(Path(scratch) / "copy"))
    return copied


def _download(name: str, spec: Source, folder: Path, selection: FileSelection, progress: Progress) -> dict[str, str]:
    from sense_pipelines.sources.fetch.pinned import Pin, fetch_pins

    assert spec.url is not None
    if spec.sums is not None:
        listed = read_sums(folder / spec.sums.replace("\\", "/"))
        files = {file: sha256 for file, sha256 in listed.items() if selection.takes(file)}
        fetch_pins(name, [Pin(spec.url, sha256, spec.headers, file) for file, sha256 in files.items()], progress)
        return files
    assert spec.sha256 is not None
    fetch_pins(name, [Pin(spec.url, spec.sha256, spec.headers)], progress)
    file = PurePosixPath(unquote(urlsplit(spec.url).path)).name
    # A URL that is all one variable may hold a secret, so the source's name stands in for the file's.
    file = name if not file or "${" in file else file
    path = cache.cached_path(spec.sha256)
    return archives.unpack(file, path, selection) if archives.is_archive(file, path) else {file: spec.sha256}
