"""Writes logs with known contents, in the format of docs/timing-logs.md. Times are in ns."""

END = "end of analysis\n"
US, MS, SECOND = 10**3, 10**6, 10**9
START = 1000 * SECOND


def seconds(nanoseconds):
    return f"{nanoseconds // SECOND}.{nanoseconds % SECOND:09}"


def stamps(*pairs):
    return "".join(f"{key}: {seconds(START + time)}\n" for key, time in pairs)


def section(calls, total, backend=0, adaptation=0, *, on="openblas", probe=0, more="", **keys):
    """Each call has one backend pair, and one adaptation pair if there is any adaptation."""
    adapted = calls if adaptation else 0
    return (
        f"<backend '{on}'>\nformat: 1\nprobe: {seconds(probe)}\nbatch: 1\n"
        + "".join(f"{key}: {value}\n" for key, value in {"thread": 0, **keys}.items())
        + f"calls: {calls}\ntotal: {seconds(total)}\ntotal_backend: {seconds(backend)}\n"
        f"total_adaptation: {seconds(adaptation)}\nintervals: {3 * calls + 2 * adapted}\n"
        f"backend_intervals: {calls}\nadaptation_intervals: {adapted}\n{more}"
    )


def cause(name, count, total):
    return f"cause.{name}.count: {count}\ncause.{name}.total: {seconds(total)}\n"


def part(name, calls, total):
    key = f"part.{name}"
    return f"{key}.calls: {calls}\n{key}.total: {seconds(total)}\n{key}.intervals: {calls}\n"


def region(name, number, calls, total, parent=None, more="", thread=0):
    above = f"parent: {parent}\n" if parent else ""
    return (
        f"<region '{name}'>\nnumber: {number}\n{above}thread: {thread}\ncalls: {calls}\n"
        f"total: {seconds(total)}\n{more}"
    )


def run(functions, length=SECOND, *, at="120000", pid=7, start=0, whole=None, more="", **keys):
    """The files of one process, by their paths. `functions` maps DIM/module/name to sections."""
    folder = f"runs/20260102T{at}Z-{pid}"
    head = {"format": 1, "pid": pid, "finished": 1, **keys}
    text = f"<run '{head.pop('program', 'model')}'>\n"
    text += "".join(f"{key}: {value}\n" for key, value in head.items())
    until = start + (length if whole is None else whole)
    text += stamps(("start", start), ("end", start + length), ("whole_until", until))
    logs = {f"{folder}/{name}.txt": sections + END for name, sections in functions.items()}
    return {f"{folder}/run.txt": text + more + END, **logs}


def sweep(times, yardsticks=(5 * US,) * 4, dim=100, on="ref"):
    """The files of a sweep. `times` has each function's time: one, or one for each round."""
    logs, readings, now = dict.fromkeys(times, ""), "<backend 'yardstick'>\n", 0

    def record(length):
        nonlocal now
        begin, now = now, now + 2 * length + 20
        slot = [("tb1", begin + length // 4), ("tb2", begin + length)]
        plain = [("tt0", begin + length), ("tt1", begin + 2 * length)]
        return stamps(("tb0", begin), *slot, ("tb4", begin + length), *plain)

    for turn, yardstick in enumerate(yardsticks):
        for name, time in times.items():
            readings += record(yardstick)
            length = time if isinstance(time, int) else time[turn]
            logs[name] += f"<backend '{on}'>\n" + "".join(record(length) for _ in range(3))
            readings += record(yardstick)
    files = {f"{dim}/math/{name}.txt": text + END for name, text in logs.items()}
    return {**files, f"{dim}/yardstick.log": readings + END}
