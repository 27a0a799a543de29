"""The speed and memory of `import`, on the text of a report and on CTF."""

from framework import Bench


def run_ctf(bench: Bench) -> None:
    peaks = {}
    for name in "sched", "sched-x10":
        if not bench.wants(name):
            continue
        folder = bench.scratch / f"ctf-{name}"
        bench.ours("export", "--format", "ctf", "-i", bench.input(name), "-o", folder, repeat=1)
        ours = bench.ours("import", folder)
        peaks[name] = ours.peak_mib
        speed = sum(path.stat().st_size for path in folder.iterdir()) / ours.seconds / 2**20
        bench.figure(f"{name}: CTF read", speed, "MiB/s", detail=f"{ours.peak_mib:.0f} MiB")
    if len(peaks) == 2:
        growth = peaks["sched-x10"] / peaks["sched"]
        bench.figure("sched-x10: peak memory for CTF", growth, "x sched's", at_most=1.25)


def run(bench: Bench) -> None:
    run_ctf(bench)
    text, peaks = bench.scratch / "report.txt", {}
    for name in "sched", "graph", "mixed", "sched-x10":
        if not bench.wants(name):
            continue
        # Debian's report would take a minute over the largest.
        report = bench.ours if name == "sched-x10" else bench.debian
        report("report", "-t", bench.input(name), output=text, repeat=1)
        ours = bench.ours("import", text)
        peaks[name] = ours.peak_mib
        speed = text.stat().st_size / ours.seconds / 2**20
        bench.figure(f"{name}: text read", speed, "MiB/s", detail=f"{ours.peak_mib:.0f} MiB")
        if name != "sched-x10":
            theirs = bench.debian("report", bench.input(name))
            bench.compare(f"{name}: Debian's report", ours, theirs, at_least=4)
    if "sched" in peaks and "sched-x10" in peaks:
        growth = peaks["sched-x10"] / peaks["sched"]
        bench.figure("sched-x10: peak memory", growth, "x sched's", at_most=1.25)
