"""ivyc-analyse compare, on logs with a planted change or planted noise."""

import json
import os

from made_logs import MS, SECOND, US, part, run, section, stamps, sweep
from support import CommandCase

TIMES = {"add": 400, "exp": 3000, "sin": 9000}
DOUBLED = {name: 2 * time for name, time in TIMES.items()}


def program(matmul=400 * MS, add=4 * MS, compiling=0, **options):
    call = section(5, MS + compiling, compiled=1, more=part("compile", 1, compiling))
    functions = {"100/general/matmul": section(9, matmul), "1/math/add": section(9, add)}
    return run({**functions, "1/general/call": call}, 2 * SECOND, **options)


class Compare(CommandCase):
    def compare(self, old, new, *options, **how):
        self.write_all(old, "old")
        self.write_all(new, "new")
        return self.analyse("compare", self.logs / "old", self.logs / "new", *options, **how)

    def verdicts(self, old, new, *options):
        result = self.compare(old, new, "--json", *options)
        found = {
            (change["subject"] or {"function": "all"})["function"]: change["verdict"]
            for change in json.loads(result.stdout)["changes"]
            if change["verdict"] != "same"
        }
        self.assertEqual(result.returncode, 3 if "FAIL" in found.values() else 0)
        return found

    def test_one_function_twice_as_slow(self):
        result = self.compare(sweep(TIMES), sweep({**TIMES, "exp": 6000}))
        self.assertEqual(result.returncode, 3)
        self.assertRegex(result.stdout, r"FAIL +sweep +100 +exp +ref +3.00 us +6.00 us +\+100%")
        self.assertNotIn("sin", result.stdout)

    def test_all_twice_as_slow_or_as_fast(self):
        for old, new, verdict in ((TIMES, DOUBLED, "FAIL"), (DOUBLED, TIMES, "faster")):
            expected = dict.fromkeys([*TIMES, "all"], verdict)
            self.assertEqual(self.verdicts(sweep(old), sweep(new)), expected)

    def test_slow_rounds_are_noise(self):
        noisy = {name: [3 * time, time, 2 * time, 2 * time] for name, time in TIMES.items()}
        self.assertEqual(self.verdicts(sweep(TIMES), sweep(noisy)), {})

    def test_a_mismeasured_probe_does_not_make_the_best_round(self):
        old = sweep(TIMES)
        old["100/math/add.txt"] = old["100/math/add.txt"].replace(">\n", ">\nprobe: 4e-7\n", 1)
        self.assertEqual(self.verdicts(old, sweep(TIMES)), {})

    def test_a_machine_at_half_speed_throughout_is_noise(self):
        found = self.verdicts(sweep(TIMES), sweep(DOUBLED, [10 * US] * 4))
        self.assertEqual(set(found.values()), {"unsure"})

    def test_the_threshold(self):
        old, new = sweep(TIMES), sweep({**TIMES, "exp": 4400})
        self.assertEqual(self.verdicts(old, new), {"exp": "slower"})
        self.assertEqual(self.verdicts(old, new, "--threshold", "25"), {"exp": "FAIL"})
        self.assertEqual(self.compare(old, new, "--threshold", "nan").returncode, 2)

    def test_a_repeat_can_clear_a_slowdown(self):
        self.write_all(sweep(TIMES), "again")
        options = ("--again", self.logs / "again")
        self.assertEqual(self.verdicts(sweep(TIMES), sweep(DOUBLED), *options), {})

    def test_rows_on_one_side_are_named(self):
        result = self.compare(sweep(TIMES), sweep({"add": 400, "cos": 900}))
        self.assertIn("Only in NEW, 1 row: cos on ref at 100.", result.stdout)

    def test_nothing_in_common_is_no_pass(self):
        self.assert_fails(self.compare(sweep(TIMES), program()), "nothing in common")

    def test_a_closed_pipe_keeps_the_status(self):
        reading, writing = os.pipe()
        self.addCleanup(os.close, writing)
        os.close(reading)
        self.assertEqual(self.compare(sweep(TIMES), sweep(DOUBLED), stdout=writing).returncode, 3)

    def test_a_slower_run(self):
        found = self.verdicts(program(), program(matmul=800 * MS))
        self.assertEqual(found, {"matmul": "FAIL", "all": "FAIL"})

    def test_a_pause_and_a_cold_cache_do_not_fail_a_run(self):
        new = program(add=12 * MS, compiling=SECOND)
        self.assertEqual(self.verdicts(program(), new), {"add": "unsure"})

    def test_records_tell_slower_calls_from_a_busy_machine(self):
        def calls(*lengths):
            records = "".join(stamps(("tb0", 0), ("tb4", each * MS)) for each in lengths * 10)
            return run({"1/math/exp": section(40, 10 * MS * sum(lengths), more=records)})

        old = calls(5, 5, 5, 5)
        self.assertEqual(self.verdicts(old, calls(5, 9, 9, 17))["exp"], "unsure")
        self.assertEqual(self.verdicts(old, calls(10, 10, 10, 10))["exp"], "FAIL")

    def test_earlier_runs_count_only_as_repeats(self):
        new = {**program(at="080000"), **program(matmul=800 * MS)}
        self.assertEqual(self.verdicts(program(), new)["all"], "FAIL")
        self.assertEqual(self.verdicts(program(), new, "--all-runs"), {})
