"""The arithmetic, against figures worked out by hand and against simulated calls."""

import random
import unittest

from ivyc_analyse.function_log import read_log
from ivyc_analyse.records import Record, Section, Subject
from ivyc_analyse.sweep_figures import summarise, worst_first

SUBJECT = Subject(100, "math", "add", "ref")


def row_of(records, probe=0, batch=1):
    return summarise(SUBJECT, [Section("ref", probe, batch, records)])


def times(row):
    return row.total_ns, row.backend_ns, row.adaptation_ns, row.dispatch_ns


def call(backend, plain, adaptation=0, gap=200):
    return Record(backend, 1, adaptation, 1, gap, 3, plain)


class ByHand(unittest.TestCase):
    def test_with_a_plain_call(self):
        # Backend (400 - 2 * 10) / 2, adaptation (70 - 10) / 2, total (510 - 10) / 2.
        row = row_of([Record(400, 2, 70, 1, 130, 4, 510)] * 3, probe=10, batch=2)
        self.assertEqual(times(row), (250, 190, 30, 30))
        self.assertEqual(row.overhead_percent, 24)
        self.assertFalse(row.below_noise)

    def test_without_a_plain_call(self):
        # Three pairs, so the total is (600 - 7 * 10) / 2.
        row = row_of([Record(400, 2, 70, 1, 130, 4)] * 3, probe=10, batch=2)
        self.assertEqual(times(row), (265, 190, 30, 45))
        self.assertFalse(row.below_noise)

    def test_rounding_does_not_pass_for_noise(self):
        for backend in range(1000, 1100):
            self.assertFalse(row_of([Record(backend, 1, 0, 0, 100, 2)] * 3, batch=7).below_noise)

    def test_a_call_that_reaches_no_slot_is_all_overhead(self):
        row = row_of([Record(0, 0, 0, 0, 60, 1, 50)] * 3, probe=10)
        self.assertEqual((*times(row), row.overhead_percent), (40, 0, 0, 40, 100))

    def test_a_call_of_no_length(self):
        row = row_of([Record(0, 0, 0, 0, 5, 1, 5)] * 3, probe=10)
        self.assertEqual((*times(row), row.overhead_percent), (0, 0, 0, 0, 0))

    def test_a_slot_shorter_than_the_probe_adds_nothing_to_dispatch(self):
        row = row_of([Record(4, 1, 0, 0, 80, 2, 50)] * 3, probe=10)
        self.assertEqual(times(row), (40, 0, 0, 40))

    def test_median_and_spread_ignore_an_outlier(self):
        # Deviations from 1100 are 4, 2, 0, 2 and 97900.
        row = row_of([call(1000, plain) for plain in (1096, 1098, 1100, 1102, 99_000)])
        self.assertEqual(times(row), (1100, 1000, 0, 100))
        self.assertEqual((row.total_spread_ns, row.dispatch_spread_ns), (2, 2))

    def test_sections_are_pooled_each_with_its_own_batch(self):
        sections = [Section("ref", 0, n, [call(100 * n, 110 * n)] * 2) for n in (1, 4)]
        self.assertEqual(times(summarise(SUBJECT, sections)), (110, 100, 0, 10))


class Noise(unittest.TestCase):
    def assert_marked(self, row, dispatch):
        self.assertEqual((row.dispatch_ns, row.below_noise), (dispatch, True))

    def test_scatter_in_a_long_call_is_not_dispatch(self):
        records = [call(10**6, 10**6 + extra) for extra in (-9000, -4000, 150, 5000, 8000)]
        self.assert_marked(row_of(records, probe=10), 170)

    def test_a_steadily_slower_plain_call_is_not_dispatch(self):
        self.assert_marked(row_of([call(10**6, 10**6 + 50_000)] * 9, probe=10), 170)

    def test_a_faster_plain_call_gives_zero(self):
        self.assert_marked(row_of([call(1000, 900)] * 9), 0)

    def test_less_than_a_probe_shows_only_in_a_batch(self):
        self.assert_marked(row_of([Record(120, 1, 0, 0, 60, 2, 125)] * 9, probe=20), 5)
        row = row_of([Record(960, 8, 0, 0, 300, 9, 860)] * 9, probe=20, batch=8)
        self.assertEqual((row.dispatch_ns, row.below_noise), (5, False))

    def test_two_records_prove_nothing(self):
        self.assert_marked(row_of([call(1000, 1100)] * 2), 100)

    def test_order_counts_only_what_is_proven(self):
        records = {
            "noisy": [call(100, plain) for plain in (50, 250, 900)],
            "lean": [call(990, 1000)] * 3,
            "heavy": [call(100, 200)] * 3,
            "noisy_with_casts": [call(800, 900, adaptation=200)] * 3,
        }
        logs = {SUBJECT._replace(function=f): [Section("ref", 0, 1, r)] for f, r in records.items()}
        order = [row.subject.function for row in worst_first(logs)]
        self.assertEqual(order, ["heavy", "noisy_with_casts", "lean", "noisy"])


def simulate(rng, backend, adaptation, dispatch, probe, batch, plain, jitter):
    """The log of calls with known costs, each run of the backend longer by up to `jitter`."""
    lines = ["<backend 'ref'>", f"probe: {probe / 1e9:.12f}", f"batch: {batch}"]
    now = rng.randrange(10**19)

    def stamp(key, work=0):
        nonlocal now
        now += work + probe
        lines.append(f"{key}: {now // 10**9}.{now % 10**9:09}")

    def slot():
        return backend + rng.randint(0, jitter)

    for _ in range(21):
        stamp("tb0")
        for _ in range(batch):
            stamp("to0", dispatch)
            stamp("to1", adaptation)
            stamp("tb1")
            stamp("tb2", slot())
        stamp("tb4")
        if plain:
            stamp("tt0")
            stamp("tt1", sum(dispatch + adaptation + slot() for _ in range(batch)))
    return "\n".join([*lines, "end of analysis"])


class Properties(unittest.TestCase):
    def test_simulated_calls(self):
        rng = random.Random(20210204)
        for _ in range(300):
            backend, adaptation = rng.randrange(10 ** rng.randint(1, 9)), rng.randrange(500)
            dispatch, probe, batch = rng.randrange(200), rng.randrange(40), rng.randint(1, 8)
            jitter = rng.choice([0, backend // 10])
            case = (backend, adaptation, dispatch, probe, batch, rng.random() < 0.7, jitter)
            with self.subTest(case):
                row = summarise(SUBJECT, read_log(simulate(rng, *case), "log", self.fail))
                self.assertGreaterEqual(min(times(row)), 0)
                self.assertAlmostEqual(row.total_ns, sum(times(row)[1:]), places=3)
                self.assertTrue(0 <= row.overhead_percent <= 100)
                self.assertTrue(backend <= row.backend_ns <= backend + jitter)
                self.assertEqual(row.adaptation_ns, adaptation)
                # However long and noisy the backend, only the probes in the gaps can be added.
                self.assertLessEqual(row.dispatch_ns, dispatch + 3 * probe)
                if not jitter:
                    self.assertEqual(row.dispatch_ns, dispatch)
