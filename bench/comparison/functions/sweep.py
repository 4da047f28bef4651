"""The peers' forms of each function, on the timing sweep's inputs."""

import math
import re

from ..catalogue import CONVERSIONS
from .geometry import GEOMETRY
from .work import Agreement, Form, Peers, Work, both, peers, spatial

# These make views or handles, move data between owners, or compile.
COMPUTE_NOTHING = """array to_host scalar scalar_int item to_backend constant reshape contiguous
    transpose swapaxes expand_dims squeeze broadcast_to flip slice unstack split meshgrid variable
    stop_gradient assign seed compile_fn call diagonal"""

SIGNS, RANDOM = Agreement.MAGNITUDES, Agreement.MOMENTS


def _alike(names: str, call: str) -> dict[str, Peers]:
    return {name: peers(f"np.{name}{call}", f"torch.{name}{call}") for name in names.split()}


def _operators(**signs: str) -> dict[str, Peers]:
    return {name: peers(f"x {sign} y", f"x {sign} y") for name, sign in signs.items()}


def _convolution(rank: int) -> Peers:
    """SAME pads a kernel of 2 at the end."""
    filters = "y = y.movedim((-1, -2), (0, 1))"
    return peers("", spatial(f"F.conv{rank}d(x, y, padding='same')", rank, filters))


def _transposed_convolution(rank: int) -> Peers:
    filters = "y = y.movedim((-2, -1), (0, 1))"
    return peers(
        "", spatial(f"F.conv_transpose{rank}d(x, y)", rank, filters, f"r[...{', :2' * rank}]")
    )


_ELEMENTWISE = {
    **_alike("sqrt exp expm1 log log1p sin cos tan sinh cosh tanh square sign", "(x)"),
    **_alike("asin acos atan asinh acosh atanh round floor ceil abs", "(x)"),
    **_alike("isnan isfinite logical_not", "(x)"),
    **_alike("atan2 minimum maximum logical_and logical_or", "(x, y)"),
    **_operators(add="+", sub="-", mul="*", div="/", floor_div="//", pow="**", floormod="%"),
    **_operators(equal="==", not_equal="!=", less="<", less_equal="<="),
    **_operators(greater=">", greater_equal=">="),
    **_alike("log2 isinf", "(x)"),
    **_alike("hypot", "(x, y)"),
    **_operators(bitwise_and="&", bitwise_or="|", bitwise_xor="^"),
    **_operators(shift_left="<<", shift_right=">>"),
    "bitwise_not": both("~x"),
    "elu": peers("np.where(x > 0, x, np.expm1(x))", "F.elu(x)"),
    "hardswish": peers("x * (x + 3).clip(0, 6) / 6", "F.hardswish(x)"),
    "mish": peers("", "F.mish(x)"),
    "neg": both("-x"),
    "clip": peers("x.clip(-1, 1)", "x.clamp(-1, 1)"),
    "where": peers("np.where(x, y, z)", "torch.where(x, y, z)"),
    "cast": peers("x.astype(np.float64)", "x.double()"),
    "allclose": peers("np.allclose(x, y)", "torch.allclose(x, y)"),
    "relu": peers("np.maximum(x, 0)", "torch.relu(x)"),
    "leaky_relu": peers("np.maximum(x, 0.01 * x)", "F.leaky_relu(x)"),
    "sigmoid": peers("1 / (1 + np.exp(-x))", "torch.sigmoid(x)"),
    "softplus": peers("np.logaddexp(x, 0)", "F.softplus(x)"),
    "gelu": peers("", "F.gelu(x)"),
    "silu": peers("x / (1 + np.exp(-x))", "F.silu(x)"),
}

