#!/usr/bin/env python3
"""Writes scalars.tfevents with TensorBoard's own encoder: pip install tensorboard."""

import math
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

# As in test_events.c.
TIME = 1700000000.25
POINTS = [
    ("loss", 0, 2.5),
    ("loss", 127, 0.1),
    ("train/loss", 128, 0.0),
    ("θ ≈ 😀", 2**40, -math.inf),
    ("x" * 121, -1, 1e-40),
    ("x" * 1024, -(2**63), 3.0),
]

with Path(__file__).with_name("scalars.tfevents").open("wb") as file:
    writer = RecordWriter(file)
    writer.write(Event(wall_time=TIME, file_version="brain.Event:2").SerializeToString())
    for tag, step, value in POINTS:
        summary = Summary(value=[Summary.Value(tag=tag, simple_value=value)])
        writer.write(Event(wall_time=TIME, step=step, summary=summary).SerializeToString())
