"""Writes tests/onnx/fixtures and tests/fuzz/inputs/onnx. It needs PyTorch, onnx and onnxscript.

Each network is exported by both of PyTorch's exporters. NAME.safetensors holds an input x of
another size than the exporters saw, the output y, and the gradient by x of the sum of y's squares.
"""

from pathlib import Path

import onnx
import torch
import torch.nn.functional as F
from safetensors.torch import save_file
from torch import nn

FIXTURES = Path(__file__).resolve().parent / "fixtures"
FUZZ_INPUTS = FIXTURES.parents[1] / "fuzz" / "inputs" / "onnx"


class Encoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm, self.qkv, self.out = nn.LayerNorm(8), nn.Linear(8, 24), nn.Linear(8, 8)

    def forward(self, x):
        batch, tokens, _ = x.shape
        q, k, v = self.qkv(self.norm(x)).view(batch, tokens, 3, 2, 4).permute(2, 0, 3, 1, 4)
        heads = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + F.gelu(self.out(heads.transpose(1, 2).reshape(batch, tokens, 8)))
        return F.silu(x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-5))


class Vision(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = (
            nn.Conv2d(2, 4, 3, padding=1),
            nn.Conv2d(4, 4, 3, padding=1, groups=2),
        )
        self.norm, self.up = nn.GroupNorm(2, 4), nn.ConvTranspose2d(4, 2, 2, 2)

    def forward(self, x):
        x = F.max_pool2d(self.first(x).relu(), 3, 2, 1)
        x = self.norm(x + self.second(x))
        x = F.interpolate(x, scale_factor=1.5, mode="bilinear", align_corners=True)
        return F.avg_pool2d(self.up(x), 3, 2, 1, ceil_mode=True).flatten(1)


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTM(3, 2, batch_first=True, bidirectional=True)
        self.gru = nn.GRU(4, 3, batch_first=True)

    def forward(self, x):
        return self.gru(self.lstm(x)[0])[0]


class Control(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(3, 3)

    def forward(self, x):
        for _ in range(x.size(0)):
            x = self.layer(x).tanh() if bool(x.sum() > 0) else 0.5 - x
        return x


class Scaled(nn.Module):
    """With scales that a float32 does not hold, a mask and a literal."""

    def __init__(self):
        super().__init__()
        self.temperature = nn.Parameter(torch.tensor(0.7))
        self.register_buffer("mask", torch.full((10, 10), -torch.inf).triu(1))

    def forward(self, x):
        x = 2 * (x * self.temperature + self.mask).softmax(-1)
        parts = [F.interpolate(x, scale_factor=s) for s in (0.6, 0.8, 1.2, 1.7)]
        parts.append(F.interpolate(x, scale_factor=1.05, mode="bilinear"))
        return torch.cat([part.flatten() for part in parts])


def write_network(name, model, seen, tried, symbolic):
    example, names = (torch.randn(seen),), {"input_names": ["x"], "output_names": ["y"]}
    torch.onnx.export(
        torch.jit.script(model) if name == "control" else model.eval(),
        example,
        FIXTURES / f"{name}-old.onnx",
        dynamic_axes={"x": {axis: f"n{axis}" for axis in symbolic}},
        opset_version=14,
        dynamo=False,
        **names,
    )
    if name in ("encoder", "vision", "scaled"):
        free = dict.fromkeys(symbolic, torch.export.Dim.DYNAMIC)
        exported = torch.onnx.export(model, example, dynamic_shapes=(free,), verbose=False, **names)
        proto, data = exported.model_proto, FIXTURES / f"{name}-new.data"
        for node in proto.graph.node:
            del node.metadata_props[:]  # stack traces
        data.unlink(missing_ok=True)
        outside = {"save_as_external_data": True, "location": data.name, "size_threshold": 256}
        onnx.save(proto, FIXTURES / f"{name}-new.onnx", **outside)
    x = torch.randn(tried, requires_grad=True)
    y = model(x)
    y.square().sum().backward()
    tensors = {"x": x.detach(), "y": y.detach().contiguous(), "gradient": x.grad}
    save_file(tensors, FIXTURES / f"{name}.safetensors")


def parsed(body, weights="float[2] w = {1, 2}", ends="(float[2] x) => (float[2] y)"):
    return onnx.parser.parse_model(f'<opset_import: ["" : 17]> g {ends} <{weights}> {{ {body} }}')


def with_weights(dims=(2,), **external):
    model = parsed("y = Add(x, w)")
    weights = model.graph.initializer[0]
    weights.dims[:] = dims
    if external:
        weights.ClearField("float_data")
        weights.data_location = onnx.TensorProto.EXTERNAL
    for key, value in external.items():
        weights.external_data.add(key=key, value=value)
    return model


IMAGE = "(float[1,1,3,3] x) => (float y)"
SMALL_MODELS = {
    "bad-cycle": parsed("a = Add(x, y) y = Relu(a)"),
    "bad-undefined": parsed("y = Add(x, absent)"),
    "bad-twice": parsed("y = Relu(x) y = Tanh(x)"),
    "bad-unsupported": parsed(
        "a = NonZero(x) b = Relu<slope = 1>(x) c = Cast<to = 8>(x) y = Unique(b)"
    ),
    "bad-overflow": with_weights((2**40, 2**40)),
    "bad-large": with_weights((2**33,)),
    "bad-outside": with_weights(location="../outside.data"),
    "bad-absolute": with_weights(location="/dev/zero"),
    "bad-linked": with_weights(location="link.data"),
    "bad-past-end": with_weights((2**33,), location="bad-past-end", offset="4"),
    "good-arithmetic": parsed("a = Mul(x, w) b = Softmax<axis = 0>(a) y = Concat<axis = 0>(a, b)"),
    "good-shapes": parsed(
        "s = Shape(x) a = Expand(x, s) b = Reshape(a, w) c = Pad(b, p) d = Slice(c, i, w)"
        "e = Gather<axis = 1>(d, i) f, g = Split<axis = 1>(e) h = Tile(f, s2) y = Transpose(h)",
        "int64[2] w = {1, 2}, int64[4] p = {0, 1, 1, 0}, int64[2] i = {0, 0}, int64[2] s2 = {2, 2}",
    ),
    "good-windows": parsed(
        "a = Conv<pads = [1, 0, 0, 1], strides = [1, 1]>(x, w) b = ConvTranspose(a, w)"
        'c = Resize<mode = "linear">(b, , s) y = MaxPool<kernel_shape = [2, 2], ceil_mode = 1>(c)',
        "float[1,1,2,2] w = {1, 2, 3, 4}, float[4] s = {1, 1, 2, 1}",
        IMAGE,
    ),
    "good-layers": parsed(
        "a, h = GRU<hidden_size = 1>(x, w, w) b = Gemm<transB = 1>(m, m) c = MatMul(h, a)"
        "d = LayerNormalization(c, s) e = ReduceMax<axes = [0]>(d)"
        'y = Einsum<equation = "ij,...">(b, e)',
        "float[1,3,1] w = {1, 2, 3}, float[1,2] m = {1, 2}, float[1] s = {2}",
        "(float[2,1,1] x) => (float y)",
    ),
    "good-control": parsed(
        "a, all = Loop<body = b (int64 i, bool c, float[2] s) => (bool d, float[2] t, float[2] u)"
        " { d = Identity(c) t = Add(s, x) u = Neg(t) }>(n, yes, x)"
        "y = If<then_branch = p () => (float[2] q) { q = Relu(a) },"
        " else_branch = r () => (float[2] z) { z = Neg(a) }>(yes)",
        "int64 n = {3}, bool yes = {1}",
    ),
}


def main():
    torch.manual_seed(0)
    for folder in (FIXTURES, FUZZ_INPUTS):
        folder.mkdir(exist_ok=True)
    write_network("encoder", Encoder(), (2, 5, 8), (3, 7, 8), (0, 1))
    write_network("vision", Vision(), (2, 2, 9, 10), (3, 2, 9, 10), (0,))
    write_network("recurrent", Recurrent(), (1, 4, 3), (2, 6, 3), (0, 1))
    write_network("control", Control(), (2, 3), (5, 3), (0,))
    policy = nn.Sequential(nn.Linear(13, 16), nn.Tanh(), nn.Linear(16, 4))
    write_network("policy", policy, (1, 13), (1, 13), ())
    write_network("scaled", Scaled(), (1, 1, 10, 10), (1, 1, 10, 10), ())
    draws = "y = Multinomial<sample_size = 2000>(x)"
    onnx.save(parsed(draws, ends="(float[1,3] x) => (int32 y)"), FIXTURES / "sampler.onnx")
    bounds = f"int64 a = {{{2**60}}}, int64 b = {{{2**60 + 3}}}, int64 c = {{1}}"
    onnx.save(parsed("y = Range(a, b, c)", bounds, "() => (int64[3] y)"), FIXTURES / "range.onnx")
    for name, model in SMALL_MODELS.items():
        (FUZZ_INPUTS / name).write_bytes(model.SerializeToString())


if __name__ == "__main__":
    main()
