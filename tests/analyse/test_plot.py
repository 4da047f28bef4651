"""--plot, with matplotlib and without it."""

import importlib.util
import unittest
from xml.etree import ElementTree

from made_logs import MS, run, section, sweep
from support import PACKAGE, CommandCase


class Plot(CommandCase):
    def setUp(self):
        super().setUp()
        self.write_all({**sweep({"exp": 400, "sin": 900}), **sweep({"exp": 4000}, dim=1000)})

    def test_only_a_plot_needs_matplotlib(self):
        (self.top / "matplotlib.py").write_text("raise ImportError('absent')")
        absent = {"PYTHONPATH": f"{self.top}:{PACKAGE.parent}"}
        self.table("--html", self.top / "a.html", **absent)
        result = self.analyse(self.logs, "--plot", self.top / "a.png", **absent)
        self.assert_fails(result, "--plot needs matplotlib")

    def test_an_unknown_suffix(self):
        result = self.analyse(self.logs, "--plot", self.top / "a.gif")
        self.assertEqual(result.returncode, 2)
        self.assertIn("must end in .png or .svg", result.stderr)

    @unittest.skipUnless(importlib.util.find_spec("matplotlib"), "needs matplotlib")
    def test_both_formats_with_names_as_text(self):
        name = r"$\oops$ <b>&"
        functions = {f"1/math/f{n}": section(1, n * MS, MS) for n in range(1, 6)}
        self.write_all(run(functions, program=name))
        for path in (self.top / "a.PNG", self.top / "a.svg"):
            self.assertEqual(self.analyse(self.logs, "--plot", path, "--top", 3).returncode, 0)
        self.assertEqual((self.top / "a.PNG").read_bytes()[:4], b"\x89PNG")
        texts = [each.text for each in ElementTree.parse(path).iterfind(".//{*}text")]
        for text in (f"Where the 1.00 s of {name} went", "f5", "2 others", "exp", "1,000"):
            self.assertIn(text, texts)
