"""What the last release offered to programs and scripts may gain things, and lose none."""

import shutil
import struct
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import library
import pytest
import released


@pytest.mark.parametrize("describe", released.DESCRIPTIONS)
def test_the_release_is_kept(describe):
    pinned = (released.PINNED / f"{describe.__name__}.txt").read_text().splitlines()
    assert pinned and released.broken(pinned, describe()) == []


def test_only_additions_pass():
    pinned = ["a: x y", "b = x y"]
    assert released.broken(pinned, ["a: y z x", "b = x y z", "c:"]) == []
    assert released.broken(pinned, ["a: x", "b = x z y"]) == released.broken(pinned, []) == pinned


def structs(tree):
    return {node.get("name"): node for node in tree.iter("class-decl") if len(node)}


def member_names(node):
    return [member.get("name") for member in node.iter("var-decl")]


def changed_types(headers):
    """What abidiff finds, and the members that were renamed, which it takes for harmless."""
    if struct.calcsize("P") != 8:
        pytest.skip("the layouts are pinned for 64-bit machines")
    pinned = released.PINNED / "types.abi"
    tree = ElementTree.fromstring(released.types(headers))
    now, report = structs(tree), ""
    for name, was in structs(ElementTree.parse(pinned)).items():
        names, node = member_names(was), now.get(name, ElementTree.Element("class-decl"))
        if member_names(node)[: len(names)] != names:
            report += f"struct {name} no longer starts with {names}\n"
        elif names[0] == "size":
            # It may grow at its end. abidiff's own rule for that would hide other changes too.
            del node[len(names) :]
            node.set("size-in-bits", was.get("size-in-bits"))
    Path("now.abi").write_text(ElementTree.tostring(tree, encoding="unicode"))
    argv = ["abidiff", "--no-default-suppression", "--no-added-syms", pinned, "now.abi"]
    result = subprocess.run(argv, capture_output=True, text=True)
    return report + (f"{result}" if result.returncode else "")


def test_the_released_types_are_kept():
    assert changed_types(library.HEADERS) == ""


COUNTS = "struct tracecmd_counts {\n\tsize_t size;"


@pytest.mark.parametrize(
    "old, new, culprit",
    [
        ("\tuint32_t buffer; /* 0 for", "\tuint64_t buffer; /* 0 for", "tracecmd_row"),
        (COUNTS, COUNTS + " int first;", "tracecmd_counts"),
        (COUNTS, COUNTS.replace("size_t", "char"), "tracecmd_counts"),
        ("\tuint32_t buffer; /* 0 for", "\tuint32_t buffer, more; /* 0 for", "tracecmd_row"),
        ("TRACECMD_ELIMIT = 8", "TRACECMD_ELIMIT = 80", "TRACECMD_ELIMIT"),
        ("int tracecmd_error_errno(", "long tracecmd_error_errno(", "tracecmd_error_errno"),
        ("TRACECMD_EFAILED = 9,", "TRACECMD_EFAILED = 9, TRACECMD_ENEW = 99,", None),
        ("};\n\nenum tracecmd_info_flags", "long last; };\n\nenum tracecmd_info_flags", None),
    ],
)
def test_a_changed_header_is_caught(old, new, culprit):
    headers = Path(shutil.copytree(library.HEADERS, "include")).resolve()
    (header,) = [path for path in headers.glob("*.h") if old in path.read_text()]
    header.write_text(header.read_text().replace(old, new, 1))
    report = changed_types(headers)
    assert culprit in report if culprit else report == ""