_GENERAL = {
    "zeros": peers("np.zeros(D, np.float32)", "torch.zeros(D)"),
    "ones": peers("np.ones(D, np.float32)", "torch.ones(D)"),
    "full": peers("np.full(D, 2.5, np.float32)", "torch.full((D,), 2.5)"),
    **_alike("zeros_like ones_like tril triu", "(x)"),
    "arange": peers("np.arange(D, dtype=np.float32)", "torch.arange(D, dtype=torch.float32)"),
    "linspace": peers("np.linspace(0, 1, D, dtype=np.float32)", "torch.linspace(0, 1, D)"),
    "identity": peers("np.eye(R, dtype=np.float32)", "torch.eye(R)"),
    "one_hot": peers("np.eye(R, dtype=np.float32)[x]", "F.one_hot(x, R).float()"),
    "set_slice": peers(
        "(c := x.copy()).__setitem__(np.s_[::2], 1) or c",
        "(c := x.clone()).__setitem__(np.s_[::2], 1) or c",
    ),
    # A peer's slice would be a view, so it is copied.
    "dynamic_slice": peers("x[y : y + R].copy()", "x.narrow(0, y, R).clone()"),
    "set_dynamic_slice": peers(
        "(c := x.copy()).__setitem__(np.s_[z : z + R], y) or c",
        "x.slice_scatter(y, 0, z, z + R)",
    ),
    "concatenate": peers("np.concatenate((x, y))", "torch.cat((x, y))"),
    **_alike("stack", "((x, y))"),
    "zero_pad": peers("np.pad(x, 1)", "F.pad(x, (1, 1))"),
    "constant_pad": peers("np.pad(x, 1, constant_values=1)", "F.pad(x, (1, 1), value=1)"),
    **_alike("roll", "(x, 1, 0)"),
    **_alike("tile", "(x, (2,))"),
    "repeat": peers("x.repeat(2)", "x.repeat_interleave(2)"),
    "indices_where": peers("np.argwhere(x)", "x.nonzero()"),
    "cumsum": both("x.cumsum(0)"),
    "cumprod": both("x.cumprod(0)"),
    "argmax": both("x.argmax()"),
    "argmin": both("x.argmin()"),
    # Where only values come back, a sort need not be stable.
    "sort": peers("np.sort(x)", Form("x.sort()", result="r.values")),
    "argsort": peers("x.argsort(kind='stable')", "x.argsort(stable=True)"),
    "top_k": peers("", Form("x.topk(1)", result="r.values")),
    "matmul": both("x @ y"),
    "cross": peers("np.cross(x, y)", "torch.linalg.cross(x, y)"),
    **_alike("einsum", "('ij,j->i', x, y)"),
    "gather": peers("x.take(y)", ("x[y]", "x.index_select(0, y)")),
    "gather_flat": peers("x.take(y)", "x.take(y)"),
    "take_along_axis": peers("np.take_along_axis(x, y, 1)", "x.gather(1, y)"),
    "scatter_into": peers(
        "np.add.at(c := x.copy(), y[:, 0], z) or c", "x.index_add(0, y[:, 0], z)"
    ),
    "pad": peers("np.pad(x, 2, 'reflect')", "F.pad(x[None], (2, 2, 2, 2), 'reflect')"),
    **_alike("searchsorted", "(x, y)"),
    "interp": peers("np.interp(x, y, z)", ""),
    "gather_nd": both("x[y[:, 0]]"),
    "scatter_flat": peers("np.bincount(x, y, D)", "torch.zeros(D).index_add_(0, x, y)"),
    "scatter_nd": peers("np.bincount(x[:, 0], y, D)", "torch.zeros(D).index_add_(0, x[:, 0], y)"),
}

_REDUCTIONS = {
    **{
        f"reduce_{name}": both(f"x.{name}()")
        for name in ["sum", "prod", "mean", "min", "max", "all", "any"]
    },
    "reduce_var": peers("x.var()", "x.var(correction=0)"),
    "reduce_std": peers("x.std()", "x.std(correction=0)"),
    "logsumexp": peers("(m := x.max()) + np.log(np.exp(x - m).sum())", "x.logsumexp(0)"),
    "softmax": peers("(e := np.exp(x - x.max())) / e.sum()", "x.softmax(0)"),
    "log_softmax": peers("(s := x - x.max()) - np.log(np.exp(s).sum())", "x.log_softmax(0)"),
}

