"""The figures of a run, against totals worked out by hand, and which processes are pooled."""

import csv

from made_logs import MS, SECOND, part, region, run, section, sweep
from support import CommandCase

ADD = {"1/math/add": section(10, 100 * MS)}


def pick(rows, *keys):
    return [tuple(row[key] for key in keys) for row in rows]


class Figures(CommandCase):
    def test_probes_are_subtracted_and_shares_add_up(self):
        # A million adds hold 5 probes each, of 10 ns, and leave a sixth outside.
        add = section(10**6, 250 * MS, 110 * MS, 50 * MS, probe=10)
        matmul = section(3, 600 * MS, 600 * MS)
        self.write_all(run({"100/math/add": add, "10000/general/matmul": matmul}, 1060 * MS))
        figures = self.figures("--csv", self.csv)["run"]
        keys = ("function", "calls", "backend_ns", "adaptation_ns", "dispatch_ns", "share_percent")
        self.assertEqual(
            pick(figures["functions"], *keys),
            [("matmul", 3, 600 * MS, 0, 0, 60), ("add", 10**6, 100 * MS, 40 * MS, 60 * MS, 20)],
        )
        self.assertEqual((figures["outside_ns"], figures["probes_ns"]), (200 * MS, 60 * MS))
        self.assertIn(
            "20.0% add openblas 100 1000000 200 ms 200 ns 100 ms 40.0 ms 60.0 ms",
            [" ".join(line.split()) for line in self.table()],
        )
        self.assertEqual(
            self.csv.read_text().splitlines()[2],
            "100,math,add,openblas,200.0,100.0,40.0,60.0,50.00,1000000,20.00",
        )

    def test_busy_threads_do_not_make_time_outside_negative(self):
        threads = section(1, 900 * MS) + section(1, 600 * MS, thread=1)
        self.write_all(run({"1/math/add": threads}))
        figures = self.figures()["run"]
        self.assertEqual((figures["library_ns"], figures["outside_ns"]), (1500 * MS, 100 * MS))

    def test_a_region_on_several_threads_is_no_longer_than_the_run(self):
        calls = "".join(section(1, 100 * MS, thread=n, region=1) for n in range(4))
        regions = "".join(region("worker", 1, 1, SECOND, thread=n) for n in range(4))
        self.write_all(run({"1/math/add": calls}, more=regions))
        figures = self.figures()["run"]
        self.assertEqual((figures["library_ns"], figures["outside_ns"]), (400 * MS, 3600 * MS))
        self.assertEqual(pick(figures["regions"], "share_percent"), [(100,)])

    def test_a_region_holds_those_inside_it(self):
        calls = section(1, 100 * MS, region=1) + section(1, 200 * MS, region=2)
        regions = region("step", 2, 8, 250 * MS, parent=1) + region("epoch", 1, 2, 500 * MS)
        self.write_all(run({"1/math/add": calls}, more=regions))
        self.assertEqual(
            pick(self.figures()["run"]["regions"], "path", "entries", "total_ns", "library_ns"),
            [(["epoch"], 2, 500 * MS, 300 * MS), (["epoch", "step"], 8, 250 * MS, 200 * MS)],
        )

    def test_parts_go_under_their_compiled_function(self):
        parts = part("trace", 1, MS) + part("step1.kernel", 9, 7 * MS)
        call = section(9, 9 * MS, compiled=3, more=parts)
        self.write_all(run({"1/general/call": call}, more="<compiled 'f'>\nnumber: 3\n"))
        self.assertEqual(
            pick(self.figures()["run"]["parts"], "owner", "name", "calls", "total_ns"),
            [("f", "step1.kernel", 9, 7 * MS), ("f", "trace", 1, MS)],
        )

    def test_a_step_shows_its_kind_and_shapes(self):
        call = section(9, 9 * MS, compiled=3, more=part("step.matmul.4x8.8x2", 9, 7 * MS))
        self.write_all(run({"1/general/call": call}, more="<compiled 'f'>\nnumber: 3\n"))
        self.assertIn("0.7% f matmul 4x8, 8x2 9 7.00 ms", " ".join(" ".join(self.table()).split()))

    def test_a_sweep_and_a_run_in_one_folder(self):
        self.write_all({**run(ADD), **sweep({"exp": 400})})
        figures = self.figures()
        self.assertEqual(pick(figures["sweep"], "function", "total_ns"), [("exp", 400)])
        self.assertEqual(pick(figures["run"]["functions"], "function"), [("add",)])


