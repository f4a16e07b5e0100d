"""The file system of this machine, which `Location` reaches with no JVM."""

import shutil
import stat
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

# A file's URI, whether it is a folder, its size, and when it was modified, in milliseconds.
Status = tuple[str, bool, int, int]


def local_path(uri: str) -> Path:
    return Path(uri.removeprefix("file:"))


class LocalFiles:
    def exists(self, uri: str) -> bool:
        return local_path(uri).exists()

    def status(self, uri: str) -> Status:
        found = local_path(uri).stat()
        return uri, stat.S_ISDIR(found.st_mode), found.st_size, found.st_mtime_ns // 10**6

    def children(self, uri: str, is_wanted: Callable[[str], object]) -> Iterator[Status]:
        with suppress(FileNotFoundError, NotADirectoryError):
            for path in local_path(uri).iterdir():
                # A link may lead nowhere, and a file may be gone by now.
                with suppress(FileNotFoundError):
                    if is_wanted(path.name):
                        yield self.status(f"file:{path}")

    def read(self, uri: str, start: int, size: int) -> bytes:
        with local_path(uri).open("rb") as stream:
            stream.seek(start)
            return stream.read(size)

    def delete(self, uri: str, recursive: bool) -> None:
        path = local_path(uri)
        with suppress(FileNotFoundError, NotADirectoryError):
            if path.is_symlink() or not path.is_dir():
                path.unlink()
            elif recursive:
                shutil.rmtree(path)
            else:
                path.rmdir()

    def move(self, uri: str, target: str) -> None:
        local_path(target).parent.mkdir(parents=True, exist_ok=True)
        local_path(uri).replace(local_path(target))

    def copy(self, uri: str, target: str) -> None:
        local_path(target).parent.mkdir(parents=True, exist_ok=True)
        copy = shutil.copytree if local_path(uri).is_dir() else shutil.copyfile
        copy(local_path(uri), local_path(target))
