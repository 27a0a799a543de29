"""An analysis that is fed live, against the same on the file made of those very pages."""

import json
import re

import pytest
from harness import ours

BOTH = """
    few_symbols
    run wakeup live-latency wakeup sched sh -c 'hog 100; sleep 0.3; hog 100'
    run irq live-latency irq sched sh -c 'hog 100; sleep 0.3; hog 100'
"""


@pytest.mark.guest(BOTH)
@pytest.mark.parametrize("kind", ["wakeup", "irq"])
def test_latency_fed_live_gives_the_tables_of_the_file(guest, kind):
    result = guest.result(kind)
    assert result.returncode == 0, result.stderr
    assert int(re.search(r"(\d+) rounds", result.stdout)[1]) > 3
    live, file = (guest.text(f"{kind}.{way}").splitlines() for way in ("live", "file"))
    # Causes come from reading the trace again, which only a file allows.
    live = [row.replace("has_causes=0", "has_causes=1") for row in live]
    file = [row for row in file if row.split("\t")[0] not in ("causes", "main_causes", "paths")]
    assert live == file
    assert {"total", "groups", "histogram", "worst"} <= {row.split("\t")[0] for row in live}
    said = ours("latency", kind, "--format", "json", "-i", guest.path(f"{kind}.dat")).stdout
    count = json.loads(said)["total"]["count"]
    total = next(row for row in live if row.startswith("total\t"))
    assert count > 10 and f"count={count}" in total.split("\t")