_LINALG = {
    **{
        name: peers(f"np.linalg.{name}(x)", f"torch.linalg.{name}(x)", SIGNS)
        for name in ("svd", "qr", "eigh")
    },
    **_alike("linalg.cholesky linalg.inv linalg.pinv linalg.det", "(x)"),
    **_alike("linalg.solve", "(x, y)"),
    **_alike("linalg.slogdet", "(x)"),
    **_alike("diag", "(x)"),
    "solve_triangular": peers("", "torch.linalg.solve_triangular(x, y, upper=False)"),
    "lstsq": peers("", "torch.linalg.lstsq(x, y).solution"),
    "trace": peers("np.linalg.trace(x)", "x.diagonal(0, 1, 2).sum(1)"),
    "norm": peers("np.linalg.norm(x, axis=(-2, -1))", "torch.linalg.matrix_norm(x)"),
    "vector_to_skew_symmetric_matrix": peers(
        Form(
            "np.stack((o, -c, b, c, o, -a, -b, a, o), -1).reshape(-1, 3, 3)",
            "a, b, c = x.T; o = np.zeros_like(a)",
        ),
        Form(
            "torch.stack((o, -c, b, c, o, -a, -b, a, o), -1).view(-1, 3, 3)",
            "a, b, c = x.T; o = torch.zeros_like(a)",
        ),
    ),
    # Neither has a tridiagonal solver, so they are handed the full matrices.
    "solve_tridiagonal": peers(
        Form(
            "np.linalg.solve(a, u[..., None])",
            "a = np.stack((y[:, 0], z[:, 0], x[:, 1], y[:, 1]), -1).reshape(-1, 2, 2)",
            "r[..., 0]",
        ),
        Form(
            "torch.linalg.solve(a, u[..., None])",
            "a = torch.stack((y[:, 0], z[:, 0], x[:, 1], y[:, 1]), -1).view(-1, 2, 2)",
            "r[..., 0]",
        ),
    ),
}

_IMAGE = {
    "bilinear_resample": peers(
        "",
        Form(
            "F.grid_sample(x, y, padding_mode='border', align_corners=True)",
            "x = x.movedim(-1, 1).contiguous(); y = 2 * y - 1",
            "r.movedim(1, -1)",
        ),
    ),
    "gradient_image": peers(
        "np.diff(x, axis=1, append=x[:, -1:]), np.diff(x, axis=2, append=x[:, :, -1:])",
        "x.diff(dim=1, append=x[:, -1:]), x.diff(dim=2, append=x[:, :, -1:])",
    ),
    "stack_images": peers(
        Form(
            "np.array(x).reshape(R, R, 2, 2, 1).transpose(1, 2, 0, 3, 4).reshape(2 * R, 2 * R, 1)",
            "x = list(x)",
        ),
        "",
    ),
    "random_crop": peers(
        Form(
            "view(x, (2, 2), (1, 2))[np.arange(D), rng.integers(0, 2, D), rng.integers(0, 2, D)]",
            "view = np.lib.stride_tricks.sliding_window_view",
        ),
        "",
        RANDOM,
    ),
    "resize": peers(
        "",
        Form("F.interpolate(x, (64, 64), mode='bilinear')", "x = x[None, None, ..., 0]", "r[0, 0]"),
    ),
}

