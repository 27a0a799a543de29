"""site_folder.py PREFIX: prints where this interpreter would look for packages under PREFIX."""

import site
import sys
import sysconfig
from pathlib import Path


def site_folder(prefix: Path) -> Path:
    for folder in map(Path, [*site.getsitepackages(), site.getusersitepackages()]):
        if folder.parents[2] == prefix:
            return folder
    return Path(sysconfig.get_path("platlib", "posix_prefix", {"platbase": str(prefix)}))


if __name__ == "__main__":
    print(site_folder(Path(sys.argv[1])))
