"""Each kind of advice: when it is given, and the time that it puts at stake."""

from made_logs import MS, US, cause, part, run, section, stamps
from support import CommandCase

CHAIN = ("mul", "add", "sqrt", "sub")


def loop(names, length=100, pause=50):
    """Five recorded turns of a loop that has half a million."""
    step = length + pause

    def records(place):
        starts = ((turn * len(names) + place) * step for turn in range(5))
        return "".join(stamps(("tb0", start), ("tb4", start + length)) for start in starts)

    return {
        f"1000/math/{name}": section(500_000, 50 * MS, more=records(place))
        for place, name in enumerate(names)
    }


class Advice(CommandCase):
    def advice(self, functions, **options):
        self.setUp()
        self.write_all(run(functions, **options))
        return [(each["kind"], each["total_ns"]) for each in self.figures()["run"]["advice"]]

    def test_adaptation_by_cause_with_most_at_stake_first(self):
        causes = cause("cast", 9, 30 * MS) + cause("copy", 9, 50 * MS) + cause("host", 18, 90 * MS)
        found = self.advice({"1/math/add": section(9, 500 * MS, 0, 170 * MS, more=causes)})
        self.assertEqual(found, [("host", 90 * MS), ("copy", 50 * MS), ("cast", 30 * MS)])
        self.assertIn("Advice (cast): 30.0 ms (3.0%) at stake", self.table())

    def test_a_trip_through_the_host_puts_its_work_at_stake_too(self):
        trips = cause("host", 2, MS) + "on_host.count: 1\non_host.total: 0.600000000\n"
        matmul = section(9, 900 * MS, 800 * MS, MS, on="device", more=trips)
        self.assertEqual(self.advice({"1/general/matmul": matmul}), [("host", 601 * MS)])

    def test_none_where_little_is_at_stake(self):
        for length, cast in ((1000 * MS, 19 * MS), (MS, 900 * US)):
            add = section(9, length, 0, cast, more=cause("cast", 9, cast))
            self.assertEqual(self.advice({"1/math/add": add}, length=length), [])

    def test_the_first_trace_is_not_a_retrace(self):
        for traces, expected in ((1, []), (4, [("retrace", 300 * MS)])):
            parts = part("trace", traces, 40 * MS) + part("compile", traces, 360 * MS)
            call = section(9, 500 * MS, compiled=1, more=parts)
            self.assertEqual(self.advice({"1/general/call": call}), expected)

    def test_replay(self):
        call = section(9, 500 * MS, compiled=1, more=part("replay", 9, 400 * MS))
        self.assertEqual(self.advice({"1/general/call": call}), [("replay", 400 * MS)])

    def test_replay_gives_each_logged_reason_and_no_guess(self):
        reasons = ("it would have more than 4000 kernels and calls", "no {cc} was found: 127")
        calls = "".join(
            section(9, 200 * MS, compiled=n, more=part("replay", 9, (200 - n) * MS))
            for n in (1, 2, 3)
        )
        names = "".join(
            f"<compiled 'f'>\nnumber: {n}\nreplays_because: {reason}\n"
            for n, reason in enumerate(reasons, 1)
        )
        self.write_all(run({"1/general/call": calls}, more=names))
        long, uncompiled, unknown = self.figures()["run"]["advice"]
        self.assertIn(f"because {reasons[0]}.", long["finding"])
        self.assertNotIn("compiler", long["remedy"])
        self.assertIn(f"because {reasons[1]}.", uncompiled["finding"])
        self.assertNotIn("because", unknown["finding"])

    def test_a_compiled_call_inside_a_gradient_replays(self):
        calls = section(9, 500 * MS, more=part("forward.call", 9, 400 * MS))
        self.assertEqual(self.advice({"1/data/next_batch": calls}), [])
        found = self.advice({"1/gradients/execute_with_gradients": calls})
        self.assertEqual(found, [("replay", 400 * MS)])
        self.assertIn("called inside a gradient", self.figures()["run"]["advice"][0]["finding"])

    def test_work_that_fell_back_to_ref(self):
        on_ref = part("sort", 4, 300 * MS).replace("part.", "on_ref.")
        functions = {"1/general/argsort": section(9, 500 * MS, 400 * MS, more=on_ref)}
        self.assertEqual(self.advice(functions), [("fallback", 300 * MS)])
        lines = [" ".join(line.split()) for line in self.table()]
        self.assertIn("30.0% sort argsort openblas 4 300 ms", lines)
        self.assertTrue(any(line.startswith("50.0% argsort openblas+ref ") for line in lines))
        self.assertEqual(self.figures()["run"]["functions"][0]["backend"], "openblas")

    def test_work_that_the_vendor_refused(self):
        refused = part("conv", 4, 300 * MS).replace("part.", "refused.")
        functions = {"1/layers/conv2d": section(9, 500 * MS, 400 * MS, more=refused)}
        self.assertEqual(self.advice(functions), [("refusal", 300 * MS)])
        lines = [" ".join(line.split()) for line in self.table()]
        self.assertIn("share refused by the vendor inside from calls total", lines)
        self.assertIn("30.0% conv conv2d openblas 4 300 ms", lines)
        self.assertEqual(self.figures()["run"]["refusals"][0]["calls"], 4)
        self.assertEqual(self.figures()["run"]["fallbacks"], [])

    def test_a_place_with_no_backend_work_is_named_last(self):
        functions = {
            f"1/general/{name}": section(1, 2 * copy, work, copy, more=cause("copy", 1, copy))
            for name, work, copy in (("reshape", 0, 90 * MS), ("matmul", MS, 20 * MS))
        }
        self.assertEqual(self.advice(functions), [("copy", 110 * MS)])
        finding = self.figures()["run"]["advice"][0]["finding"]
        self.assertIn("by matmul (20.0 ms), reshape (90.0 ms).", finding)

    def test_tiny_calls_are_sized_by_the_totals(self):
        self.assertEqual(self.advice(loop(CHAIN)), [("fuse", 200 * MS)])
        self.assertIn("2,000,000 tiny calls", " ".join(self.table()))

    def test_what_breaks_a_streak(self):
        self.assertEqual(self.advice(loop(("mul", "add", "sub", "item"))), [])
        self.assertEqual(self.advice(loop(CHAIN, length=5 * US)), [])
        self.assertEqual(self.advice(loop(CHAIN, pause=50 * US)), [])
        self.assertEqual(self.advice(loop(CHAIN), whole=0), [])

    def test_tiny_calls_inside_a_gradient(self):
        parts = "".join(part(f"forward.{name}", 10**5, 10 * MS) for name in CHAIN)
        inner = [
            stamp
            for place, name in enumerate(CHAIN)
            for stamp in ((f"tp0.forward.{name}", 200 * place), ("tp1", 200 * place + 100))
        ]
        record = stamps(("tb0", 0), *inner, ("tb4", 50 * US))
        functions = {
            "1/gradients/execute_with_gradients": section(10**5, 90 * MS, more=parts + record)
        }
        self.assertEqual(self.advice(functions, whole=0), [("fuse", 40 * MS)])
