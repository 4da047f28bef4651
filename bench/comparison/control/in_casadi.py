"""The workloads in CasADi. One knot, step or pose is an SX graph with its common subexpressions
merged, and the generated C loops over those.

CasADi's matrices are column-major. So an array [n, ...] is a matrix with a column for each of the
n, which holds the rest in row-major order."""

import functools
import importlib
from typing import Any

import numpy as np

from ..arrays import Arrays
from ..catalogue import Workload
from . import models
from .generated import GeneratedCode
from .models import INPUTS, STATES

ca = importlib.import_module("casadi")
SX, MX = ca.SX, ca.MX

# A function, and the shapes of its outputs as NumPy has them.
Built = tuple[Any, list[tuple[int, ...]]]


def merged(name: str, inputs: list[Any], outputs: list[Any]) -> Any:
    columns = [ca.densify(ca.vec(output.T)) for output in outputs]
    return ca.Function(name, inputs, columns, {"cse": True})


def matrix(column: Any, rows: int) -> Any:
    return ca.reshape(column, -1, rows).T


def solve_symmetric(a: Any, b: Any) -> Any:
    """This takes fewer operations than ca.solve, which uses QR."""
    return ca.ldl_solve(b, *ca.ldl(ca.tril2symm(ca.tril(ca.densify(a))), False))


def quadrotor_step(state: Any, u: Any) -> Any:
    up, inertia = ca.DM(models.UP), ca.DM(models.INERTIA)
    lift, torque = up / models.MASS * ca.sum1(u), ca.DM(models.LEVERS) @ u

    def rate(x: Any) -> Any:
        w, q, velocity, omega = x[3], x[4:7], x[7:10], x[10:]
        dw, dq = -0.5 * ca.dot(q, omega), 0.5 * (w * omega + ca.cross(q, omega))
        dv = lift + 2 * ca.cross(q, ca.cross(q, lift) + w * lift) - models.GRAVITY * up
        domega = (torque - ca.cross(omega, inertia * omega)) / inertia
        return ca.vertcat(velocity, dw, dq, dv, domega)

    return models.rk4(rate, state)


def linearise(knots: int) -> Built:
    x, u = SX.sym("x", STATES), SX.sym("u", INPUTS)
    ab = ca.jacobian(quadrotor_step(x, u), ca.vertcat(x, u))
    at_knot = merged("at_knot", [x, u], [ab[:, :STATES], ab[:, STATES:]])
    return at_knot.map(knots), [(knots, STATES, STATES), (knots, STATES, INPUTS)]


def riccati_step() -> Any:
    lengths = (STATES, STATES * STATES, STATES * STATES, STATES * INPUTS, STATES, INPUTS)
    inputs = [SX.sym(f"in{i}", length) for i, length in enumerate(lengths)]
    v, lx, lu = inputs[0], *inputs[4:]
    hessian, a, b = (matrix(column, STATES) for column in inputs[1:4])
    btv = b.T @ hessian
    quu, qux = 0.1 * SX.eye(INPUTS) + btv @ b, btv @ a
    gains = -solve_symmetric(quu, ca.horzcat(qux, lu + b.T @ v))
    feedback, feedforward = gains[:, :-1], gains[:, -1]
    hessian = SX.eye(STATES) + a.T @ hessian @ a + qux.T @ feedback
    v = lx + a.T @ v + qux.T @ feedforward
    return merged("step_back", inputs, [v, (hessian + hessian.T) / 2, feedback, feedforward])


def riccati(knots: int) -> Built:
    a, b = MX.sym("A", STATES * STATES, knots), MX.sym("B", STATES * INPUTS, knots)
    lx, lu = MX.sym("lx", STATES, knots + 1), MX.sym("lu", INPUTS, knots)
    backwards = [x[:, ::-1] for x in (a, b, lx[:, :-1], lu)]
    sweep = riccati_step().mapaccum("sweep", knots, 2)
    gains = sweep(lx[:, -1], 10 * np.eye(STATES).ravel(), *backwards)[2:]
    function = ca.Function("riccati", [a, b, lx, lu], [x[:, ::-1] for x in gains])
    return function, [(knots, INPUTS, STATES), (knots, INPUTS)]


def mppi(rollouts: int) -> Built:
    carried, kick = SX.sym("carried", STATES + 1), SX.sym("kick", INPUTS)
    x = quadrotor_step(carried[:-1], models.HOVER + kick)
    fly = merged("fly", [carried, kick], [ca.vertcat(x, carried[-1] + ca.sumsqr(x - models.GOAL))])

    kicks = MX.sym("kicks", INPUTS, models.MPPI_STEPS)
    last = fly.fold(models.MPPI_STEPS)(np.append(models.START, 0), kicks)
    rollout = ca.Function("rollout", [kicks], [last[-1]])

    noise = MX.sym("noise", kicks.numel(), rollouts)
    costs = rollout.map(rollouts)(ca.reshape(noise, INPUTS, -1)).T
    weights = ca.exp((ca.mmin(costs) - costs) / models.TEMPERATURE)
    mean = models.HOVER + noise @ (weights / ca.sum1(weights))
    return ca.Function("mppi", [noise], [mean]), [(models.MPPI_STEPS, INPUTS)]


def arm(poses: int) -> Built:
    def pose_at(angles: Any) -> Any:
        links = (
            ca.blockcat(models.link_rows(ca.cos(angle), ca.sin(angle), joint))
            for angle, joint in zip(ca.vertsplit(angles), models.JOINTS.tolist())
        )
        return ca.vec(functools.reduce(ca.mtimes, links)[:3, :].T)

    joints = len(models.JOINTS)
    angles = SX.sym("angles", joints)
    r = pose_at(angles) - pose_at(ca.DM(models.TARGET_ANGLES))
    j = ca.jacobian(r, angles)
    step = -solve_symmetric(j.T @ j + models.DAMPING * SX.eye(joints), j.T @ r)
    at_pose = merged("at_pose", [angles], [j, step])
    return at_pose.map(poses), [(poses, *j.shape), (poses, joints)]


BUILDERS = {
    "linearise": linearise,
    "riccati": riccati,
    "mppi": mppi,
    "mppi-drawn": mppi,
    "arm": arm,
}


class Program:
    def __init__(self, workload: Workload, peer: str, inputs: Arrays) -> None:
        arguments = [array.copy() for array in inputs.values()]
        function, shapes = BUILDERS[workload.name](len(arguments[0]))
        outputs = [np.empty(shape) for shape in shapes]
        self._results = outputs + arguments if workload.draws else outputs
        deviation = models.DEVIATION if workload.draws else 0
        self._code = GeneratedCode(function, arguments, outputs, deviation)

    def results(self) -> list[Any]:
        self._code.time_burst(0)
        return self._results

    def time_burst(self, duration: float) -> float:
        return self._code.time_burst(duration)
