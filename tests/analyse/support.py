"""Runs the command on logs in a scratch folder."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import ivyc_analyse

PACKAGE = Path(ivyc_analyse.__file__).resolve().parent


class CommandCase(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="ivyc analyse ")
        self.addCleanup(folder.cleanup)
        self.top = Path(folder.name)
        self.logs = self.top / "my logs"
        self.logs.mkdir()
        self.csv = self.top / "out.csv"

    def write(self, name, text):
        path = self.logs / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    def analyse(self, *arguments, stdout=subprocess.PIPE, **variables):
        result = subprocess.run(
            [sys.executable, "-B", "-m", "ivyc_analyse", *map(str, arguments)],
            env={**os.environ, "PYTHONPATH": str(PACKAGE.parent), **variables},
            stdout=stdout,
            stderr=subprocess.PIPE,
            text=True,
        )
        self.assertNotIn("Traceback", result.stderr)
        return result

    def table(self, *arguments, **variables):
        result = self.analyse(self.logs, *arguments, **variables)
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        return result.stdout.splitlines()

    def assert_fails(self, result, message):
        self.assertEqual(result.returncode, 1)
        self.assertIn(message, result.stderr)
        self.assertEqual(result.stderr.count("\n"), 1)

    def write_all(self, files, under=""):
        for name, text in files.items():
            self.write(Path(under, name), text)

    def figures(self, *arguments):
        return json.loads("\n".join(self.table("--json", *arguments)))
