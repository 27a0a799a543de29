"""Runs shell scripts as root under a real Debian kernel, in a throw-away QEMU guest.

    guest.py [-k KERNEL] [-t SECONDS] [-m MODULE]... [-p PROGRAM]... DIR SCRIPT

The guest boots an image in RAM under software emulation, with 2 CPUs, 1 GiB and no network card.
The only folder that it shares is a scratch one. In it, `trace-cmd` is the program as built, and
`debian` is Debian's. What the script leaves in its working folder ends up in DIR.
"""

import argparse
import fcntl
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import arm64
from debian_packages import CACHE, PATH, output_of, own_apt, unpack

TESTS = Path(__file__).resolve().parents[1]
BUILD = (TESTS.parent / os.environ.get("TRACE_CMD_BUILD", "build")).resolve()
KERNEL_PACKAGES = {
    "6.1": "linux-image-amd64",
    "6.12": "linux-image-6.12-amd64",
    "6.12-rt": "linux-image-6.12-rt-amd64",
    "newest": "linux-image-amd64",
    arm64.KERNEL: "linux-image-6.12-arm64",
}
NEWEST_SUITE = "trixie-backports"
DISK_MODULES = ["virtio_blk", "crc32c_generic", "ext4"]
BOOT_SECONDS = 90
# QEMU translates code again at each new address, so random ones triple the time that programs take
# to start. A script that needs them writes 2 to /proc/sys/kernel/randomize_va_space.
PARAMETERS = "quiet panic=-1 mitigations=off norandmaps"


@dataclass(frozen=True)
class Job:
    """A script for busybox's `sh -e`. It finds ftrace as after a boot, whatever ran before."""

    script: str
    kernel: str = "6.12"
    modules: tuple[str, ...] = ()
    programs: tuple[str, ...] = ()  # names on PATH, or paths: each goes to the same place
    timeout: int = 60
    # It gets an empty ext4 disk, /dev/vda, and calls cut_power. Its outcome is what the disk holds.
    power_cut: bool = False
    # It calls crash. Its outcome also has the kernel's `console`, and QEMU's dump as `vmcore`.
    crash: bool = False
    # It calls warm_reboot, and runs again. Its `parameters` must be those of no other job.
    reboots: bool = False
    parameters: str = ""  # more for the kernel's command line
    memory: int = 1024  # MiB, and no more than this
    cpus: int = field(default=2, repr=False)  # and no more than this
    cpu: str = field(default="", repr=False)  # for QEMU, instead of the platform's usual one

    @property
    def machine(self) -> tuple[str, str, int, int, str]:
        """Jobs can share a boot if this is equal."""
        return self.kernel, self.parameters, self.memory, self.cpus, self.cpu

    @property
    def ends_guest(self) -> bool:
        return self.power_cut or self.crash


@dataclass(frozen=True)
class Outcome:
    folder: Path  # what the script left
    output: str
    status: int | None  # None if the guest ended first
    seconds: float


class ThisMachine:
    """Where the files of an x86-64 guest come from. arm64.Sysroot is the same for arm64."""

    emulator = "qemu-system-x86_64"
    cpu = "max"
    parameters = "console=ttyS0"
    compiler = "{}"  # the command for gcc or g++

    def __init__(self, build: Path) -> None:
        self.build = build
        self.root = Path("/")

    def program(self, name: str) -> tuple[Path, Path]:
        """Where a program or another file is here, and where it goes in the guest."""
        path = Path(shutil.which(name, path=PATH) or name).absolute()
        return path, path

    def libraries(self, files: Sequence[Path]) -> dict[Path, Path]:
        """What these files link: the path in the guest, and the one here."""
        linked = subprocess.run(["ldd", *files], capture_output=True, text=True).stdout
        return {Path(library): Path(library) for library in re.findall(r"(/\S+) \(0x", linked)}


Platform = ThisMachine | arm64.Sysroot


def platform_of(kernel: str) -> Platform:
    return arm64.Sysroot(BUILD) if kernel == arm64.KERNEL else ThisMachine(BUILD)


def download_kernel(kernel: str, folder: Path) -> str:
    """Leaves the packages in `folder`, and returns the kernel's release."""
    options, parts = ["-oAPT::Sandbox::User=root"], ["image"]
    if kernel == "newest":
        options, parts = own_apt(folder / "apt", suite=NEWEST_SUITE), ["base", "binary", "modules"]
    elif kernel == arm64.KERNEL:
        options = own_apt(folder / "apt", architecture="arm64")
    depends = output_of("apt-cache", *options, "depends", KERNEL_PACKAGES[kernel])
    release: str = re.findall(r"Depends: linux-image-(\S+)", depends)[0]
    print(f"Fetching Linux {release} for the guest", file=sys.stderr)
    packages = [f"linux-{part}-{release}" for part in parts]
    output_of("apt-get", "-qq", *options, "download", *packages, cwd=folder)
    return release


