"""The command as a user runs it: its table, its CSV and its messages."""

import csv
import os
import shutil
import subprocess
import sys

from support import PACKAGE, CommandCase

COLUMNS = (
    "dim,module,function,backend,total_ns,backend_ns,adaptation_ns,dispatch_ns,overhead_percent\n"
)


def log(backend="ref", slot=1500, plain=2000):
    """Three equal records with no probe; 100 ns of each is adaptation."""
    stamps = {"tb0": 0, "to0": 500, "to1": 600, "tb1": 700, "tb2": 700 + slot, "tb4": 800 + slot}
    stamps.update(tt0=10**10, tt1=10**10 + plain)
    record = "".join(f"{key}: {ns // 10**9}.{ns % 10**9:09}\n" for key, ns in stamps.items())
    return f"<backend '{backend}'>\nformat: 1\n{record * 3}end of analysis\n"


class Command(CommandCase):
    def test_table_and_csv(self):
        self.write("100/math/add.txt", log())
        self.write("100/linalg/matmul.txt", log("openblas", slot=2_000_000, plain=2_050_000))
        self.write("1/math/add.txt", log(slot=50, plain=200))
        lines = self.table("--csv", self.csv)
        self.assertEqual(
            lines[:4],
            [
                "dim  function  on          total  +-  backend   adapt  dispatch  +-  overhead",
                "  1  add       ref        200 ns  0%  50.0 ns  100 ns   50.0 ns  0%     75.0%",
                "100  add       ref       2.00 us  0%  1.50 us  100 ns    400 ns  0%     25.0%",
                "100  matmul    openblas  2.00 ms  0%  2.00 ms  100 ns   ~700 ns  0%     ~0.0%",
            ],
        )
        self.assertIn("below the noise", lines[-1])
        self.assertEqual(
            self.csv.read_bytes().decode(),
            COLUMNS + "1,math,add,ref,200.0,50.0,100.0,50.0,75.00\n"
            "100,math,add,ref,2000.0,1500.0,100.0,400.0,25.00\n"
            "100,linalg,matmul,openblas,2000800.0,2000000.0,100.0,700.0,0.04\n",
        )

    def test_the_longest_real_name_is_whole_and_any_name_fits(self):
        name = "vector_to_skew_symmetric_matrix"
        self.write(f"1000000/linalg/{name}.txt", log("openblas", slot=999_999_999))
        self.assertIn(name, self.table()[1])
        self.write(f"1/math/{'f' * 200}.txt", log("b" * 200))
        self.assertLessEqual(max(map(len, self.table())), 100)

    def test_a_name_in_two_modules_is_shown_with_its_module(self):
        self.write("1/math/add.txt", log())
        self.write("1/logic/add.txt", log())
        self.assertEqual([row.split()[1] for row in self.table()[1:3]], ["logic/add", "math/add"])

    def test_names_stay_text(self):
        self.write("1/@m/-f.txt", log('=SUM(1,"2")\x1b'))
        self.assertNotIn("\x1b", self.table("--csv", self.csv)[1])
        rows = list(csv.reader(self.csv.read_text().splitlines()))
        self.assertEqual(rows[1][:4], ["1", "'@m", "'-f", '\'=SUM(1,"2")?'])

    def test_a_name_that_the_terminal_cannot_show(self):
        self.write("1/math/add.txt", log("caf\xe9"))
        self.assertIn("caf?", self.table(PYTHONIOENCODING="ascii")[1])

    def test_an_untidy_tree_reads_like_a_clean_one(self):
        self.write("1/math/add.txt", log())
        clean = self.table()
        self.write("1/math/add.txt", "\ufeff" + log().replace("\n", "\r\n\r\n"))
        for name in ("5", "a.txt", "1/a.txt", "1/math/add.txt~", "old/math/add.txt"):
            self.write(name, log())
        self.write("1/math/_private.txt", "\nto0: 1.5\n\nto1: 1.75\n")
        self.write("1/math_offsets.json", "{}")
        self.write("run.txt", "make && ./program\n")
        self.write("runs/notes/todo.txt", "rerun\n")
        self.write("1/math/notes.txt", "rerun: tomorrow\n")
        self.write("1/math/._add.txt", b"\0\5\x16\7\xff\xfe")
        (self.logs / "1/math/folder.txt").mkdir()
        self.assertEqual(self.table(), clean)

    def test_a_log_cut_short(self):
        path = self.write("1/math/add.txt", log()[:-30])
        result = self.analyse(self.logs)
        self.assertEqual(result.returncode, 0)
        self.assertIn(f"warning: {path}: the log is cut short", result.stderr)
        self.assertIn("25.0%", result.stdout)

    def test_a_malformed_log_leaves_the_csv_alone(self):
        path = self.write("1/math/add.txt", log().replace("to1: ", "to1: x"))
        self.assert_fails(self.analyse(self.logs, "--csv", self.csv), f"{path}:5: to1 must be")
        self.assertFalse(self.csv.exists())

    def test_no_logs(self):
        self.assert_fails(self.analyse(self.logs), f"no timing records in {self.logs}")
        for path in (self.top / "absent", self.write("file", "")):
            self.assert_fails(self.analyse(path), f"cannot read {path}: ")

    def test_an_unwritable_csv(self):
        self.write("1/math/add.txt", log())
        for path in (self.top / "absent" / "out.csv", self.top):
            self.assert_fails(self.analyse(self.logs, "--csv", path), f"cannot write {path}: ")

    def test_a_closed_pipe(self):
        self.write("1/math/add.txt", log())
        reading, writing = os.pipe()
        self.addCleanup(os.close, writing)
        os.close(reading)
        for arguments in ([self.logs, "--csv", self.csv], ["--help"]):
            result = self.analyse(*arguments, stdout=writing)
            self.assertEqual((result.returncode, result.stderr), (0, ""))
        self.assertEqual(len(self.csv.read_text().splitlines()), 2)

    def test_unwritable_standard_output(self):
        with self.write("1/math/add.txt", log()).open() as read_only:
            result = self.analyse(self.logs, stdout=read_only)
        self.assert_fails(result, "cannot write to standard output")

    def test_usage(self):
        self.assertIn("--csv FILE", self.analyse("--help").stdout)
        self.assertEqual(self.analyse().returncode, 2)

    def test_launcher(self):
        modules = self.top / "share"
        shutil.copytree(
            PACKAGE, modules / PACKAGE.name, ignore=shutil.ignore_patterns("__pycache__")
        )
        text = (PACKAGE.parent / "ivyc-analyse.in").read_text()
        launcher = self.top / "ivyc-analyse"
        launcher.write_text(
            text.replace("@pythonmoduledir@", str(modules)).replace("@PACKAGE_VERSION@", "1.2.3")
        )
        output = subprocess.check_output([sys.executable, "-E", launcher, "--version"], text=True)
        self.assertEqual(output, "ivyc-analyse 1.2.3\n")
        self.assertEqual(list(modules.rglob("*.pyc")), [])
