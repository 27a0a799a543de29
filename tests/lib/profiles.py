"""Programs with known functions, and perf's own reading of their samples."""

import re
import subprocess
from collections import Counter
from pathlib import Path

PERF_SCRIPT = "script -F comm,period,ip,sym --no-inline --max-stack 1024"
# Folds that text, as stackcollapse-perf.pl does. A return address of 0 is no frame.
FOLD = r"""
/^\t *0 / { next }
/^\t/ { sub(/^\t *[0-9a-f]+ /, ""); stack = ";" $0 stack; next }
/^$/ { sums[task stack] += period; stack = ""; next }
{ period = $NF; sub(/ +[0-9]+ *$/, ""); task = $0 }
END { for (each in sums) printf "%s %.0f\n", each, sums[each] }
"""
NAMELESS = re.compile(r"(?<=;)(([^;]*\+)?0x[0-9a-f]+|[^;]*@plt|in_a_module)(?=;|$)")


def build(path, names, *flags):
    """A library with these functions. Returns its build id, and an offset within each."""
    source = "".join(f"int {name}(int x) {{ return x * {n}; }}\n" for n, name in enumerate(names))
    command = ["gcc", "-xc", "-", "-shared", "-nostdlib", "-Wl,--build-id", "-o", path, *flags]
    subprocess.run(command, input=source, text=True, check=True)
    Path(path).chmod(0o755)
    notes = subprocess.check_output(["readelf", "-n", path], text=True)
    symbols = subprocess.check_output(["nm", path], text=True)
    places = {name: int(at, 16) + 4 for at, name in re.findall(r"(\w+) T (\w+)", symbols)}
    return bytes.fromhex(re.search(r"Build ID: (\w+)", notes)[1]), places


def weights(folded):
    """Folded text by stack, with every frame that has no name spelt as perf does."""
    found = Counter()
    for line in folded.splitlines():
        stack, weight = line.rsplit(" ", 1)
        found[NAMELESS.sub("[unknown]", stack)] += int(weight)
    return found