def fetch_kernel(kernel: str) -> Path:
    """The folder of Debian's packages for this kernel, which are unpacked, never installed."""
    folder = CACHE / kernel
    if (folder / "vmlinuz").exists():
        return folder
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    try:
        release = download_kernel(kernel, folder)
    except (subprocess.CalledProcessError, IndexError, StopIteration):
        # Debian keeps only its newest kernels, so an old list of packages names one that is gone.
        output_of(*(["sudo"] if os.geteuid() else []), "apt-get", "-qq", "update")
        release = download_kernel(kernel, folder)
    unpack(folder, folder)
    image = f"boot/vmlinuz-{release}"
    if kernel == "newest":
        (folder / "lib").symlink_to("usr/lib")
        image = f"lib/modules/{release}/vmlinuz"
    output_of("depmod", "-b", folder, release)
    shutil.copy(folder / image, folder / "vmlinuz")
    return folder


def add_modules(image: Path, kernel: Path, names: Iterable[str]) -> None:
    (release,) = (path.name for path in (kernel / "lib/modules").iterdir())
    wanted = ["virtio_pci", "9pnet_virtio", "9p", *names]
    listing = output_of("modprobe", "-d", kernel, "-S", release, "--show-depends", "-a", *wanted)
    for order, path in enumerate(dict.fromkeys(re.findall(r"^insmod (\S+)", listing, re.M))):
        with open(image / f"modules/{order:02}.ko", "wb") as module:
            subprocess.run(["xz", "-dcf", path], stdout=module, check=True)


def place(image: Path, platform: Platform, source: Path, target: Path) -> None:
    """Copies a file or a folder into the image, with the libraries that it links."""
    files = [path for path in source.rglob("*") if path.is_file()] if source.is_dir() else [source]
    copies = platform.libraries(files)
    copies.update({target / path.relative_to(source): path for path in files})
    for inside, outside in copies.items():
        copy = image / inside.relative_to("/")
        if not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(outside, copy)


def add_programs(image: Path, platform: Platform, names: Iterable[str]) -> None:
    build, root = platform.build, platform.root
    tools = [build / "tests" / source.stem for source in (TESTS / "tools").glob("*.c")]
    for built in [build / "trace-cmd/trace-cmd", build / "trace-cmd-static", *tools]:
        if built.exists():
            place(image, platform, built, Path("/usr/local/bin") / built.name)
    # Debian's agent loads libgcc_s when it ends a thread.
    for pattern in "usr/bin/trace-cmd", "usr/lib/*/traceevent/plugins", "lib/*/libgcc_s.so.1":
        for path in root.glob(pattern):
            place(image, platform, path, "/" / path.relative_to(root))
    for name in names:
        place(image, platform, *platform.program(name))


def make_image(image: Path, kernel: Path, jobs: Sequence[Job]) -> None:
    shutil.copytree(TESTS / "guest-files", image)
    for folder in "busybox", "modules", "jobs":
        (image / folder).mkdir()
    platform = platform_of(jobs[0].kernel)
    shutil.copy(platform.program("busybox")[0], image / "busybox")
    disk = DISK_MODULES if any(job.power_cut for job in jobs) else []
    dump = ["qemu_fw_cfg"] if jobs[-1].crash else []
    add_modules(image, kernel, [*disk, *dump, *(name for job in jobs for name in job.modules)])
    add_programs(image, platform, sorted({name for job in jobs for name in job.programs}))
    for number, job in enumerate(jobs):
        (image / f"jobs/{number:03}-{job.timeout}").write_text(job.script)


