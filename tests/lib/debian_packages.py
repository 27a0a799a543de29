"""Debian's packages for another release or architecture. They are unpacked, never installed."""

import os
import subprocess
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "trace-guest"
PATH = os.environ["PATH"] + ":/usr/sbin:/sbin"


def output_of(*argv: str | Path, cwd: Path | None = None) -> str:
    env = {**os.environ, "PATH": PATH}
    return subprocess.check_output(argv, cwd=cwd, env=env, text=True)


def own_apt(folder: Path, suite: str = "", architecture: str = "") -> list[str]:
    """Fetches package lists into `folder`, and returns the options that make apt use them."""
    for name in "lists/partial", "archives/partial", "none":
        (folder / name).mkdir(parents=True, exist_ok=True)
    settings: dict[str, str | Path] = {
        "APT::Sandbox::User": "root",
        "Dir::State::Lists": folder / "lists",
        "Dir::State::status": "/dev/null",
        "Dir::Cache": folder,
        "Debug::NoLocking": "true",
    }
    if architecture:
        settings |= {"APT::Architecture": architecture, "APT::Architectures": architecture}
    if suite:
        mirrors = output_of("apt-get", "indextargets", "--format", "$(REPO_URI)").split()
        mirror = next(mirror for mirror in mirrors if "security" not in mirror)
        keys = "/usr/share/keyrings/debian-archive-keyring.gpg"
        (folder / "sources.list").write_text(f"deb [signed-by={keys}] {mirror} {suite} main\n")
        settings["Dir::Etc::SourceList"] = folder / "sources.list"
        settings["Dir::Etc::SourceParts"] = folder / "none"
    options = [f"-o{name}={value}" for name, value in settings.items()]
    output_of("apt-get", "-qq", *options, "update")
    return options


def unpack(packages: Path, root: Path) -> None:
    """Unpacks and removes the packages in a folder."""
    for package in packages.glob("*.deb"):
        output_of("dpkg-deb", "-x", package, root)
        package.unlink()
