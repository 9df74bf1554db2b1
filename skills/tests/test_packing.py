import re
import zipfile

from harness import PUBLIC, ScriptTest
from PIL import Image

GOOD = "---\nname: mine\ndescription: Does it.\n---\nRun `scripts/go.py`.\n"


class Packing(ScriptTest):
    def test_a_skill_is_packed_without_its_hidden_files(self) -> None:
        self.file("mine/SKILL.md", GOOD.replace("\n", "\r\n").encode("utf-8-sig"))
        for name in ("scripts/go.py", ".env", ".git/config", "scripts/__pycache__/go.pyc"):
            self.file(f"mine/{name}", "")
        self.run_script("pack_skill", self.folder / "mine", self.folder / "out")
        with zipfile.ZipFile(self.folder / "out/mine.skill") as archive:
            self.assertEqual(archive.namelist(), ["mine/SKILL.md", "mine/scripts/go.py"])

    def test_each_fault_is_named(self) -> None:
        script = self.file("mine/scripts/go.py", "")
        for old, new, cause in [
            ("---\nname", "name", "must start with front matter"),
            ("name: mine", "name: My Skill", "lower-case"),
            ("name: mine", "name: other", "must have the skill's name"),
            ("Does it.", "Does: it", "Put quotes"),
            ("Does it.", "x" * 1025, "1 to 1,024"),
            ("it.", "it.\npriority: high", "whole number"),
            ("it.", "it.\ntools: {a: 1}", "list of names"),
            ("it.", "it.\ntrigger: x", "`trigger` is not a known field"),
            ("`scripts/go.py`", "/mnt/skills/custom/mine/gone.py", "mentions gone.py"),
            ("Run `scripts/go.py`.", "", "The body"),
        ]:
            self.file("mine/SKILL.md", GOOD.replace(old, new))
            self.assertIn(cause, self.refusal("pack_skill", self.folder / "mine"))
        script.write_text("def (")
        (self.folder / "mine/link").symlink_to(script)
        self.assertRegex(self.refusal("pack_skill", self.folder / "mine"), "link is a link.*\n.*go.py is not valid")


class PublicSkills(ScriptTest):
    def test_they_are_valid_and_brief_and_name_only_files_that_exist(self) -> None:
        texts = {path.parent: path.read_text("utf-8") for path in PUBLIC.glob("*/SKILL.md")}
        self.assertEqual(len(texts), 8)
        for folder, text in texts.items():
            self.assertIn("is valid", self.run_script("pack_skill", folder))
            for name in re.findall(r"/mnt/skills/public/([\w./-]*\w)", text):
                self.assertTrue((PUBLIC / name).exists(), name)
        # They are in every prompt.
        self.assertLess(sum(len(re.findall("description: (.*)", text)[0]) for text in texts.values()), 1300)

    def test_the_outline_that_is_taught_builds(self) -> None:
        Image.new("RGB", (80, 60)).save(self.folder / "shop.jpg")
        example = re.findall(r"(?s)```markdown\n(.*?)```", (PUBLIC / "ppt-creation/SKILL.md").read_text("utf-8"))[0]
        outline = self.file("a.md", re.sub(r"(?m)^   |/mnt/user-data/uploads/", "", example))
        self.assertRegex(self.run_script("make_deck", outline, self.folder / "a.pptx"), ": 6 slides\n$")
