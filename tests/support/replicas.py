"""Stores with a replica, driven below the services so that a test is quick and exact."""

from contextlib import closing, contextmanager, suppress
from datetime import timedelta
from functools import partial
from pathlib import Path

import psutil

from gateway.db import changes, schema
from gateway.db.sqlite import SqliteDatabase
from gateway.domain.principal import Grant, Principal
from gateway.domain.times import system_clock
from gateway.replication.backends.interface import open_backend
from gateway.replication.download import current_folder, fetch
from gateway.replication.manifest import read_manifest
from gateway.replication.opening import replicated
from gateway.replication.state import ReplicaFiles
from gateway.settings import Settings
from gateway.system.home import Home
from tests.support.programs import need
from tests.support.s3 import BUCKET

WRITER = Principal(user_id="u", client_id="c", name="test", grant=Grant())


def write(db, *notes, padding=0, clock=system_clock):
    for note in notes:
        with db.write() as tx:
            changes.record(tx, WRITER, clock(), "note", note, padding="x" * padding)


def notes(db):
    with db.read() as tx:
        return tx.column("SELECT subject_id FROM changes WHERE action = 'note' ORDER BY seq")


class Machine:
    """A home folder with its settings."""

    def __init__(self, home, url, clock=system_clock, **settings):
        need("litestream")
        patient = {"replica_timeout": timedelta(seconds=30)}
        self.settings = Settings(home=home, replica_url=url, **(patient | settings))
        self.files = ReplicaFiles(home)
        self.clock = clock
        self.said = []

    @property
    def backend(self):
        return open_backend(self.settings.replica_url, self.settings)

    @property
    def manifest(self):
        return read_manifest(self.backend).manifest

    def serving(self):
        return self._opened(serving=True)

    def command(self):
        return self._opened(serving=False)

    def replicated_notes(self):
        with self.files.scratch() as scratch:
            fetch(self.settings, self.backend, current_folder(self.manifest), scratch / "copy.db")
            with closing(SqliteDatabase(scratch / "copy.db")) as db:
                return notes(db)

    @contextmanager
    def _opened(self, serving):
        Home(self.settings.home).create()
        with replicated(self.settings, self.clock, self._db, serving=serving, notify=self.said.append) as db:
            yield db

    def _db(self, checkpoints):
        db = SqliteDatabase(self.files.store, checkpoints=checkpoints)
        if schema.pending(db):
            with db.write() as tx:
                schema.upgrade(tx)
        return db


def replica_files(url, request):
    """Map each file of a replica, by its path there, to a function that deletes it."""
    if url.startswith("file"):
        root = Path(url.removeprefix("file://"))
        return {str(path.relative_to(root)): path.unlink for path in root.rglob("*") if path.is_file()}
    s3 = request.getfixturevalue("s3")
    return {
        key.partition("/")[2]: partial(s3.client.delete_object, Bucket=BUCKET, Key=key)
        for key in s3.keys(url)
    }


def litestream_of(parent):
    """The running Litestream among a process's children, if there is one."""
    for child in parent.children():
        with suppress(psutil.Error):
            if child.name() == "litestream" and "replicate" in child.cmdline():
                return child
    return None
