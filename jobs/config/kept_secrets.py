"""Secrets that were typed into the console. They lie beside its jobs, in a file that only its user can read."""

import os
import tempfile
from collections.abc import Mapping
from pathlib import Path

import msgspec

from toecrawl.engine.errors import JobError
from toecrawl.engine.order.secrets import KEPT, REFERENCE
from toecrawl.engine.storage.disk import Disk


class KeptSecrets:
    """The secrets of the jobs in `root`. Loading them puts them in the environment, from where workers inherit them."""

    def __init__(self, root: Path) -> None:
        self._path = root / ".secrets.json"

    def load(self) -> dict[str, str]:
        try:
            if self._path.stat().st_uid != os.getuid():  # in a shared folder, anyone could have put it there
                return {}
            secrets = msgspec.json.decode(self._path.read_bytes(), type=dict[str, str])
            os.environ.update({KEPT + name: value for name, value in secrets.items()})
        except (FileNotFoundError, NotADirectoryError):
            return {}
        except (OSError, ValueError, msgspec.DecodeError) as error:
            raise JobError(f"cannot read the console's secrets in {self._path}: {error}") from None
        return secrets

    def keep(self, given: Mapping[str, str]) -> None:
        for name, value in given.items():
            if not REFERENCE.fullmatch(f"${{{name}}}") or len(name) > 100:
                raise JobError("a secret's name must be letters, digits and underscores, such as MAIL_PASSWORD")
            if not (value and value.isprintable() and len(value) <= 8000):
                raise JobError("a secret must be one line of printable text, of at most 8,000 characters")
            if os.environ.get(name):
                raise JobError(f"{name} is set in the console's environment, which comes first; choose another name")
        if given:
            self._write(self.load() | dict(given))
            self.load()

    def remove(self, *names: str) -> None:
        if names:
            self._write({name: value for name, value in self.load().items() if name not in names})
        for name in names:
            os.environ.pop(KEPT + name, None)

    def _write(self, secrets: dict[str, str]) -> None:
        if self._path.exists() and self._path.stat().st_uid != os.getuid():
            raise JobError(f"{self._path} belongs to another user, so it is neither read nor replaced")
        # The new file is written in a private folder, so that it is never open to others.
        with tempfile.TemporaryDirectory(prefix=".draft-", dir=self._path.parent) as private:
            draft, disk = Path(private, "secrets"), Disk()
            disk.replace(draft, [msgspec.json.encode(secrets)])
            draft.chmod(0o600)
            disk.rename(draft, self._path)
            disk.sync_folder(self._path.parent)
