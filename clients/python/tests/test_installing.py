"""The package, installed outside the checkout with no network."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from support import HOST, PORT, ServerTest

ROOT = Path(__file__).parents[3]
OFFLINE = ["--no-index", "--no-build-isolation", "--no-cache-dir", "--disable-pip-version-check"]

PROGRAM = f"""
import importlib.metadata, pathlib, sys, cellar
folder = pathlib.Path(cellar.__file__).parent
print(folder.is_relative_to(sys.prefix), (folder / "py.typed").exists(), importlib.metadata.version("cellar"))
table = cellar.Connection("{HOST}", {PORT}).table("t")
table.put("a", {{"d:x": 7}})
print("pandas" in sys.modules, table.read_frame().values.tolist())
"""


class Installing(ServerTest):
    def setUp(self):
        super().setUp()
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        # Building leaves files beside the sources, so it gets a copy.
        self.repository = self.folder / "repository"
        self.package = shutil.copytree(ROOT / "clients/python", self.repository / "clients/python")
        self.succeed(sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", "venv")
        self.python = self.folder / "venv/bin/python"

    def succeed(self, *command):
        # GIT_DIR and its like would point git at the checkout.
        environment = {name: it for name, it in os.environ.items() if not name.startswith(("PYTHONPATH", "GIT_"))}
        done = subprocess.run(command, cwd=self.folder, env=environment, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout

    def install_and_use(self, requirement):
        self.succeed(self.python, "-m", "pip", "install", *OFFLINE, requirement)
        shutil.rmtree(self.repository)
        version = re.search(r"project\(Cellar VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]
        self.assertEqual(self.succeed(self.python, "-c", PROGRAM), f"True True {version}\nFalse [['a', 7]]\n")

    def test_from_a_wheel(self):
        self.succeed(self.python, "-m", "pip", "wheel", *OFFLINE, "--no-deps", self.package)
        (wheel,) = self.folder.glob("cellar-*-py3-none-any.whl")
        self.install_and_use(wheel)

    def test_from_a_git_url(self):
        git = ["git", "-C", self.repository, "-c", "user.name=Test", "-c", "user.email=test@example.com"]
        for words in ["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Add the package"]:
            self.succeed(*git, *words)
        self.install_and_use(f"cellar[pandas] @ git+file://localhost{self.repository}#subdirectory=clients/python")
