"""Writes tests/oracle/expected/jax.bin with JAX, and never calls libivyc.

    make regenerate-oracle-transforms PYTHON=a/python/that/has/jax

test_transforms.c has the same programs under the same names. Each has two records, in the format
of tests/oracle/expected.h: "NAME inputs" and "NAME results". So the inputs are stated only here.
"""

import struct
import zlib
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

jax.config.update("jax_enable_x64", True)

DTYPE_CODES = {"int64": 4, "float64": 6}

# The ways to run a function. Each gives all the inputs that it used, and all its results.


def values(f, xs, draw):
    return xs, f(*xs)


def vjp(f, xs, draw):
    """The cotangents follow the inputs. The float inputs' gradients follow the outputs."""
    ys, pull_back = jax.vjp(f, *xs)
    cotangents = tuple(draw(y.shape) for y in ys)
    grads = [grad for grad in pull_back(cotangents) if grad.dtype != jax.dtypes.float0]
    return [*xs, *cotangents], [ys, grads]


def jvp(f, xs, draw):
    tangents = [draw(x.shape) for x in xs]
    return [*xs, *tangents], jax.jvp(f, xs, tangents)


def jacobian(f, xs, draw):
    return xs, [f(*xs), jax.jacrev(f, range(len(xs)))(*xs)]


def hessian(f, xs, draw):
    """Reverse mode twice, since JAX has no forward mode through a custom_vjp."""
    by = tuple(range(len(xs)))
    grads = jax.grad(lambda *args: f(*args)[0], by)
    return xs, [f(*xs), grads(*xs), jax.jacrev(grads, by)(*xs)]


# Functions with no loop or branch. Like all that follow, they give a tuple.


def layer(w, x):
    return jnp.tanh(w @ x), jnp.sum(jnp.sin(x) * x)


def energy(w, x):
    y, s = layer(w, x)
    return (jnp.sum(y * y) * s,)


def factorised(a, b):
    matrix = a @ a.T + jnp.eye(3)
    return jax.nn.softmax(jnp.linalg.solve(matrix, b)), jnp.linalg.cholesky(matrix)


def wide(x):
    return (jnp.sum(jnp.sin(jnp.cumsum(x, 1)), 1) * jnp.max(x),)


def tall(x):
    return (jnp.sin(jnp.arange(12.0).reshape(3, 4) * x[0]) * jnp.exp(x[1]),)


def scaled_layer(w, scale, x):
    return layer(w, scale * x)


def some_blocks(w, scale, x):
    return jax.jacfwd(scaled_layer, (2, 0))(w, scale, x)


def passed_twice(x):
    """x is both arguments and a captured value, and the second output has no cotangent."""
    _, pull_back = jax.vjp(lambda a, b: (jnp.sin(a) * b * b * x, jnp.exp(a)), x, x)
    return pull_back((jnp.ones_like(x), jnp.zeros_like(x)))


def shared_weights(w, xs):
    return jax.vmap(layer, (None, 0))(w, xs)


def all_pairs(ws, xs):
    return jax.vmap(shared_weights, (0, None))(ws, xs)


def each_gradient(w, xs):
    return jax.vmap(jax.grad(lambda *args: energy(*args)[0], (0, 1)), (None, 0))(w, xs)


def perspective(point):
    return point[:2] / (2 + point[2])


def each_jacobian(points):
    return (jax.vmap(jax.jacrev(perspective))(points),)


# Loops of a fixed length.


def recurrent(w, h, xs, gains, reverse=False):
    """Two carried values, two sliced, two stacked, and w captured."""

    def cell(carried, sliced):
        (h, total), (x, gain) = carried, sliced
        new = jnp.tanh(w @ h + gain * x)
        return (new, total + jnp.sum(new * h)), (new * x, total)

    last, stacked = lax.scan(cell, (h, 0.0), (xs, gains), reverse=reverse)
    return (*last, *stacked)


def recurrent_reversed(*args):
    return recurrent(*args, reverse=True)


def recurrent_batch(*args):
    return jax.vmap(recurrent, (None, None, 0, None))(*args)


def pendulum(angle, speed, stiffness):
    def swing(carried, _):
        angle, speed = carried
        speed = speed - 0.1 * stiffness * jnp.sin(angle)
        return (angle + 0.1 * speed, speed), angle

    last, angles = lax.scan(swing, (angle, speed), length=11)
    return (*last, angles)


