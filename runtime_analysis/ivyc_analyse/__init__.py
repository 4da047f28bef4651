"""Turns libivyc's timing logs into the overhead of each function.

`logs` reads them, `figures` does the arithmetic, `report` lays the result out and `cli` joins the
three. docs/timing.md gives the log format and the method.
"""
