import io
import os
import zipfile
from contextlib import closing

from hypothesis import given
from hypothesis import strategies as st

from gateway.system.spool import EncryptedSpool


@given(pieces=st.lists(st.binary(max_size=50), max_size=5), start=st.integers(0, 100))
def test_any_part_reads_back_as_it_was_written(tmp_path, pieces, start):
    with closing(EncryptedSpool(tmp_path)) as spool, spool.open() as reader:
        for piece in pieces:
            spool.append(piece)
        reader.seek(start)
        assert reader.read() == b"".join(pieces)[start:]


def test_a_zip_opens_from_it_while_the_disk_holds_none_of_its_text(tmp_path):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("a.txt", "private words")
    with closing(EncryptedSpool(tmp_path)) as spool:
        spool.append(packed.getvalue())
        assert zipfile.ZipFile(spool.open()).read("a.txt") == b"private words"
        spool._file.seek(0)
        stored = spool._file.read()
        assert (len(stored), b"private" in stored) == (spool.size, False)
        assert os.name == "nt" or not list(tmp_path.iterdir())
