"""What a skill's folder must be like. This is stricter than Brocket's loader, so the skill works elsewhere too."""

from __future__ import annotations

import ast
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

MAX_FILES = 2_000
MAX_BYTES = 64 * 2**20
MAX_DESCRIPTION = 1_024
MAX_BODY = 20_000
LISTS = ("allowed-tools", "tools", "dependencies")
KEYS = {"name", "description", "license", "metadata", "compatibility", "version", "author", "priority", *LISTS}
LEFT_OUT = {"__pycache__", "node_modules", "__MACOSX", "Thumbs.db"}
FRONT_MATTER = re.compile(r"---[ \t]*\n(.*?)\n---[ \t]*(?:\n|$)", re.DOTALL)


def contents(folder: Path) -> list[Path]:
    """Hidden files are left out, since that is where keys and histories are kept."""
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".") and name not in LEFT_OUT]
        paths = (Path(parent, name) for name in [*folders, *names] if not name.startswith(".") and name not in LEFT_OUT)
        found += [path for path in paths if path.is_symlink() or (path.is_file() and path.suffix != ".skill")]
    return sorted(found)


def faults(folder: Path) -> Iterator[str]:
    yield from _file_faults(folder)
    try:
        text = (folder / "SKILL.md").read_text("utf-8-sig")
    except (OSError, UnicodeError) as error:
        yield f"The folder needs a SKILL.md in UTF-8: {error}"
        return
    front = FRONT_MATTER.match(text)
    if not front:
        yield "SKILL.md must start with front matter between two lines of `---`."
        return
    try:
        fields = yaml.safe_load(front[1])
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        yield f"The front matter is not YAML. Put quotes round a value that has `: ` in it. {error}"
        return
    yield from _field_faults(fields if isinstance(fields, dict) else {}, folder.name)
    body = text[front.end() :]
    if not 0 < len(body.strip()) <= MAX_BODY:
        yield f"The body must have 1 to {MAX_BODY:,} characters. Move long reference text to references/."
    own = rf"/mnt/skills/custom/{re.escape(folder.name)}/([\w./-]*\w)(?![\w./-]*[*<{{])"
    named = re.findall(own, body) + re.findall(r"(?:`|\]\()((?:scripts|references|assets)/[\w./-]*\w)[`)]", body)
    for name in dict.fromkeys(named):
        if not (folder / name).exists():
            yield f"SKILL.md mentions {name}, which is not in the folder."


def _field_faults(fields: dict[Any, Any], folder_name: str) -> Iterator[str]:
    name, description = fields.get("name"), fields.get("description")
    if not isinstance(name, str) or len(name) > 64 or not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", name):
        yield "`name` must have up to 64 lower-case letters and digits, with single hyphens between them."
    elif name in ("custom", "install"):
        yield f"The name `{name}` is reserved."
    elif name != folder_name:
        yield f"The folder is called {folder_name}, and must have the skill's name, {name}."
    if not isinstance(description, str) or not 0 < len(description.strip()) <= MAX_DESCRIPTION:
        yield f"`description` must be text of 1 to {MAX_DESCRIPTION:,} characters."
    if type(fields.get("priority", 0)) is not int:
        yield "`priority` must be a whole number."
    for key in LISTS:
        value = fields.get(key, [])
        if not all(isinstance(item, str) for item in (value if isinstance(value, list) else [value])):
            yield f"`{key}` must be a list of names."
    for key in fields:
        if key not in KEYS:
            yield f"`{key}` is not a known field. Put fields of your own under `metadata`."


def _file_faults(folder: Path) -> Iterator[str]:
    paths = contents(folder)
    if len(paths) > MAX_FILES or sum(path.lstat().st_size for path in paths) > MAX_BYTES:
        yield f"A skill can have {MAX_FILES:,} files, of {MAX_BYTES >> 20} MiB in all."
        return
    for path in paths:
        name = path.relative_to(folder)
        if path.is_symlink():
            yield f"{name} is a link. Put a copy in its place."
        elif path.suffix == ".py":
            try:
                ast.parse(path.read_bytes(), str(name))
            except (SyntaxError, ValueError) as error:
                yield f"{name} is not valid Python: {error}"
