"""--trace: the events of the Trace Event Format, and how they nest."""

import json

from made_logs import US, part, region, run, section, stamps, sweep
from support import CommandCase


class Trace(CommandCase):
    def events(self, phase):
        self.table("--trace", self.top / "trace.json")
        events = json.loads((self.top / "trace.json").read_text())["traceEvents"]
        return [event for event in events if event["ph"] == phase]

    def test_region_call_part_and_span_come_outermost_first(self):
        inner = [("tp0.step1.kernel", 2 * US), ("tb1", 3 * US), ("tb2", 4500), ("tp1", 8 * US)]
        record = stamps(("tb0", 2 * US), *inner, ("tb4", 8 * US))
        call = section(1, 6 * US, region=1, compiled=2, more=part("step1.kernel", 1, US) + record)
        entry = region('a"b', 1, 1, 9 * US, more=stamps(("tr0", US), ("tr1", 10 * US)))
        self.write_all(run({"1/general/call": call}, more=entry + "<compiled 'f'>\nnumber: 2\n"))
        self.assertEqual(
            [(event["name"], event["ts"], event["dur"]) for event in self.events("X")],
            [('a"b', 1, 9), ("call f", 2, 6), ("step1.kernel", 2, 6), ("backend", 3, 1.5)],
        )

    def test_each_process_and_thread_has_a_track(self):
        record = stamps(("tb0", 0), ("tb4", US))
        calls = {"1/math/add": section(5, US, more=record) + section(1, US, thread=1, more=record)}
        self.write_all({**run(calls, rank=0), **run(calls, rank=1, at="120001")})
        self.write_all(sweep({"exp": 400}))
        names = [event["args"]["name"] for event in self.events("M")]
        ranks = [(f"model rank {n} (pid 7)", "thread 0", "thread 1") for n in (0, 1)]
        self.assertEqual(names, [*ranks[0], *ranks[1], "sweep", "ref"])
        self.assertEqual(len({event["tid"] for event in self.events("X")}), 5)
        self.assertEqual(len(self.events("i")), 2)

    def test_a_call_that_outlasts_its_region_is_clipped(self):
        add = section(1, US, more=stamps(("tb0", 2 * US), ("tb4", 9 * US)))
        entry = region("r", 1, 1, US, more=stamps(("tr0", US), ("tr1", 5 * US)))
        self.write_all(run({"1/math/add": add}, more=entry))
        self.assertEqual([event["ts"] + event["dur"] for event in self.events("X")], [5, 5])
