"""restore, on the spool that a release left. It reads only that folder, and so needs no guest."""

import os
import re
import shutil
from pathlib import Path

import anatomy
import harness
import pytest
from harness import debian, ours

MARKS = 520  # on CPU 0: 256 in each of two packed chunks, and the rest raw
WHOLE = list(range(MARKS))


def spool(name="trace.dat.spool"):
    folder = shutil.copytree(harness.FIXTURES / "written/trace.dat.spool", Path(name))
    folder.chmod(0o777)
    return folder


def marks(path="trace.dat", reader=ours, status=0):
    text = reader("report", path, status=status).stdout
    return [int(n) for n in re.findall(r"\[000\].* mark (\d+)", text)]


def cut(path, by):
    os.truncate(path, path.stat().st_size - by)


def blank(path, start, stop=None):
    """As a loss of power leaves blocks that were not written yet."""
    data = bytearray(path.read_bytes())
    data[start:stop] = bytes(len(data[start:stop]))
    path.write_bytes(data)


def test_the_spool_of_an_earlier_release_is_restored():
    assert "restored from" in ours("restore", spool()).stdout
    assert os.listdir() == ["trace.dat"]
    assert marks() == marks(reader=debian) == WHOLE
    assert re.search(r"net: +bash-7 .* irq=24 name=eth0", ours("report").stdout)
    assert "a recording that did not finish" in ours("report").stderr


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
    assert marks(status=3) == WHOLE[:256] + WHOLE[512:] and (folder / "journal").exists()
    report = ours("report", status=3)
    assert "EVENTS DROPPED" in report.stdout
    assert "incomplete:\n    CPU 0: 262144 bytes of pages are missing" in report.stderr


def test_a_lost_end_is_told_and_the_folder_is_kept():
    folder = spool()
    cut(folder / "0-0.packed", 1)
    (folder / "0-0-524288.raw").unlink()
    said = ours("restore", folder, status=3).stderr
    assert re.search(r"CPU 0: \d+ compressed bytes at its end cannot be read", said)
    assert marks(status=3) == WHOLE[:256] and (folder / "journal").exists()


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


def test_zeros_at_the_ends_are_dropped():
    folder = spool()
    blank(folder / "0-0-524288.raw", 4096)
    os.truncate(folder / "journal", 8192)
    (folder / "0-0-786432.raw").write_bytes(bytes(8192))
    assert ours("restore").stderr == "" and marks() == WHOLE[:516]


def test_zeros_before_other_pages_are_a_gap():
    blank(spool() / "0-0-524288.raw", 0, 4096)
    assert "CPU 0: 4096 bytes of pages are missing" in ours("restore", status=3).stderr
    assert marks(status=3) == WHOLE[:512] + WHOLE[516:]


def test_a_torn_chunk_gives_way_to_its_raw_pages():
    ours("restore", spool())
    ours("convert", "--file-version", 6, "-o", "v6.dat")
    data = Path("v6.dat").read_bytes()
    start = anatomy.cpus(data)[0].offset
    folder = spool()
    (folder / "0-0-262144.raw").write_bytes(data[start + 262144 : start + 524288])
    blank(folder / "0-0.packed", -100)
    assert ours("restore", "-o", "again.dat").stderr == "" and marks("again.dat") == WHOLE


def test_a_bad_chunk_costs_only_its_own_pages():
    blank(spool() / "0-0.packed", 100, 200)
    assert "CPU 0: 262144 bytes of pages are missing" in ours("restore", status=3).stderr
    assert marks(status=3) == WHOLE[256:]


def test_torn_names_give_way_to_older_ones():
    folder = spool()
    shutil.copy(folder / "part-4", folder / "part-4.synced")
    blank(folder / "part-4", 3)
    assert ours("restore").stderr == "" and " bash-7 " in ours("report").stdout


def test_torn_metadata_is_told_and_the_events_are_still_read():
    blank(spool() / "part-0", 0)
    assert "other metadata are missing" in ours("restore", status=3).stderr
    assert marks(status=3) == WHOLE


def test_a_blank_journal_is_not_passed_over():
    blank(spool() / "journal", 0)
    assert "journal: it is cut short" in ours("restore", status=1).stderr
