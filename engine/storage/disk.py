"""The few file operations on which durability rests. Tests replace them to cut the power or fill the disk."""

import os
import secrets
from collections.abc import Iterable
from pathlib import Path

from toecrawl.engine.storage.spool import write_all


class Disk:
    def open(self, path: Path) -> int:
        """Open for appending, creating the file if need be."""
        return os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)

    def append(self, descriptor: int, data: bytes) -> None:
        write_all(descriptor, data)

    def sync(self, descriptor: int) -> None:
        getattr(os, "fdatasync", os.fsync)(descriptor)

    def add_to(self, path: Path, chunks: Iterable[bytes]) -> None:
        """Append to a file that is not kept open, and sync it."""
        self.make_folder(path.parent)
        descriptor = self.open(path)
        try:
            for chunk in chunks:
                self.append(descriptor, chunk)
            self.sync(descriptor)
        finally:
            os.close(descriptor)
        self.sync_folder(path.parent)

    def cut(self, path: Path, length: int) -> None:
        """Truncate a file to `length`. One that is missing, or not longer than that, is left alone."""
        if path.exists() and path.stat().st_size > length:
            descriptor = self.open(path)
            try:
                os.ftruncate(descriptor, length)
                self.sync(descriptor)
            finally:
                os.close(descriptor)

    def rename(self, old: Path, new: Path) -> None:
        old.replace(new)

    def sync_folder(self, folder: Path) -> None:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)

    def make_folder(self, folder: Path) -> None:
        if not folder.is_dir():
            self.make_folder(folder.parent)
            folder.mkdir(exist_ok=True)
            self.sync_folder(folder.parent)

    def replace(self, path: Path, chunks: Iterable[bytes], scratch: Path | None = None) -> None:
        """Write a whole file, so that after a crash it is the old one or the new one."""
        self.make_folder(path.parent)
        draft = (scratch or path.parent) / f".{secrets.token_hex(8)}.tmp"
        descriptor = self.open(draft)
        try:
            for chunk in chunks:
                self.append(descriptor, chunk)
            self.sync(descriptor)
            self.rename(draft, path)
        finally:
            os.close(descriptor)
            draft.unlink(missing_ok=True)
        self.sync_folder(path.parent)