def emulate(kernel: Path, initrd: Path, shared: Path, disk: Path, seconds: int, last: Job) -> str:
    """Boots the guest, and returns what its console and the emulator said."""
    console, platform = initrd.with_name("console"), platform_of(last.kernel)
    # One emulator thread: with one a CPU, the guest can panic while ftrace patches its code.
    command = f"{platform.emulator} -accel tcg,thread=single -smp {min(last.cpus, 2)}".split()
    command += ["-cpu", last.cpu or platform.cpu, "-nodefaults", "-display", "none"]
    command += [] if last.reboots else ["-no-reboot"]
    command += ["-m", str(min(last.memory, Job.memory))]
    command += ["-serial", f"file:{console}", "-kernel", f"{kernel}/vmlinuz"]
    command += ["-initrd", str(initrd)]
    command += ["-append", f"{platform.parameters} {PARAMETERS} {last.parameters}"]
    if last.crash:
        command[-1] += " panic=0"
        command += ["-device", "vmcoreinfo", "-monitor", "stdio"]
    command += ["-virtfs", f"local,path={shared},mount_tag=out,security_model=none"]
    if disk.exists():
        command += ["-drive", f"file={disk},format=raw,if=virtio"]
    said, deadline = initrd.with_name("said"), time.monotonic() + seconds
    with open(said, "w") as log:
        qemu = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=log, stderr=log)
    try:
        while qemu.poll() is None and time.monotonic() < deadline:
            if (shared / "cut-power").exists():
                break
            if last.crash and console.exists() and b"end Kernel panic" in console.read_bytes():
                qemu.communicate(f"dump-guest-memory {shared}/vmcore\nquit\n".encode(), 60)
            time.sleep(0.05)
    finally:
        qemu.kill()
        qemu.wait()
    return said.read_text() + (console.read_text(errors="replace") if console.exists() else "")


def read_disk(disk: Path, folder: Path) -> Outcome:
    """Replays the journal as the next mount would, and copies the files out for anyone to use."""
    folder.mkdir(parents=True, exist_ok=True)
    log = output_of("e2fsck", "-p", "-E", "journal_only", disk)
    output_of("debugfs", "-R", f"rdump / {folder}", disk)
    output_of("chmod", "-R", "a+rwX", folder)
    return Outcome(folder, log, 0, 0)


def collect(shared: Path, number: int, folder: Path, console: str) -> Outcome:
    name = f"{number:03}"
    folder.mkdir(parents=True, exist_ok=True)
    log, ending = shared / f"{name}.output", shared / f"{name}.status"
    output = log.read_text(errors="replace") if log.exists() else ""
    if not ending.exists():
        return Outcome(folder, f"{output}\nThe guest ended early:\n{console[-3000:]}", None, 0)
    subprocess.run(
        ["tar", "--no-same-owner", "-xf", shared / f"{name}.tar"], cwd=folder, check=True
    )
    status, start, end = ending.read_text().split()
    return Outcome(folder, output, int(status), float(end) - float(start))


def boot(jobs: Sequence[Job], folders: Sequence[Path]) -> list[Outcome]:
    """Runs jobs for one kernel in one boot. Guests queue, so that one runs at a time."""
    ((version, *_),) = {job.machine for job in jobs}
    assert not any(job.ends_guest for job in jobs[:-1]), "only the last job can end the guest"
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / "lock", "w") as lock, tempfile.TemporaryDirectory() as temporary:
        fcntl.flock(lock, fcntl.LOCK_EX)
        kernel = fetch_kernel(version)
        image, initrd, shared = (Path(temporary) / name for name in ("image", "initrd", "shared"))
        shared.mkdir()
        make_image(image, kernel, jobs)
        pack = "find . | cpio -o -H newc -R 0:0 --quiet >../initrd"
        subprocess.run(pack, shell=True, cwd=image, check=True)
        disk, seconds = Path(temporary) / "disk", BOOT_SECONDS + sum(job.timeout for job in jobs)
        if jobs[-1].power_cut:
            output_of("mkfs.ext4", "-q", "-E", "lazy_itable_init=0", disk, "64M")
        console = emulate(kernel, initrd, shared, disk, seconds, jobs[-1])
        outcomes = [collect(shared, index, folder, console) for index, folder in enumerate(folders)]
        if (shared / "cut-power").exists():
            outcomes[-1] = read_disk(disk, folders[-1])
        if (shared / "vmcore").exists():
            (shared / "vmcore").chmod(0o644)
            shutil.move(shared / "vmcore", folders[-1])
            shutil.move(initrd.with_name("console"), folders[-1])
        return outcomes


def run(job: Job, folder: Path) -> Outcome:
    return boot([job], [folder])[0]


def main() -> int:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("-k", dest="kernel", choices=KERNEL_PACKAGES, default="6.12")
    parser.add_argument("-t", dest="timeout", type=int, default=120)
    parser.add_argument("-m", dest="modules", action="append", default=[])
    parser.add_argument("-p", dest="programs", action="append", default=[])
    parser.add_argument("folder", type=Path)
    parser.add_argument("script")
    args = parser.parse_args()
    job = Job(args.script, args.kernel, tuple(args.modules), tuple(args.programs), args.timeout)
    outcome = run(job, args.folder)
    sys.stdout.write(outcome.output)
    return 124 if outcome.status is None else outcome.status


if __name__ == "__main__":
    sys.exit(main())
