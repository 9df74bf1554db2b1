import subprocess

from harness import ScriptTest

APP = 'def pick(a):\n\n    if a or not a:  # TODO\n        return 1\n\n\nif __name__ == "__main__":\n    pick(1)\n'


class Surveys(ScriptTest):
    def test_a_folder_is_mapped_without_what_is_not_its_own(self) -> None:
        self.file("src/app.py", APP.replace("\n", "\r\n").encode("utf-8-sig"))
        self.file("src/old.py", "print 'x'\n")
        self.file("tests/a.test.ts", "test()\n")
        for name in ("node_modules/x/index.js", "web/lib.min.js", "package.json"):
            self.file(name, "{}\n")
        (self.folder / "loop").symlink_to(self.folder)
        said = self.run_script("survey", self.folder)
        self.assertIn("5 files, of which 3 are source with 7 lines.\nTests, going by their paths: 1 files", said)
        for line in ["Python: 6", "package.json", "src/app.py", "src/app.py:1 pick: 2", "src/app.py: 1"]:
            self.assertIn(f"- {line}\n", said)
        self.assertIn("src/old.py: this Python cannot parse it", said)

    def test_a_repository_gives_its_history_and_runs_no_hook(self) -> None:
        git = ["git", "-C", str(self.folder), "-c", "user.name=t", "-c", "user.email=t@t", "-c", "commit.gpgsign=false"]
        self.file(".gitignore", "ignored.py")
        self.file("ignored.py", APP)
        subprocess.run([*git, "init", "--quiet"], check=True)
        for text in ("a = 1", "a = 2"):
            self.file("süd.py", text)
            subprocess.run([*git, "add", "."], check=True)
            subprocess.run([*git, "commit", "--quiet", "--message", text], check=True)
        subprocess.run([*git, "config", "core.fsmonitor", "touch ran"], check=True)
        said = self.run_script("survey", self.folder)
        self.assertIn("500 commits\n- süd.py: 2\n", said)
        self.assertNotIn("ignored.py", said)
        self.assertFalse((self.folder / "ran").exists())

    def test_an_archive_is_refused_with_the_remedy(self) -> None:
        self.assertIn("Unpack", self.refusal("survey", self.file("a.zip", "")))