def pendulum_loss(*args):
    _, speed, angles = pendulum(*args)
    return (jnp.sum(angles * angles) + jnp.sum(speed),)


def pendulum_stages(angle, speed, stiffnesses):
    def stage(carried, stiffness):
        angle, speed, angles = pendulum(*carried, stiffness)
        return (angle, speed), angles

    last, angles = lax.scan(stage, (angle, speed), stiffnesses)
    return (*last, angles)


# Loops that stop by themselves, and branches.

MOST_STEPS = 12


def is_small(carried):
    return jnp.sum(carried[0] ** 2) < 9


def grow(carried, rate):
    x, steps = carried
    return x * (1 + rate) + 0.1 * jnp.sin(x[::-1]), steps + 1


def growth(x, rate):
    return lax.while_loop(
        lambda carried: is_small(carried) & (carried[1] < MOST_STEPS),
        lambda carried: grow(carried, rate),
        (x, jnp.zeros(())),
    )


def growth_by_scan(x, rate):
    """The same, in a form that JAX can differentiate in reverse."""

    def step(carried, _):
        return lax.cond(is_small(carried), grow, lambda same, _: same, carried, rate), None

    return lax.scan(step, (x, jnp.zeros(())), length=MOST_STEPS)[0]


def branches(x, y):
    """For a negative x[0], the branch that is not taken gives NaN."""
    return lax.cond(
        x[0] > 0, lambda: (jnp.sqrt(x[0]) * y, jnp.sum(x)), lambda: (jnp.sin(x * y), y[1])
    )


def one_at_a_time(f):
    """vmap over the first input, as a loop. JAX's vmap would run both branches of a cond, and
    let a NaN from the wrong one into the gradient."""
    return lambda xs, shared: lax.map(lambda x: f(x, shared), xs)


# Gradients by other means.


@jax.custom_vjp
def mislabelled(a, b):
    """Its rule is that of exp(a b), so differentiating the function itself gives other numbers."""
    return jnp.exp(a * b) + 1


def mislabelled_forward(a, b):
    y = mislabelled(a, b)
    return y, (a, b, y)


def mislabelled_backward(kept, cotangent):
    a, b, y = kept
    return cotangent * y * b, cotangent * y * a


mislabelled.defvjp(mislabelled_forward, mislabelled_backward)


def custom(a, b):
    return (jnp.sum(jnp.sin(mislabelled(a, b))),)


def recomputed(w, x):
    return (jnp.sin(jax.checkpoint(energy)(w, x)[0]),)


# Slices at an offset that is a tensor.


def windows(x, offset):
    """Reads two columns, and writes a function of them over the two that start one later."""
    part = lax.dynamic_slice_in_dim(x, offset, 2, 1)
    return lax.dynamic_update_slice_in_dim(x, jnp.sin(part), offset + 1, 1), part


def windows_batch(x, offsets):
    return jax.vmap(windows, (None, 0))(x, offsets)


def windows_in_turn(x, offsets):
    return lax.scan(windows, x, offsets)


def quadrotor(x, u):
    mass, arm, drag, h = 0.5, 0.175, 0.0245, 0.02
    inertia = jnp.array([0.0023, 0.0023, 0.004])
    up = jnp.array([0.0, 0.0, 1.0])
    lift = up * jnp.sum(u) / mass
    torque = jnp.array(
        [arm * (u[1] - u[3]), arm * (u[2] - u[0]), drag * (u[0] - u[1] + u[2] - u[3])]
    )

    def rate(x):
        w, q, velocity, omega = x[3], x[4:7], x[7:10], x[10:]
        return jnp.hstack(
            [
                velocity,
                -q @ omega / 2,
                (w * omega + jnp.cross(q, omega)) / 2,
                lift + 2 * jnp.cross(q, jnp.cross(q, lift) + w * lift) - 9.81 * up,
                (torque - jnp.cross(omega, inertia * omega)) / inertia,
            ]
        )

    k1 = rate(x)
    k2 = rate(x + h / 2 * k1)
    k3 = rate(x + h / 2 * k2)
    k4 = rate(x + h * k3)
    return (x + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4),)


# An input is a shape, for values that are uniform in [-1, 1), or else the values themselves.
LAYER = [(3, 4), (4,)]
RECURRENT = [(3, 3), (3,), (23, 3), (23,)]
PENDULUM = [(2,), (2,), ()]
GROWING = [[0.5, -0.3], 0.4]
# These take no step, a few, and all that are allowed.
GROWING_BATCH = [[[3.0, 1.0], [1.5, -1.0], [0.01, 0.02], [0.5, 0.3]], 0.4]
SIGNED_BATCH = [[[0.7, -0.2], [-0.4, 0.9], [-1.1, -0.6], [0.2, 0.5]], (2,)]

