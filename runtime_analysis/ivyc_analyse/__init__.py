"""Turns libivyc's timing logs into tables, advice, pictures and comparisons.

`tree` finds and reads the logs, `analysis` and `compare` do the arithmetic, and `cli` hands the
result to `terminal`, `export`, `page`, `plot`, `trace` or `compare_report`. docs/timing-logs.md
gives the log format and the method.
"""
