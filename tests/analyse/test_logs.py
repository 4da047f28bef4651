"""Reading one log: what its lines mean, and what happens when they are damaged."""

import unittest

from ivyc_analyse.function_log import read_log
from ivyc_analyse.log_lines import LogError
from ivyc_analyse.records import Record, Section

HEADER = "<backend 'ref'>\n"
END = "end of analysis\n"
RECORD = """\
tb0: 1234.000000100
to0: 1234.000000130
to1: 1234.000000200
tb1: 1234.000000220
tb2: 1234.000000520
tb1: 1234.000000560
tb2: 1234.000000660
tb4: 1234.000000700
tt0: 1234.000001000
tt1: 1234.000001500
"""
# Backend 300 + 100; adaptation 70; gaps 30 + 20 + 40 + 40.
PARSED = Record(400, 2, 70, 1, 130, 4, 500)


def read(text):
    warnings = []
    return read_log(text, "add.txt", warnings.append), warnings


class WholeLogs(unittest.TestCase):
    def test_settings_belong_to_their_section(self):
        settings = "format: 1\nprobe: 0.000000024310\nbatch: 8\n"
        text = HEADER + settings + RECORD * 2 + "<backend 'openblas'>\n" + RECORD + END
        expected = [Section("ref", 24.31, 8, [PARSED] * 2), Section("openblas", 0, 1, [PARSED])]
        self.assertEqual(read(text), (expected, []))

    def test_large_stamps_keep_their_nanoseconds(self):
        sections, _ = read(HEADER + RECORD.replace("1234", "987654321098765") + END)
        self.assertEqual(sections[0].records, [PARSED])

    def test_unknown_keys_are_skipped_anywhere(self):
        text = HEADER + "calls: 800\n" + RECORD.replace("tb2", "region: a b\ntb2") + END
        self.assertEqual(read(text), read(HEADER + RECORD + END))

    def test_last_line_needs_no_line_end(self):
        self.assertEqual(read(HEADER + RECORD + END.strip()), read(HEADER + RECORD + END))

    def test_ivy(self):
        text = (
            "\n<module 'ivy.torch' from '/a b/ivy/torch/__init__.py'>\n\n"
            "tb0: 5e-05\n\ntb3: 0.25\n\ntb4: 0.7500000000000001\n\ntt0: 1\n\ntt1: 1.625\n\n" + END
        )
        record = Record(500_000_000, 1, 0, 0, 249_950_000, 1, 625_000_000)
        self.assertEqual(read(text), ([Section("ivy.torch", 0, 1, [record])], []))

    def test_other_text_is_not_a_log(self):
        for text in ("notes", "to do: rerun\nsoon\n", "\0\5\ufffd\n", "<html>\n", "\n"):
            with self.subTest(text):
                self.assertEqual(read(text), ([], []))


def ivy(*calls, after=""):
    """Writes calls as Ivy does: one stamp of each key in turn, until a key runs out."""
    stamps = {}
    for number, call in enumerate(calls):
        for key, time in call:
            stamps.setdefault(key, []).append(100 * number + time)
    lines = [f"{key}: {time}" for row in zip(*stamps.values()) for key, time in zip(stamps, row)]
    return "\n\n".join(["", "<module 'ivy.jax' from 'a.py'>", *lines, END + after])