PROGRAMS = {
    "vjp": (vjp, layer, LAYER),
    "vjp_of_an_input_passed_twice": (vjp, passed_twice, [(3,)]),
    "jvp": (jvp, layer, LAYER),
    "jvp_of_factorisations": (jvp, factorised, [(3, 3), (3,)]),
    "wide_jacobian": (jacobian, wide, [(2, 3)]),
    "tall_jacobian": (jacobian, tall, [(2,)]),
    "jacobian_by_some_inputs": (values, some_blocks, [(3, 4), (), (4,)]),
    "hessian": (hessian, energy, LAYER),
    "nested_vmap": (vjp, all_pairs, [(2, 3, 4), (5, 4)]),
    "vmap_of_gradient": (values, each_gradient, [(3, 4), (5, 4)]),
    "vmap_of_jacobian": (values, each_jacobian, [(2, 3)]),
    "scan": (values, recurrent, RECURRENT),
    "scan_gradient": (vjp, recurrent, RECURRENT),
    "reverse_scan_gradient": (vjp, recurrent_reversed, RECURRENT),
    "scan_jvp": (jvp, recurrent, RECURRENT),
    "vmap_of_scan": (vjp, recurrent_batch, [(3, 3), (3,), (2, 5, 3), (5,)]),
    "scan_by_length_jacobian": (jacobian, pendulum, PENDULUM),
    "scan_hessian": (hessian, pendulum_loss, PENDULUM),
    "nested_scan": (vjp, pendulum_stages, [(2,), (2,), (3,)]),
    "while_loop_gradient": (vjp, growth_by_scan, GROWING),
    "while_loop_jvp": (jvp, growth, GROWING),
    "vmap_of_while_loop": (values, jax.vmap(growth, (0, None)), GROWING_BATCH),
    "vmap_of_while_loop_gradient": (vjp, one_at_a_time(growth_by_scan), GROWING_BATCH),
    "cond_true": (vjp, branches, [[0.7, -0.2], (2,)]),
    "cond_false": (vjp, branches, [[-0.4, 0.9], (2,)]),
    "vmap_of_cond": (vjp, one_at_a_time(branches), SIGNED_BATCH),
    "custom_gradient": (vjp, custom, [(3,), (3,)]),
    "custom_gradient_hessian": (hessian, custom, [(3,), (3,)]),
    "recompute": (hessian, recomputed, LAYER),
    "dynamic_slices": (vjp, windows, [(2, 6), -4]),
    "vmap_of_dynamic_slices": (vjp, windows_batch, [(2, 6), [3, 0, -5]]),
    "scan_of_dynamic_slices": (vjp, windows_in_turn, [(2, 6), [0, 1, 3, -4, 1]]),
    "quadrotor": (jacobian, quadrotor, [(13,), (4,)]),
}


def record(key, arrays):
    body = b""
    for place, x in enumerate(map(np.asarray, jax.tree.leaves(arrays))):
        if not np.isfinite(x).all():
            raise ValueError(f"entry {place} of {key} is not finite")
        code = DTYPE_CODES[x.dtype.name]
        body += struct.pack(f"<cBBB{x.ndim}H", b"r", place, code, x.ndim, *x.shape) + x.tobytes()
    return f"{key}\0".encode() + struct.pack("<I", len(body)) + body


def records_of(name, run, f, inputs):
    # Seeded by name, so that a new program leaves the others' numbers as they were.
    generator = np.random.RandomState(zlib.crc32(name.encode()))

    def draw(shape):
        return jnp.asarray(generator.uniform(-1, 1, shape))

    xs = [draw(x) if isinstance(x, tuple) else jnp.asarray(np.array(x)) for x in inputs]
    used, results = run(f, xs, draw)
    return record(f"{name} inputs", used) + record(f"{name} results", results)


def main():
    contents = b"".join(records_of(name, *program) for name, program in PROGRAMS.items())
    (Path(__file__).parent.parent / "expected" / "jax.bin").write_bytes(contents)
    print(f"{len(PROGRAMS)} programs, from JAX {jax.__version__}")


if __name__ == "__main__":
    main()
