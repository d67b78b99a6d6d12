"""A backup: a zip of each table's rows in Postgres's COPY text, and a manifest. It holds no SQL."""

import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import IO, Annotated, Literal

from pydantic import BaseModel, Field, ValidationError

from playbooks.domain.errors import Invalid

MANIFEST = "manifest.json"
CHUNK = 1 << 20


class BackupTable(BaseModel):
    columns: list[str]
    rows: int


class Manifest(BaseModel):
    playbook_desk_backup: Literal[1]
    taken_at: datetime
    migrations: list[tuple[str, str]]
    tables: dict[str, BackupTable]
    sequences: dict[str, int]
    encryption_keys: list[Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{43}=$")]]

    @property
    def rows(self) -> int:
        return sum(table.rows for table in self.tables.values())


class BackupWriter(zipfile.ZipFile):
    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1)

    def add_table(self, name: str, rows: Iterable[bytes | memoryview]) -> None:
        with self.open(f"tables/{name}", "w", force_zip64=True) as member:
            waiting = bytearray()  # compressing row by row takes several times as long
            for row in rows:
                waiting += row
                if len(waiting) > CHUNK:
                    member.write(waiting)
                    waiting.clear()
            member.write(waiting)

    def add_manifest(self, manifest: Manifest) -> None:
        self.writestr(MANIFEST, manifest.model_dump_json(indent=2))


class BackupReader:
    def __init__(self, file: IO[bytes]) -> None:
        with _readable():
            self._archive = zipfile.ZipFile(file)
            text = self._archive.read(MANIFEST)
            # All of it is checked first, so that damage never shows as an error of the database's.
            if damaged := self._archive.testzip():
                raise zipfile.BadZipFile(f"{damaged} fails its checksum")
        try:
            self.manifest = Manifest.model_validate_json(text)
        except ValidationError as error:
            place = ".".join(map(str, error.errors()[0]["loc"])) or "its start"
            raise Invalid(
                f"The backup's manifest cannot be read at {place}. Is it from a newer version?"
            ) from None

    def table(self, name: str) -> Iterator[bytes]:
        with _readable(), self._archive.open(f"tables/{name}") as member:
            while chunk := member.read(CHUNK):
                yield chunk


@contextmanager
def _readable() -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, KeyError, EOFError, OSError, RuntimeError) as error:
        raise Invalid(f"This is not a backup, or it is damaged: {error}.") from error