_LAYERS = {
    "linear": peers("x @ y.T + z", "F.linear(x, y, z)"),
    "quantise": peers(
        "", "(x / (s := x.abs().amax(1, keepdim=True) / 127)).round().to(torch.int8), s"
    ),
    "quantised_linear": peers("x @ (y * z).T + u", "F.linear(x, y * z, u)"),
    "cached_attention": peers("", "F.scaled_dot_product_attention(x, y, z)"),
    **{f"conv{rank}d": _convolution(rank) for rank in (1, 2, 3)},
    **{f"conv{rank}d_transpose": _transposed_convolution(rank) for rank in (1, 2, 3)},
    "depthwise_conv2d": peers(
        "", spatial("F.conv2d(x, y, padding='same')", 2, "y = y.movedim(-1, 0)[:, None]")
    ),
    "max_pool": peers("x.max((1, 2))", spatial("F.max_pool2d(x, 2)", 2)),
    "avg_pool": peers("x.mean((1, 2))", spatial("F.avg_pool2d(x, 2)", 2)),
    "lstm_update": peers(
        "",
        Form(
            "layer(x)",
            "layer = torch.nn.LSTM(R, 4, batch_first=True).requires_grad_(False)\n"
            "for p, value in zip(layer.parameters(), (u.T, v.T, w, 0 * w)): p.copy_(value)",
            "r[0], r[1][1]",
        ),
    ),
    "layer_norm": peers(
        "(x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5) * y + z",
        "F.layer_norm(x, (R,), y, z)",
    ),
    "rms_norm": peers(
        "x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-5) * y", "F.rms_norm(x, (R,), y, 1e-5)"
    ),
    "group_norm": peers("", Form("F.group_norm(x, 2, y, z)", "x = x.mT.contiguous()", "r.mT")),
    "batch_norm": peers("", Form("F.batch_norm(x, y, z, u, v, True)", "x = x.view(-1, R)")),
    "dropout": peers(
        "x * (rng.random(D, np.float32) >= 0.5) * np.float32(2)", "F.dropout(x)", RANDOM
    ),
    "scaled_dot_product_attention": peers(
        "",
        (
            "F.scaled_dot_product_attention(x, y, z)",
            Form(
                "F.scaled_dot_product_attention(x, y, z)",
                "x, y, z = (t[None, None] for t in (x, y, z))",
            ),
        ),
    ),
    "cross_entropy": peers("", "F.cross_entropy(x, y)"),
    "binary_cross_entropy": peers("", "F.binary_cross_entropy_with_logits(x, y)"),
}

_GRADIENTS = {
    "assign_slice": peers(
        Form("x.__setitem__(np.s_[::2], 1)", result="x"),
        Form("x.__setitem__(np.s_[::2], 1)", result="x"),
    ),
    "assign_dynamic_slice": peers(
        Form("x.__setitem__(np.s_[z : z + R], y)", result="x"),
        Form("x.narrow(0, z, R).copy_(y)", result="x"),
    ),
    "execute_with_gradients": peers(
        "", Form("(v := (x * x)[0]), *torch.autograd.grad(v, x)", "x.requires_grad_()")
    ),
    "clip_by_global_norm": peers(
        "x * (s := 1 / max(1, np.sqrt(x @ x + y @ y))), y * s",
        "x * (s := 1 / torch.hypot(x.norm(), y.norm()).clamp(min=1)), y * s",
    ),
    "gradient_descent_update": peers(
        Form("y.__isub__(0.01 * z)", result="0.01, y"),
        Form("y.sub_(z, alpha=0.01)", result="0.01, y"),
    ),
    "adam_update": peers(
        "",
        tuple(
            Form(
                "optimiser.step()",
                f"x.grad = y; optimiser = torch.optim.Adam([x], fused={fused})\n"
                "optimiser.state[x] = {'step': v, 'exp_avg': z, 'exp_avg_sq': u}",
                "x",
            )
            for fused in (False, True)
        ),
    ),
}

_AS_COMPLEX = {
    "np": "{0} = {0}.view(np.complex64)[..., 0]",
    "torch": "{0} = torch.view_as_complex({0})",
}


def _on_complex(call: str, operands: str = "x", gives_complex: bool = True) -> Peers:
    """`call` names the peer as {peer}."""
    forms = [
        Form(
            call.format(peer=peer),
            "\n".join(conversion.format(name) for name in operands),
            f"{peer}.stack((r.real, r.imag), -1)" if gives_complex else "r",
        )
        for peer, conversion in _AS_COMPLEX.items()
    ]
    return peers(forms[0], forms[1])


_FOURIER = {
    "fft": _on_complex("{peer}.fft.fft2(x)"),
    "ifft": _on_complex("{peer}.fft.ifft(x)"),
    "rfft": _on_complex("{peer}.fft.rfft2(x)", ""),
    "irfft": _on_complex("{peer}.fft.irfft2(x, (R, R))", gives_complex=False),
    "fft_frequencies": peers("np.fft.fftfreq(D, 0.5)", "torch.fft.fftfreq(D, 0.5)"),
    "complex_mul": _on_complex("x * y", "xy"),
}