class Pooling(CommandCase):
    def pids(self, *processes):
        for process in processes:
            self.write_all(process)
        return sorted(process["pid"] for process in self.figures()["run"]["processes"])

    def test_a_parent_joins_children_that_ran_one_by_one(self):
        children = [run(ADD, at=f"12{n}000", pid=n, start=600 * n * SECOND) for n in (1, 2)]
        self.assertEqual(self.pids(*children, run(ADD, 1800 * SECOND, at="123000")), [1, 2, 7])
        self.assertIn("3 processes", self.table()[0])

    def test_ranks_on_other_hosts_are_one_job_until_a_rank_repeats(self):
        job = [run(ADD, pid=n, rank=n, start=n * 999 * SECOND) for n in (0, 1)]
        self.assertEqual(self.pids(*job), [0, 1])
        job = [
            run(ADD, at="120002", pid=5 + n, rank=n, start=(n * 999 + 2) * SECOND) for n in (0, 1)
        ]
        self.assertEqual(self.pids(*job), [5, 6])

    def test_only_the_latest_run_counts_unless_all_are_asked_for(self):
        # The first has the same stamps as the last, as after a reboot.
        runs = run(ADD, at="080000", pid=1, start=SECOND), run(ADD, pid=9), run(ADD, start=SECOND)
        self.assertEqual(self.pids(*runs), [7])
        self.assertIn("Left out: 2 earlier runs", " ".join(self.table()))
        self.assertEqual(self.figures("--all-runs")["run"]["functions"][0]["calls"], 30)

    def test_a_folder_further_in_can_be_given(self):
        self.write_all(run(ADD))
        whole = self.table()
        for folder in ("runs", "20260102T120000Z-7"):
            self.logs /= folder
            self.assertEqual(self.table(), whole)


class Damage(CommandCase):
    def test_crlf_and_blank_lines(self):
        files = run(ADD, more=region("a b", 1, 1, MS))
        self.write_all(files)
        clean = self.table()
        self.write_all({name: "\ufeff" + files[name].replace("\n", "\r\n\r\n") for name in files})
        self.assertEqual(self.table(), clean)

    def test_a_kill_costs_only_a_warning(self):
        files = run({"1/math/add": section(10, MS) + section(5, MS, thread=1)}, finished=0)
        run_file, log = files
        self.write_all({run_file: files[run_file], log: files[log][:-60]})
        result = self.analyse(self.logs, "--json")
        self.assertIn('"calls": 10,', result.stdout)
        self.assertIn("add.txt: the log is cut short", result.stderr)
        self.assertIn("had not finished", result.stderr)
        (self.logs / run_file).unlink()
        result = self.analyse(self.logs, "--json")
        self.assertIn('"calls": 10,', result.stdout)
        self.assertIn("run.txt is missing", result.stderr)

    def test_a_malformed_line_is_named(self):
        for old, new, message in (
            ("pid: 7", "pid: x", "run.txt:3: pid must be a whole number"),
            ("calls: 10", "calls: -1", "add.txt:6: calls must be a whole number"),
            ("calls: 10", "", "add.txt:13: the section above has no 'calls'"),
        ):
            self.write_all({name: text.replace(old, new) for name, text in run(ADD).items()})
            self.assert_fails(self.analyse(self.logs), message)

    def test_names_stay_text(self):
        name = "../../x'> \"@"
        regions = region(name + "\udcff", 1, 1, MS, parent=1)
        files = run({"1/math/add": section(1, MS, on="=1+1", region=1)}, more=regions)
        self.write_all({key: text.encode(errors="surrogateescape") for key, text in files.items()})
        before = set(self.top.rglob("*"))
        figures = self.figures("--csv", self.csv)["run"]
        self.assertEqual(figures["regions"][0]["path"], [name + "\\xff"])
        self.assertEqual(list(csv.reader(self.csv.read_text().splitlines()))[1][3], "'=1+1")
        self.assertEqual(set(self.top.rglob("*")) - before, {self.csv})
