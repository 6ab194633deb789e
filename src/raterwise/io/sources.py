"""Paths, folders, archives and streams become named pieces of content."""

import io
import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path, PurePath
from typing import IO, Any

from raterwise.errors import InputError

MOST_UNPACKED = 8 << 30
"""Bytes that a compressed file or a stream may hold. Plain files have no limit."""

_PACKERS = {b"\x1f\x8b": "gzip", b"BZh": "bz2", b"\xfd7zXZ": "lzma"}
_PACKED = {".gz", ".bz2", ".xz"}
_SUFFIXES = _PACKED | {".zip", ".parquet", ".pq", ".xlsx", ".xlsm", ".xls", ".ods"}
_SUFFIXES |= {".csv", ".tsv", ".tab", ".txt", ".json", ".jsonl", ".ndjson"}
_SUFFIXES |= {".conll", ".iob", ".bio"}


@dataclass(frozen=True)
class Source:
    """The content of one file: on disk, where it is left until needed, or in memory."""

    name: str
    content: Path | bytes
    named: bool = True
    """Whether the user asked for it, as opposed to its lying in a folder or an archive."""

    def open(self) -> io.BufferedReader:
        content = self.content
        return (
            io.BufferedReader(io.BytesIO(content))
            if isinstance(content, bytes)
            else content.open("rb")
        )

    def read(self, most: int = -1) -> bytes:
        with self.open() as stream:
            return stream.read(most)


def is_paths(source: object) -> bool:
    """Is this a path or several, as opposed to a table in memory?"""
    return all(isinstance(part, str | os.PathLike) for part in parts(source))


def files(source: Any) -> list[Path]:
    """List the files behind a path, a folder or several of them, each once.

    A folder stands for the data files at any depth in it, hidden ones aside. Standard input and
    tables in memory have no files.
    """
    found: dict[Path, Path] = {}
    for part in parts(source) if is_paths(source) else []:
        if str(part) != "-":
            for path in _files(part):
                found.setdefault(path.resolve(), path)
    return list(found.values())


def sources(source: Any) -> Iterator[Source]:
    """Open a stream or one or more paths, unpacking what is compressed."""
    if hasattr(source, "read"):
        yield from _unpack(Source("the stream", _drain(source, "the stream")))
        return
    if "-" in map(str, parts(source)):
        yield from _unpack(Source("standard input", _drain(sys.stdin.buffer, "standard input")))
    named = {Path(part).expanduser() for part in parts(source)}
    for path in files(source):
        try:
            if path.is_file():
                yield from _unpack(Source(str(path), path.absolute(), path in named))
            else:
                with path.open("rb") as pipe:
                    yield from _unpack(Source(str(path), _drain(pipe, str(path))))
        except OSError as error:
            raise InputError(f"cannot read {path} ({error.strerror}): check the file") from error


def parts(source: Any) -> list[Any]:
    return list(source) if isinstance(source, list | tuple) else [source]


def _files(part: str | os.PathLike[str]) -> list[Path]:
    path = Path(part).expanduser()
    if "://" in str(part):
        raise InputError(
            f"{part} is an address, and not that of a Label Studio project: download it first"
        )
    try:
        if not str(part) or not path.exists():
            raise InputError(f"{str(part)!r} does not exist: check the path")
        if not path.is_dir():
            return [path]

        def refuse(error: OSError) -> None:
            raise error

        found = []
        for folder, folders, names in os.walk(path, onerror=refuse):
            folders[:] = [name for name in folders if not _hidden(name)]
            found += [Path(folder, name) for name in names if is_data(PurePath(name))]
    except OSError as error:
        reason = f"cannot read {error.filename} ({error.strerror})"
        raise InputError(f"{reason}: check the path") from error
    if not found:
        raise InputError(f"{part} holds no CSV, TSV, JSON, Parquet or Excel files: check the path")
    return sorted(found)


def _hidden(name: str) -> bool:
    """Is it the litter of a file manager, an open spreadsheet or a cluster job?"""
    return name.startswith((".", "~$", "__MACOSX", "_temporary"))


def is_data(path: PurePath) -> bool:
    """Label Studio's storage names its files by a number alone."""
    return (path.suffix.lower() in _SUFFIXES or path.name.isdigit()) and not any(
        map(_hidden, path.parts)
    )


def _drain(stream: IO[Any], name: str) -> bytes:
    held = io.BytesIO()
    while chunk := stream.read(1 << 22):
        held.write(chunk.encode() if isinstance(chunk, str) else chunk)
        if held.tell() > MOST_UNPACKED:
            raise InputError(f"{name} holds over {MOST_UNPACKED >> 30} GB: save it as a plain file")
    return held.getvalue()


def _unpack(source: Source, depth: int = 0) -> Iterator[Source]:
    start = source.read(6)
    packer = next((name for magic, name in _PACKERS.items() if start.startswith(magic)), None)
    if not packer and not start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        yield source
        return
    if depth > 2:
        raise InputError(f"{source.name} is packed too many times over: unpack it first")
    try:
        with source.open() as stream:
            inside = _members(source, stream) if not packer else [_inflate(source, stream, packer)]
    except (InputError, MemoryError):
        raise
    except Exception as error:  # Each decompressor has errors of its own.
        reason = f"{source.name} cannot be unpacked ({error})"
        raise InputError(f"{reason}: download it again, or unpack it first") from error
    for member in inside:
        yield from [source] if member is source else _unpack(member, depth + 1)


def _inflate(source: Source, stream: IO[bytes], packer: str) -> Source:
    stem, dot, suffix = source.name.rpartition(".")
    name = stem if dot + suffix.lower() in _PACKED else source.name
    return Source(name, _drain(import_module(packer).open(stream), source.name), source.named)


def _members(source: Source, stream: IO[bytes]) -> list[Source]:
    """The data files of a zip archive, or the archive itself if it is a workbook."""
    import zipfile

    archive = zipfile.ZipFile(stream)
    if {"[Content_Types].xml", "mimetype"}.intersection(archive.namelist()):
        return [source]
    members = [member for member in archive.infolist() if is_data(PurePath(member.filename))]
    members.sort(key=lambda member: member.filename)
    if not members:
        raise InputError(f"{source.name} holds no CSV, TSV, JSON, Parquet or Excel files")
    if sum(member.file_size for member in members) > MOST_UNPACKED:
        raise InputError(f"{source.name} holds over {MOST_UNPACKED >> 30} GB: unpack it first")
    named = source.named and len(members) == 1
    return [Source(f"{source.name}/{m.filename}", archive.read(m), named) for m in members]
