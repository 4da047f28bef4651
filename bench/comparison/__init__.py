"""The parts of bench/compare."""


class CompareError(Exception):
    """A failure that the user can mend, told in one line."""


class NoPeerError(CompareError):
    """There is nothing to compare libivyc with."""
