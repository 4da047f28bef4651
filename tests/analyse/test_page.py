"""--html, in headless Chromium."""

import html
import json
import re
import shutil
import subprocess
import unittest
from pathlib import Path

from made_logs import MS, cause, region, run, section, sweep
from support import CommandCase

HOSTILE = "</td></title></script><img src=x onerror=\"document.title='x'\">&amp;"


@unittest.skipUnless(shutil.which("chromium"), "needs chromium")
class Page(CommandCase):
    def drive(self):
        self.table("--html", self.top / "page.html")
        driver = Path(shutil.copy(Path(__file__).with_name("drive_page.html"), self.top))
        options = [
            "--headless",
            # Chromium's sandbox does not start as root, or in most containers.
            "--no-sandbox",
            "--allow-file-access-from-files",
            "--host-resolver-rules=MAP * ~NOTFOUND",
            f"--user-data-dir={self.top / 'profile'}",
        ]
        command = ["chromium", *options, "--dump-dom", driver.as_uri()]
        output = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True)
        return json.loads(html.unescape(re.search('"seen">(.*?)</pre>', output.stdout)[1]))

    def test_bars_sorting_filtering_and_hostile_names(self):
        # A call takes 400 us, 90.0 ms, 2.00 ms and 1.00 ms, which text would put in another order.
        add = section(1000, 400 * MS, 200 * MS, 120 * MS, region=1, more=cause("cast", 9, 120 * MS))
        functions = {
            "1/math/add": add,
            "100/general/matmul": section(1, 90 * MS),
            "1/math/mul": section(5, 10 * MS) + section(1, MS, on=HOSTILE),
        }
        self.write_all(run(functions, program=HOSTILE, more=region(HOSTILE, 1, 1, 500 * MS)))
        for dim in (1, 100):
            self.write_all(sweep({"exp": 400}, dim=dim, on=HOSTILE))
        by_call = ["matmul", "mul", "mul", "add"]
        by_name = ["add", "matmul", "mul", "mul"]
        expected = {
            "first": by_name,
            "widths": [50, 30, 20],
            "title": f"Timing of {HOSTILE}",
            "regions": [HOSTILE],
            "headings": ["dim", "function", HOSTILE, "openblas", "ratio"],
            "points": 2,
            "foreign": 0,
            "sorted": [by_call, by_call[::-1], by_name],
            "filtered": [by_name[1:], ["matmul"], [], by_name],
        }
        self.assertEqual(self.drive(), expected)
