"""Each fuzzer over its seeds. An input that once broke one is kept as a seed."""

import harness
import pytest

FUZZ = harness.ROOT / "tests/fuzz"


@pytest.mark.parametrize("target", sorted(path.stem for path in FUZZ.glob("*.c")))
def test_no_seed_breaks_its_fuzzer(target):
    folder = harness.reachable(FUZZ / "seeds" / target)
    seeds = sorted(path for path in folder.rglob("*") if path.is_file())
    assert seeds
    assert harness.run(harness.tool(f"fuzz-{target}"), *seeds).stdout == f"{len(seeds)} inputs\n"
