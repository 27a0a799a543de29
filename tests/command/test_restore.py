"""restore, on the spool that a release left. It reads only that folder, and so needs no guest."""

import os
import re
import shutil
from pathlib import Path

import harness
import pytest
from harness import debian, ours

MARKS = 520  # on CPU 0: 256 in each of two packed chunks, and the rest raw
WHOLE = list(range(MARKS))


def spool(name="trace.dat.spool"):
    folder = shutil.copytree(harness.FIXTURES / "written/trace.dat.spool", Path(name))
    folder.chmod(0o777)
    return folder


def marks(path="trace.dat", reader=ours):
    return [int(n) for n in re.findall(r"\[000\].* mark (\d+)", reader("report", path).stdout)]


def cut(path, by):
    os.truncate(path, path.stat().st_size - by)


def test_the_spool_of_an_earlier_release_is_restored():
    assert "restored from" in ours("restore", spool()).stdout
    assert os.listdir() == ["trace.dat"]
    assert marks() == marks(reader=debian) == WHOLE
    assert re.search(r"net: +bash-7 .* irq=24 name=eth0", ours("report").stdout)


def test_half_a_chunk_whose_pages_are_still_there_is_no_damage():
    folder = spool()
    with open(folder / "0-0.packed", "ab") as packed:
        packed.write(bytes(11))
    assert ours("restore", folder).stderr == "" and marks() == WHOLE


def test_a_gap_is_told_and_the_folder_is_kept():
    folder = spool()
    cut(folder / "0-0.packed", 1)
    said = ours("restore", folder, status=3).stderr
    assert "trace.dat.spool: CPU 0: 262144 bytes of pages are missing" in said
    assert marks() == WHOLE[:256] + WHOLE[512:] and (folder / "journal").exists()
    assert "EVENTS DROPPED" in ours("report").stdout


def test_a_lost_end_is_told_and_the_folder_is_kept():
    folder = spool()
    cut(folder / "0-0.packed", 1)
    (folder / "0-0-524288.raw").unlink()
    said = ours("restore", folder, status=3).stderr
    assert re.search(r"CPU 0: \d+ compressed bytes at its end cannot be read", said)
    assert marks() == WHOLE[:256] and (folder / "journal").exists()


@pytest.mark.parametrize("size", [0, 100])
def test_pages_without_their_metadata_are_not_passed_over(size):
    folder = spool("spools/trace.dat.spool")
    os.truncate(folder / "journal", size)
    assert "journal: it is cut short" in ours("restore", "spools", status=1).stderr
    assert (folder / "0-0.packed").exists()


@pytest.mark.parametrize("name, status", [("0-0.packed", 3), ("journal", 1)])
def test_one_bad_spool_does_not_stop_the_others(name, status):
    good, bad = spool("good/trace.dat.spool"), spool("bad/trace.dat.spool")
    for folder in good, bad:
        folder.parent.chmod(0o777)
    cut(bad / name, 1)
    assert "1 of the 2 recordings" in ours("restore", "bad", "good", status=status).stderr
    assert marks("good/trace.dat") == WHOLE