_RANDOM = {
    "random_uniform": peers("rng.random(D, np.float32)", "torch.rand(D)", RANDOM),
    "random_normal": peers("rng.standard_normal(D, np.float32)", "torch.randn(D)", RANDOM),
    "randint": peers("rng.integers(0, 100, D)", "torch.randint(100, (D,))", RANDOM),
    "shuffle": peers("rng.permutation(x)", "x[torch.randperm(D)]", RANDOM),
    "multinomial": peers("rng.choice(R, D, p=x / x.sum())", "x.multinomial(D, True)", RANDOM),
}

# The callbacks are those of tools/cases/transforms.c.
_SCALED_SINE = "def f(x, y): return x.sin() * y"
_SCAN = """def scan(state, xs):
    rows = []
    for x in xs:
        rows.append(state * x)
        state = {peer}.sin(state) + x
    return state, {peer}.stack(rows)"""
_WHILE_LOOP = """def loop(state, row, table):
    while row < len(table):
        state, row = {peer}.sin(state) + table[row], row + 1
    return state, row"""
_CUSTOM_GRADIENT = """class Custom(torch.autograd.Function):
    forward = staticmethod(lambda context, x, y: x.sin() * y)"""


def _looping(call: str, definition: str) -> Peers:
    return peers(
        Form(call, definition.format(peer="np")), Form(call, definition.format(peer="torch"))
    )


_TRANSFORMS = {
    "vjp": peers("", Form("(p := torch.func.vjp(f, x, y))[0], *p[1](z)", _SCALED_SINE)),
    "jvp": peers("", Form("torch.func.jvp(f, (x, y), (z, u))", _SCALED_SINE)),
    "jacobian": peers("", Form("f(x, y), torch.func.jacfwd(f)(x, y)", _SCALED_SINE)),
    "hessian": peers(
        "",
        Form(
            "*torch.func.grad_and_value(f)(x)[::-1], torch.func.hessian(f)(x)",
            "def f(x): return (x * y).sin().sum()",
        ),
    ),
    "vmap": peers(
        "",
        Form(
            "torch.vmap(f, randomness='different')(x)",
            "def f(x): return x.sin() * y, torch.rand(R)",
            "r[0]",
        ),
    ),
    "scan": _looping("scan(x, y)", _SCAN),
    "while_loop": _looping("loop(x, y, z)", _WHILE_LOOP),
    "cond": peers("np.sin(y) * z if x > 0 else y - z", "y.sin() * z if x > 0 else y - z"),
    "custom_gradient": peers("", Form("Custom.apply(x, y)", _CUSTOM_GRADIENT)),
    "recompute": peers(
        "",
        Form(
            "checkpoint(f, x, y, use_reentrant=False)",
            f"from torch.utils.checkpoint import checkpoint\n{_SCALED_SINE}",
        ),
    ),
    "external": peers("np.square(x)", "x.square()"),
    "precompute": peers("np.square(x)", "x.square()"),
}

FORMS = {
    name.removeprefix("linalg."): forms
    for table in (
        _ELEMENTWISE,
        _GENERAL,
        _REDUCTIONS,
        _LINALG,
        _IMAGE,
        _LAYERS,
        _GRADIENTS,
        _RANDOM,
        _TRANSFORMS,
        _FOURIER,
        GEOMETRY,
    )
    for name, forms in table.items()
}


def _namesake(name: str, arguments: str) -> Peers:
    """PyTorch's function of the same name, on the operands in order."""
    operands = ", ".join("xyz"[: len(arguments.split())])
    return peers("", f"torch.{name}({operands})")


def sweep_work(functions: dict[str, str], dims: list[int]) -> list[Work]:
    """`functions` has each one's arguments. One with no form here runs PyTorch's namesake."""
    listed = []
    for dim in dims:
        for name, text in functions.items():
            # The conversions of rotations are workloads of their own.
            if name not in COMPUTE_NOTHING.split() + CONVERSIONS.split():
                arguments = re.sub(r"\bR\b", str(math.isqrt(dim)), re.sub(r"\bD\b", str(dim), text))
                forms = FORMS.get(name) or _namesake(name, text)
                listed.append(Work(name, f"DIM {dim}", name, arguments, forms, dim=dim))
    return listed
