"""Lets pip install the package with Meson and Ninja alone, so that nothing is downloaded.

The functions without an underscore are the hooks of PEP 517.
"""

import base64
import hashlib
import io
import re
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
import zipfile
from pathlib import Path
from typing import Any, Optional

ROOT = Path(__file__).resolve().parent.parent
VERSION = re.findall(r"\bversion: '([^']+)'", (ROOT / "meson.build").read_text())[0]
STEM = f"tracecmd-{VERSION}"
METADATA = f"""\
Metadata-Version: 2.1
Name: tracecmd
Version: {VERSION}
Summary: Reads the trace.dat files of trace-cmd as events, columns and pandas frames
License: LGPL-2.1-or-later
Classifier: Operating System :: POSIX :: Linux
Classifier: Typing :: Typed
Requires-Python: >=3.9
Provides-Extra: pandas
Requires-Dist: pandas; extra == "pandas"
"""
SOURCES = "COPYING lib meson.build meson_options.txt pyproject.toml python viewer"

Settings = Optional[dict[str, Any]]


def _install(work: Path) -> Path:
    """Builds the package for the running interpreter, and returns the folder that holds it."""
    if not shutil.which("meson") or not shutil.which("ninja"):
        sys.exit("Building tracecmd needs meson, ninja, and the C libraries that README.md names.")
    build, site, machine = work / "build", work / "site", work / "native.ini"
    machine.write_text(f"[binaries]\npython = '{sys.executable}'\n")
    options = f"python=enabled pythondir={site} tests=disabled doc=disabled debug=false".split()
    setup = ["meson", "setup", f"--native-file={machine}", *(f"-D{o}" for o in options)]
    subprocess.run([*setup, build, ROOT], check=True)
    subprocess.run(["ninja", "-C", build, "python/tracecmd/_native.abi3.so"], check=True)
    install = ["meson", "install", "--no-rebuild", "--tags=python-runtime", "--destdir=", "-C"]
    subprocess.run([*install, build], check=True)
    return site


def _record(files: dict[str, bytes], name: str) -> bytes:
    lines = [f"{name},,\n"]
    for path, data in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
        lines.append(f"{path},sha256={digest},{len(data)}\n")
    return "".join(lines).encode()


def prepare_metadata_for_build_wheel(
    metadata_directory: str, config_settings: Settings = None
) -> str:
    folder = Path(metadata_directory) / f"{STEM}.dist-info"
    folder.mkdir()
    (folder / "METADATA").write_text(METADATA)
    return folder.name


def build_wheel(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: Optional[str] = None
) -> str:
    with tempfile.TemporaryDirectory() as work:
        site = _install(Path(work))
        paths = sorted(path for path in site.rglob("*") if path.is_file())
        files = {str(path.relative_to(site)): path.read_bytes() for path in paths}
    tag = "cp39-abi3-" + re.sub(r"[-.]", "_", sysconfig.get_platform())
    info = f"{STEM}.dist-info"
    files[f"{info}/METADATA"] = METADATA.encode()
    files[f"{info}/COPYING"] = (ROOT / "COPYING").read_bytes()
    files[f"{info}/WHEEL"] = (
        f"Wheel-Version: 1.0\nGenerator: tracecmd\nRoot-Is-Purelib: false\nTag: {tag}\n"
    ).encode()
    files[f"{info}/RECORD"] = _record(files, f"{info}/RECORD")
    name = f"{STEM}-{tag}.whl"
    with zipfile.ZipFile(Path(wheel_directory) / name, "w") as wheel:
        for path, data in files.items():
            entry = zipfile.ZipInfo(path)
            entry.external_attr = 0o100644 << 16
            wheel.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return name


def build_sdist(sdist_directory: str, config_settings: Settings = None) -> str:
    def without_caches(entry: tarfile.TarInfo) -> Optional[tarfile.TarInfo]:
        return None if entry.name.endswith("__pycache__") else entry

    name = f"{STEM}.tar.gz"
    with tarfile.open(Path(sdist_directory) / name, "w:gz") as archive:
        for source in SOURCES.split():
            archive.add(ROOT / source, f"{STEM}/{source}", filter=without_caches)
        entry = tarfile.TarInfo(f"{STEM}/PKG-INFO")
        entry.size = len(METADATA.encode())
        archive.addfile(entry, io.BytesIO(METADATA.encode()))
    return name
