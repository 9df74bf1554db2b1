"""Maps a codebase without running any of it."""

from __future__ import annotations

import argparse
import ast
import os
import re
import subprocess
import sys
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from languages import ENTRY_POINT, GENERATED, LANGUAGES, MANIFEST, NOT_OURS, TEST

MAX_FILES = 50_000
MAX_BYTES = 2**20
BRANCHES = (ast.If, ast.IfExp, ast.For, ast.AsyncFor, ast.While, ast.ExceptHandler, ast.BoolOp, ast.comprehension)


class Survey:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.lines: Counter[str] = Counter()
        self.languages: Counter[str] = Counter()
        self.branches: Counter[str] = Counter()
        self.markers: Counter[str] = Counter()
        self.entry_points: list[str] = []
        self.unread: list[str] = []

    def read(self, name: str) -> None:
        path = self.root / name
        language = LANGUAGES.get(path.suffix.lower())
        if not language or GENERATED.search(name):
            return
        try:
            if path.stat().st_size > MAX_BYTES:
                self.unread.append(f"{name}: over 1 MiB")
                return
            data = path.read_bytes()
        except OSError as error:
            self.unread.append(f"{name}: {error.strerror}")
            return
        text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", "replace")
        self.lines[name] = sum(bool(line.strip()) for line in text.splitlines())
        self.languages[language] += self.lines[name]
        self.markers[name] = len(re.findall(r"\b(?:TODO|FIXME|HACK|XXX)\b", text))
        if ENTRY_POINT.search(text) and not TEST.search(name):
            self.entry_points.append(name)
        if language == "Python":
            self._functions(name, text)

    def _functions(self, name: str, text: str) -> None:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                tree = ast.parse(text)
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            self.unread.append(f"{name}: this Python cannot parse it: {error}")
            return
        for node in ast.walk(tree):
            if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
                count = sum(isinstance(inner, BRANCHES) for inner in ast.walk(node))
                self.branches[f"{name}:{node.lineno} {node.name}"] = count


def git(root: Path, *arguments: str) -> list[str]:
    """Nothing, if there is no git or no repository. An uploaded repository's settings could name programs to run."""
    safely = ["-c", "core.fsmonitor=false", "-c", "log.showSignature=false", "-c", "protocol.allow=never"]
    try:
        done = subprocess.run(["git", *safely, *arguments], cwd=root, capture_output=True, timeout=30, check=True)
    except (OSError, subprocess.SubprocessError):
        return []
    return [os.fsdecode(name).strip("\n") for name in done.stdout.split(b"\0") if name.strip()]


def walk(root: Path) -> Iterator[str]:
    for folder, folders, names in os.walk(root):
        folders[:] = sorted(set(folders) - NOT_OURS)
        yield from (os.path.relpath(os.path.join(folder, name), root) for name in sorted(names))


def files(root: Path) -> list[str]:
    names = git(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard") or walk(root)
    ours = (name for name in names if NOT_OURS.isdisjoint(Path(name).parts[:-1]))
    return [name for name in ours if (root / name).is_file() and not (root / name).is_symlink()]


def section(title: str, items: Iterable[str], most: int = 15) -> None:
    if lines := list(items):
        rest = [f"and {len(lines) - most:,} more"] if len(lines) > most else []
        print(
            f"\n## {title}", *(f"- {ascii(it) if not it.isprintable() else it}" for it in lines[:most] + rest), sep="\n"
        )


def ranked(counts: Counter[str], most: int = 10) -> list[str]:
    return [f"{name}: {count:,}" for name, count in counts.most_common(most) if count]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    root = parser.parse_args().folder
    if not root.is_dir():
        sys.exit(f"Error: {root} is not a folder. Unpack an archive first, with `python3 -m zipfile -e FILE code`.")
    names, survey = files(root), Survey(root)
    if len(names) > MAX_FILES:
        sys.exit(f"Error: {root} has over {MAX_FILES:,} files. Survey one of its folders at a time.")
    for name in names:
        survey.read(name)
    folders: Counter[str] = Counter()
    for name, count in survey.lines.items():
        folders["/".join(Path(name).parts[:-1][:2]) or "."] += count
    tests = [count for name, count in survey.lines.items() if TEST.search(name)]
    changed = git(root, "log", "-z", "-500", "--format=", "--name-only", "--relative", "--no-renames", "--", ".")
    print(f"{len(names):,} files, of which {len(survey.lines):,} are source with {sum(survey.lines.values()):,} lines.")
    print(f"Tests, going by their paths: {len(tests):,} files with {sum(tests):,} lines. Blank lines are not counted.")
    section("Lines by language", ranked(survey.languages))
    section("Lines by folder", ranked(folders, 15))
    section("Manifests and guides", sorted(filter(MANIFEST.search, names), key=lambda name: name.count("/")), 25)
    section("Likely entry points", survey.entry_points)
    section("Largest files, in lines", ranked(survey.lines))
    section("Most changed in the last 500 commits", ranked(Counter(it for it in changed if it in survey.lines)))
    section("Python functions with the most branches", ranked(survey.branches))
    section("TODO and FIXME marks", ranked(survey.markers, 5))
    section("Not fully read", survey.unread)


if __name__ == "__main__":
    main()
