"""Replacing a set of output files together, and never a file that is someone else's.

A JSON record beside the files lists them. New files wait in an outgoing folder until their record
is there too. From then on the new set stands, and if the job dies, the next one moves it in.
"""

import hashlib
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from tlsm_spark.errors import UserError
from tlsm_spark.storage.location import Location

_SPARKS_FILE = re.compile(r"\.?(part-\d+-.*\.parquet|_SUCCESS)(\.crc)?")


@dataclass(frozen=True)
class Publisher:
    """Use it under the folder's lock. `names` are all the files that it may replace or delete.

    With `keeps_edits` the record holds digests, and a file that was edited becomes the user's.
    """

    record: Location
    outgoing: Location
    names: Collection[str]
    keeps_edits: bool = False

    def require_ours(self) -> None:
        """Refuse if publishing would replace a file that no record of ours lists."""
        root = self.record.parent
        if root.exists() and not root.is_folder():
            raise UserError(f"{root} is a file. Give a folder as --output.")
        listed = self._listed(self.record)
        ours = (listed or set()) | (self._listed(self._waiting) or set())
        others = {name for name in self.names if name not in ours and (root / name).exists()}
        # A table that is a folder is replaced whole, with whatever was put into it.
        for name in (name for name in ours if (root / name).is_folder()):
            inside = (entry.location.name for entry in (root / name).children())
            others |= {f"{name}/{one}" for one in inside if not _SPARKS_FILE.fullmatch(one)}
        if listed is None and self.record.exists():
            others = {self.record.name}
        if others:
            raise UserError(
                f"{root / min(others)} is not from a run of tlsm"
                + ", or has been changed since" * self.keeps_edits
                + ", and would be replaced. Move it, or choose another --output."
            )

    def publish(self, record: Mapping[str, Any], files: Mapping[str, Location | bytes]) -> None:
        # All the writing, which can fail, comes before any of the renaming.
        for name, source in files.items():
            if isinstance(source, Location):
                source.copy_to(self.outgoing / name)
            else:
                with (self.outgoing / name).writing() as path:
                    path.write_bytes(source)
        listing: dict[str, Any] = {"outputs": list(files)}
        if self.keeps_edits:
            listing = {"files": {name: [_digest(self.outgoing / name)] for name in files}}
        self._waiting.write_json({**record, **listing})
        self.finish()

    def finish(self) -> None:
        """Move in a set whose record was written, and drop one whose record was not."""
        root = self.record.parent
        if self._waiting.exists():
            names = self._waiting.read_json()["files" if self.keeps_edits else "outputs"]
            for name in (self._listed(self.record) or set()).intersection(self.names) - {*names}:
                (root / name).delete(recursive=True)
            for name in (*names, self.record.name):
                if (self.outgoing / name).exists():
                    # A large table is a folder, and a rename replaces only a file with a file.
                    if (root / name).is_folder() or (self.outgoing / name).is_folder():
                        (root / name).delete(recursive=True)
                    (self.outgoing / name).move_to(root / name)
        self.outgoing.delete(recursive=True)

    @property
    def _waiting(self) -> Location:
        return self.outgoing / self.record.name

    def _listed(self, record: Location) -> set[str] | None:
        """Return the files that a record vouches for, or None if it is no record of ours."""
        with suppress(ValueError, TypeError, KeyError, AttributeError):
            content = record.read_json() if record.exists() else {}
            if not self.keeps_edits:
                return set(content["outputs"]) if "format_version" in content else None
            files = {self.record.parent / name: sums for name, sums in content["files"].items()}
            whole = {
                one.name for one, sums in files.items() if one.exists() and _digest(one) in sums
            }
            return whole if content["format"].startswith("tlsm") else None
        return None


def _digest(file: Location) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()
