"""The shape of the source tree, as the README's table of modules gives it."""

import re
from collections import defaultdict

from harness import ROOT

LIBRARY = ROOT / "lib/trace-cmd"
# What drives the kernel and the network must not depend on what explains a trace.
RECORDING_SIDE = {"kernel", "capture", "net"}
READING_SIDE = {"render", "spans", "analyze", "sql", "export", "import", "view"}
# The only files that may include a library's headers.
GATES = {"tracefs": ("kernel/", "include/"), "sqlite3": ("sql/",)}


def sources(folder):
    return {path: path.read_text() for path in sorted(folder.rglob("*.[ch]"))}


def modules():
    table = (ROOT / "README.md").read_text().partition("| Modules | Job |\n")[2].split("\n\n")[0]
    return [
        name for row in table.splitlines() for name in re.findall(r"`(\w+)`", row.split("|")[1])
    ]


def test_the_readme_lists_every_module():
    folders = {path.parent.name for path in LIBRARY.glob("*/meson.build")}
    assert sorted(modules()) == sorted(folders)


def test_a_module_uses_only_those_before_it():
    order, wrong = modules(), []
    for path, text in sources(LIBRARY).items():
        user = path.relative_to(LIBRARY).parts[0]
        for used in re.findall(r'^#include "(\w+)/', text, re.M):
            crosses = user in RECORDING_SIDE and used in READING_SIDE
            if crosses or order.index(used) > order.index(user):
                wrong.append(f"{path.relative_to(LIBRARY)} uses {used}")
    assert len(order) > 10 and wrong == []


def test_a_library_is_used_through_its_gate():
    for header, gates in GATES.items():
        texts = {**sources(LIBRARY), **sources(ROOT / "trace-cmd")}
        users = [path for path, text in texts.items() if re.search(rf"<(\S+/)?{header}\.h>", text)]
        allowed = tuple(str(LIBRARY / gate) for gate in gates)
        assert users and [path for path in users if not str(path).startswith(allowed)] == []


def test_the_program_has_only_commands_and_what_they_share():
    program = ROOT / "trace-cmd"
    assert {path.name for path in program.iterdir()} == {"cli", "commands", "main.c", "meson.build"}
    for path, text in sources(program).items():
        assert (path.parent.name == "commands") == bool(re.search(r"^CLI_COMMAND\(", text, re.M))


def test_plugins_and_python_use_only_the_public_api():
    texts = {**sources(ROOT / "lib/plugins"), **sources(ROOT / "python")}
    assert (
        texts and [path for path, text in texts.items() if re.search(r'#include "\w+/', text)] == []
    )


def test_no_struct_tag_is_defined_twice():
    """But for the tags that never leave their .c files."""
    places = defaultdict(list)
    for folder in "lib", "trace-cmd", "python":
        for path, text in sources(ROOT / folder).items():
            for tag in re.findall(r"^\s*(?:struct|union|enum) (\w+) \{", text, re.M):
                places[tag].append(path)
    shared = {
        tag: [path.name for path in paths]
        for tag, paths in places.items()
        if tag.startswith(("tc_", "cli_", "tracecmd_")) or any(p.suffix == ".h" for p in paths)
    }
    assert len(shared) > 100
    assert {tag: names for tag, names in shared.items() if len(names) > 1} == {}
