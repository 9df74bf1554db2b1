"""Makes the skills' scripts importable, and runs them as the command line would."""

from __future__ import annotations

import importlib
import io
import sys
import tempfile
import unittest
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from unittest.mock import patch

PUBLIC = Path(__file__).resolve().parent.parent / "public"
SAMPLES = Path(__file__).resolve().parent / "samples"

sys.path[:0] = map(str, PUBLIC.glob("*/scripts"))


class ScriptTest(unittest.TestCase):
    """Scripts run in this process, because importing their libraries takes longer than any test."""

    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def file(self, name: str, content: str | bytes) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def run_script(self, name: str, *arguments: object) -> str:
        printed = io.StringIO()
        with patch("sys.argv", [name, *map(str, arguments)]), redirect_stdout(printed), redirect_stderr(printed):
            importlib.import_module(name).main()
        return printed.getvalue()

    def refusal(self, name: str, *arguments: object) -> str:
        with self.assertRaises(SystemExit) as raised:
            self.run_script(name, *arguments)
        return str(raised.exception.code)