class IvyLogs(unittest.TestCase):
    def seconds(self, *inner, calls=1, after=""):
        call = [("tb0", 0), *inner, ("tb4", 20), ("tt0", 30), ("tt1", 45)]
        sections, warnings = read(ivy(*[call] * calls, after=after))
        self.assertEqual(warnings, [])
        return [
            (each.backend_ns / 1e9, each.adaptation_ns / 1e9, each.plain_ns / 1e9)
            for each in sections[0].records
        ]

    def test_a_pair_outranks_the_return(self):
        self.assertEqual(self.seconds(("tb1", 2), ("tb2", 9), ("tb3", 10)), [(7, 0, 15)])

    def test_an_alias_and_a_reimplemented_function_are_all_backend(self):
        self.assertEqual(self.seconds(), [(20, 0, 15)])
        inner = [("to0", 1), ("to1", 5), ("tb3", 10), ("tb1", 11), ("tb2", 12)]
        self.assertEqual(self.seconds(*inner), [(20, 0, 15)])

    def test_a_key_that_repeats_drifts_away_from_its_call(self):
        inner = [("to0", 1), ("to1", 2), ("to0", 4), ("to1", 7), ("tb3", 10)]
        self.assertEqual(self.seconds(*inner, calls=7), [(10, 4, 15)] * 3)

    def test_stamps_after_the_end_are_left(self):
        self.assertEqual(self.seconds(("tb3", 12), after="\ntb3: 900\n"), [(8, 0, 15)])

    def test_a_malformed_line_is_named(self):
        with self.assertRaisesRegex(LogError, "add.txt:3: tb4 must be"):
            read("<module 'ivy.jax' from 'a.py'>\ntb0: 1\ntb4: soon\n" + END)


class DamagedLogs(unittest.TestCase):
    def test_a_cut_at_any_character_gives_the_whole_records(self):
        text = HEADER + RECORD * 3 + END
        for length in range(len(HEADER + RECORD), len(text) - 1):
            with self.subTest(length):
                sections, warnings = read(text[:length])
                whole = (length - len(HEADER)) // len(RECORD)
                self.assertEqual(sections[0].records, [PARSED] * whole)
                self.assertEqual(len(warnings), 1)
                self.assertIn("add.txt: the log is cut short", warnings[0])

    def test_a_cut_before_the_first_record_warns(self):
        for length in range(len(HEADER) + 20):
            with self.subTest(length):
                sections, warnings = read((HEADER + RECORD)[:length])
                self.assertFalse(any(section.records for section in sections))
                self.assertEqual(len(warnings), 1)

    def test_a_cut_keeps_the_last_record_where_none_has_a_plain_call(self):
        sections, _ = read(HEADER + "tb0: 1\ntb4: 2\ntb0: 3\ntb4: 4\n")
        self.assertEqual(len(sections[0].records), 2)

    def test_a_malformed_line_is_named(self):
        cases = [
            ("tb0: soon\n", "2: tb0 must be a number of seconds, not 'soon'"),
            ("tb0: nan\n", "2: tb0 must be"),
            ("tb0: 1e999999\n", "2: tb0 must be"),
            ("tb0\n", "2: tb0 must be"),
            ("probe: -1\n", "2: probe must be"),
            ("batch: 0\n", "2: batch must be a positive whole number"),
            ("batch: 1.5\n", "2: batch must be"),
            ("format: 2\n", "2: the log has format 2"),
            ("\n\nrubbish\n", "4: expected a header or 'key: number', not 'rubbish'"),
            ("tb1: 1\n", "2: expected tb0, not tb1"),
            ("tb0: 1\ntb1: 2\nto0: 3\n", "4: expected tb2, not to0"),
            ("tb0: 2\ntb4: 1\n", "3: tb4 is earlier than the tb0"),
            ("tb0: 1\ntb1: 2\n", "4: expected tb2 before the section ends"),
            ("tb0: 1\ntp1: 2\n", "3: tp1 has no tp0"),
            ("tb0: 1\ntp0.a: 2\ntp0.b: 3\n", "4: expected tp1 before tp0"),
            ("tb0: 1\ntp0.a: 2\ntb4: 3\n", "4: expected tp1 before tb4"),
            (END + "tb0: 1\n", "3: expected a header"),
        ]
        for body, message in cases:
            with self.subTest(body), self.assertRaises(LogError) as caught:
                read(HEADER + body + END)
            self.assertIn("add.txt:" + message, str(caught.exception))

    def test_a_damaged_header_does_not_make_a_log_a_stray_file(self):
        with self.assertRaisesRegex(LogError, "add.txt:1: expected a header"):
            read("backend ref\n" + RECORD + END)
