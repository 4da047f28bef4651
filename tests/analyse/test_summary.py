"""--summary, and the place of functions with no backend work in every output."""

import csv
import importlib.util
import re
import shlex
import unittest
from xml.etree import ElementTree

from made_logs import END, MS, cause, run, section, stamps
from support import CommandCase


def timed(total, backend, on="ref"):
    """A section of three equal records. With a backend time of 0 they have no slot."""
    slot = [("tb1", 0), ("tb2", backend)] if backend else []
    record = stamps(("tb0", 0), *slot, ("tb4", total), ("tt0", total), ("tt1", 2 * total))
    return f"<backend '{on}'>\n" + 3 * record


def words(lines):
    return [" ".join(line.split()) for line in lines]


class Sweep(CommandCase):
    """On ref, fN has an overhead of N%, and on fast three times that."""

    def setUp(self):
        super().setUp()
        for n in range(1, 13):
            log = timed(1000, 1000 - 10 * n) + timed(1000, 1000 - 30 * n, "fast") + END
            self.write(f"100/{'math' if n <= 3 else 'layers'}/f{n}.txt", log)
        for name, total in (("a_view", 50), ("b_view", 9000), ("c_view", 70)):
            self.write(f"100/math/{name}.txt", timed(total, 0) + timed(total, 0, "fast") + END)
        self.views = ["b_view", "c_view", "a_view"]

    def test_medians_leave_out_functions_with_no_backend_work(self):
        lines = words(self.table("--summary"))
        at = lines.index("dim module functions fast ref")
        expected = ["100 layers 9 24.0% 8.0%", "100 math 3 6.0% 2.0%", "100 (all) 12 19.5% 6.5%"]
        self.assertEqual(lines[at + 1 : at + 4], expected)

    def test_ten_functions_each_once_and_the_way_to_the_rest(self):
        lines = self.table("--summary")
        listed = re.findall(r"^100 +(\w+) +(fast|ref) ", "\n".join(lines), re.MULTILINE)
        self.assertEqual(listed, [(f"f{n}", "fast") for n in range(12, 2, -1)])
        self.assertEqual(shlex.split(lines[-2].partition(":")[2]), ["ivyc-analyse", str(self.logs)])

    def test_every_row_stays_and_views_come_last_by_their_time(self):
        page = self.top / "page.html"
        lines = self.table("--csv", self.csv, "--html", page)
        tables = re.findall(r"<tbody>(.*?)</tbody>", page.read_text(), re.DOTALL)
        in_page = [re.findall(r">(f\d+|._view)<", table) for table in tables]
        for names in (
            [line.split()[1] for line in lines if line.startswith("100")],
            [row["function"] for row in csv.DictReader(self.csv.read_text().splitlines())],
            [row["function"] for row in self.figures()["sweep"]],
            in_page[0],
        ):
            self.assertEqual((len(names), names[0], names[-6::2]), (30, "f12", self.views))
        self.assertEqual(in_page[1][-3:], self.views)

    @unittest.skipUnless(importlib.util.find_spec("matplotlib"), "needs matplotlib")
    def test_views_come_last_in_a_plot(self):
        path = self.top / "a.svg"
        self.assertEqual(self.analyse(self.logs, "--plot", path).returncode, 0)
        texts = [each.text for each in ElementTree.parse(path).iterfind(".//{*}text")]
        names = [text for text in texts if re.fullmatch(r"f\d+|._view", text)]
        self.assertEqual((names[0], names[-3:]), ("f12", self.views))


class Others(CommandCase):
    def test_a_sweep_of_views_alone(self):
        self.write("1/general/reshape.txt", timed(50, 0) + END)
        text = "\n".join(self.table("--summary"))
        self.assertIn("reshape", text)
        self.assertNotIn("Median overhead", text)

    def test_a_run_keeps_its_longest_functions_and_its_advice(self):
        functions = {f"1/math/f{n}": section(1, n * MS, MS) for n in range(1, 13)}
        copied = section(1, 500 * MS, 0, 400 * MS, more=cause("copy", 1, 400 * MS))
        self.write_all(run({**functions, "1/general/reshape": copied}))
        lines = words(self.table("--summary"))
        names = [line.split()[1] for line in lines if " openblas " in line]
        self.assertEqual(names, [*(f"f{n}" for n in range(12, 3, -1)), "reshape"])
        self.assertIn("Advice (copy): 400 ms (40.0%) at stake", lines)

    def test_it_does_not_go_with_json(self):
        self.assertEqual(self.analyse(self.logs, "--summary", "--json").returncode, 2)
