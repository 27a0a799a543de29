"""embed.py OUTPUT.c DEPFILE: turns this folder into the C that export/viewer-files.h declares."""

import base64
import hashlib
import json
import sys
from pathlib import Path

MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
FLAME_SCRIPT = "flame-svg.js"
STYLE_TAG = '<link rel="stylesheet" href="style.css">'
SCRIPT_TAG = '<script type="module" src="main.js"></script>'


def digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def standalone(texts: dict[str, str]) -> tuple[str, str]:
    """The page as one file, before and after its data. An import map holds the modules."""
    imports = {}
    for name, text in texts.items():
        if name.endswith(".js"):
            # A data URL is no base for a relative name.
            code = text.replace(" from './", " from 'viewer/").encode()
            imports[f"viewer/{name}"] = "data:text/javascript;base64,"
            imports[f"viewer/{name}"] += base64.b64encode(code).decode()
    modules, start, style = (
        json.dumps({"imports": imports}),
        "import 'viewer/main.js';",
        texts["style.css"],
    )
    policy = (
        f"default-src 'none'; img-src data:; style-src {digest(style)}; "
        f"script-src data: {digest(modules)} {digest(start)}"
    )
    head, tail = texts["index.html"].split(SCRIPT_TAG)
    before, after = head.split(STYLE_TAG)
    return (
        f'{before}<meta http-equiv="Content-Security-Policy" content="{policy}">\n'
        f'<style>{style}</style>{after}<script type="application/json" id="snapshot">',
        f'</script>\n<script type="importmap">{modules}</script>\n'
        f'<script type="module">{start}</script>{tail}',
    )


def literal(text: str) -> str:
    def escape(byte: int) -> str:
        return chr(byte) if 32 <= byte < 127 and byte not in b'"\\?' else f"\\{byte:03o}"

    return "\n".join(f'"{"".join(map(escape, line))}"' for line in text.encode().splitlines(True))


def main(output: str, depfile: str) -> None:
    folder = Path(__file__).parent
    paths = sorted(path for path in folder.iterdir() if path.suffix in MEDIA_TYPES)
    texts = {path.name: path.read_text("utf-8") for path in paths}
    sources = " ".join(str(path).replace(" ", "\\ ") for path in (folder, *paths))
    Path(depfile).write_text(f"{output}: {sources}\n")
    flame = texts.pop(FLAME_SCRIPT)
    head, tail = standalone(texts)
    lines = ['#include "export/viewer-files.h"']
    for name, text in ("flame_script", flame), ("page_head", head), ("page_tail", tail):
        lines.append(f"const char tc_viewer_{name}[] = {literal(text)};")
    lines.append("const struct tc_viewer_file tc_viewer_files[] = {")
    for name, text in texts.items():
        media_type = f"{MEDIA_TYPES[Path(name).suffix]}; charset=utf-8"
        lines.append(f'{{ "{name}", "{media_type}", {literal(text)}, {len(text.encode())} }},')
    Path(output).write_text("\n".join([*lines, "{ 0 } };\n"]))


if __name__ == "__main__":
    main(*sys.argv[1:])
