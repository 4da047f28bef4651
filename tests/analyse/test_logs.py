"""Reading one log: what its lines mean, and what happens when they are damaged."""

import unittest

from ivyc_analyse.logs import LogError, Record, Section, read_log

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
            (END + "tb0: 1\n", "3: expected a header"),
        ]
        for body, message in cases:
            with self.subTest(body), self.assertRaises(LogError) as caught:
                read(HEADER + body + END)
            self.assertIn("add.txt:" + message, str(caught.exception))

    def test_a_damaged_header_does_not_make_a_log_a_stray_file(self):
        with self.assertRaisesRegex(LogError, "add.txt:1: expected a header"):
            read("backend ref\n" + RECORD + END)
