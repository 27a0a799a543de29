"""Debian's arm64 libraries and programs, for the cross build and for the guest.

As a program, it fetches them and prints the path of a cross file for Meson.
"""

import functools
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from debian_packages import CACHE, output_of, own_apt, unpack

KERNEL = "6.12-arm64"
SYSROOT = CACHE / "arm64-sysroot"
TRIPLET = "aarch64-linux-gnu"
# What the build links, then what the guest runs.
PACKAGES = """
    libtraceevent-dev libtracefs-dev zlib1g-dev libzstd-dev liblzma-dev libaudit-dev libbpf-dev
    libsqlite3-dev libdw-dev libelf-dev libiberty-dev libssl-dev libcriterion-dev systemtap-sdt-dev
    busybox-static trace-cmd libtraceevent1-plugin libstdc++6 util-linux bsdutils
""".split()
CROSS_FILE = f"""
[binaries]
c = {[*["ccache"] * bool(shutil.which("ccache")), f"{TRIPLET}-gcc", f"--sysroot={SYSROOT}"]}
cpp = ['{TRIPLET}-g++', '--sysroot={SYSROOT}']
ar = '{TRIPLET}-ar'
strip = '{TRIPLET}-strip'
pkgconfig = 'pkg-config'

[properties]
sys_root = '{SYSROOT}'
pkg_config_libdir = ['{SYSROOT}/usr/lib/{TRIPLET}/pkgconfig', '{SYSROOT}/usr/share/pkgconfig']

[host_machine]
system = 'linux'
cpu_family = 'aarch64'
cpu = 'aarch64'
endian = 'little'
"""


@functools.cache
def linked_by(path: Path) -> frozenset[Path]:
    """As ldd would find them, which cannot load a file of another architecture."""
    told = subprocess.run(["readelf", "-dlW", path], capture_output=True, text=True).stdout
    found = {SYSROOT / name for name in re.findall(r"program interpreter: /(\S+)\]", told)}
    for name in re.findall(r"Shared library: \[(\S+)\]", told):
        library = in_sysroot(name, f"lib/{TRIPLET}", f"usr/lib/{TRIPLET}")
        found |= {library, *linked_by(library)}
    return frozenset(found)


def in_sysroot(name: str, *folders: str) -> Path:
    for folder in folders:
        if (SYSROOT / folder / name).exists():
            return SYSROOT / folder / name
    raise FileNotFoundError(f"there is no arm64 {name}: add its package to {__file__}")


class Sysroot:
    """Where the files of an arm64 guest come from. See guest.ThisMachine."""

    emulator = "qemu-system-aarch64 -machine virt"
    # Pointer authentication, which this CPU lacks, and isolated page tables are slow to emulate.
    cpu = "cortex-a72"
    parameters = "console=ttyAMA0 kpti=0 cma=0"
    compiler = f"{TRIPLET}-{{}} --sysroot={SYSROOT}"

    def __init__(self, native_build: Path) -> None:
        self.native_build = native_build
        self.build = native_build.with_name(f"{native_build.name}-arm64")
        self.root = SYSROOT

    def program(self, name: str) -> tuple[Path, Path]:
        """A file of the cross build goes to the path of the native one, which scripts name."""
        if Path(name).is_relative_to(self.native_build):
            return self.build / Path(name).relative_to(self.native_build), Path(name)
        path = in_sysroot(name.lstrip("/"), "", "usr/bin", "usr/sbin", "bin", "sbin")
        return path, "/" / path.relative_to(SYSROOT)

    def libraries(self, files: Sequence[Path]) -> dict[Path, Path]:
        found = {library for path in files for library in linked_by(path)}
        return {"/" / library.relative_to(SYSROOT): library for library in found}


def fetch_sysroot() -> None:
    listed, wanted = SYSROOT / "packages", "\n".join(PACKAGES)
    if listed.exists() and listed.read_text() == wanted:
        return
    print("Fetching Debian's arm64 packages", file=sys.stderr)
    shutil.rmtree(SYSROOT, ignore_errors=True)
    options = own_apt(SYSROOT / "apt", architecture="arm64")
    download = ["install", "--download-only", "--no-install-recommends"]
    output_of("apt-get", "-qq", *options, *download, *PACKAGES)
    unpack(SYSROOT / "apt/archives", SYSROOT)
    shutil.rmtree(SYSROOT / "apt")
    for link in [path for path in SYSROOT.rglob("*") if path.is_symlink()]:
        if (target := link.readlink()).is_absolute():
            link.unlink()
            link.symlink_to(SYSROOT / target.relative_to("/"))
    listed.write_text(wanted)


def cross_file() -> Path:
    fetch_sysroot()
    path = SYSROOT / "cross.ini"
    # Meson sets the build up again when this file is written.
    if not path.exists() or path.read_text() != CROSS_FILE:
        path.write_text(CROSS_FILE)
    return path


if __name__ == "__main__":
    print(cross_file())
