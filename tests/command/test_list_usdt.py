"""list --usdt reads a program's notes, and needs no right to trace."""

import probed
from harness import new_folder, ours, program


def test_probes_and_their_arguments():
    app = probed.build(new_folder("probed")) / "app-O2"
    assert ours("list", "--usdt", app).stdout == "shop:sale arg1:s32 arg2:u64 arg3:s64 arg4:s32\n"


def test_files_without_probes():
    result = ours("list", "--usdt", program())
    assert not result.stdout and "has no USDT probes" in result.stderr
    assert "not an ELF" in ours("list", "--usdt", "/etc/passwd", status=2).stderr
    assert "in PATH" in ours("list", "--usdt", "no-such-program", status=1).stderr
