"""The shapes that people really use."""

from .work import Agreement, Form, Peers, Work, both, peers, spatial

BATCH = 8
STREAM_ELEMENTS = 1 << 25
# ResNet-18's distinct convolutions: the input's side and channels, the output's channels, the
# kernel's side and the stride.
RESNET = (
    (224, 3, 64, 7, 2),
    (56, 64, 64, 3, 1),
    (56, 64, 128, 3, 2),
    (56, 64, 128, 1, 2),
    (28, 128, 128, 3, 1),
    (28, 128, 256, 3, 2),
    (28, 128, 256, 1, 2),
    (14, 256, 256, 3, 1),
    (14, 256, 512, 3, 2),
    (14, 256, 512, 1, 2),
    (7, 512, 512, 3, 1),
)
PRODUCTS = (
    (64, 64, 64),
    (512, 512, 512),
    (2048, 2048, 2048),
    (16, 4096, 1024),
    (100000, 32, 16),
    (1, 4096, 4096),
    (32, 100000, 32),
)


def _convolutions() -> list[Work]:
    listed = []
    for side, taken, given, kernel, stride in RESNET:
        title = f"conv2d {side}x{side}x{taken} to {given}, {kernel}x{kernel}/{stride}"
        tensors = f"x[{BATCH},{side},{side},{taken}] x[{kernel},{kernel},{taken},{given}]"
        settings = f"({stride}) () ({kernel // 2}) 2"
        call = f"F.conv2d(x, y, stride={stride}, padding={kernel // 2})"
        forward = spatial(call, 2, "y = y.permute(3, 2, 0, 1)")
        listed.append(
            Work(title, "ResNet-18 forward", "conv2d", f"{tensors} {settings}", peers("", forward))
        )
        backward = tuple(
            Form(
                f"torch.autograd.grad(({call} * z).sum(), (x, y))",
                f"{form.setup}\nz = torch.empty_like({call}).copy_(z.movedim(-1, 1))\n"
                "x.requires_grad_(); y.requires_grad_()",
                "r[0].movedim(1, -1), r[1].permute(2, 3, 1, 0)",
            )
            for form in forward
        )
        weights = f"x[{BATCH},{side // stride},{side // stride},{given}]"
        arguments = f"{tensors} {weights} {settings}"
        listed.append(
            Work(
                title,
                "ResNet-18 with gradients",
                "conv2d",
                arguments,
                peers("", backward),
                "backward",
            )
        )
    return listed


def _others() -> list[Work]:
    def work(title: str, arguments: str, forms: Peers, form: str = "plain") -> Work:
        return Work(title, "other shapes", title.split()[0], arguments, forms, form)

    listed = [
        work(f"matmul {m}x{k} by {k}x{n}", f"x[{m},{k}] x[{k},{n}]", both("x @ y"))
        for m, k, n in PRODUCTS
    ]
    for name, torch_name in (("sum", "sum"), ("max", "amax"), ("mean", "mean")):
        for axis in range(3):
            forms = peers(f"x.{name}({axis})", f"x.{torch_name}({axis})")
            listed.append(
                work(f"reduce_{name} 64x128x256 over {axis}", f"x[64,128,256] ({axis}) 0", forms)
            )
    square, turned = "x[1000,1000]", "x = x.T"
    attention = "F.scaled_dot_product_attention(x, y, z)"
    softmax = "(e := np.exp(x - x.max(1, keepdims=True))) / e.sum(1, keepdims=True)"
    svd = peers("np.linalg.svd(x)", "torch.linalg.svd(x)", Agreement.SPECTRUM)
    return [
        *listed,
        work("matmul transposed 512", "x[512,512] x[512,512]", both("x @ y", turned), "transposed"),
        work("matmul 256 of 32x32", "x[256,32,32] x[256,32,32]", both("x @ y")),
        work("inv 20000 of 3x3", "w[20000,3,3]", peers("np.linalg.inv(x)", "x.inverse()")),
        work("argmax 1031x997 over 1", "x[1031,997] 1", both("x.argmax(1)")),
        work("add transposed", f"{square} {square}", both("x + y", turned), "transposed"),
        work("add a row", f"{square} x[1000]", both("x + y")),
        work("add a column", f"{square} x[1000,1]", both("x + y")),
        work("add 3 channels", "x[300000,3] x[3]", both("x + y")),
        work("mul a column by a row", "x[1000,1] x[1000]", both("x * y")),
        work("mul a scalar", f"{square} s:2", both("x * 2")),
        work(
            "exp transposed",
            square,
            peers(Form("np.exp(x)", turned), Form("x.exp()", turned)),
            "transposed",
        ),
        work("reshape transposed", f"{square} (-1)", both("x.reshape(-1)", turned), "transposed"),
        work("reduce_sum transposed", f"{square} (1) 0", both("x.sum(1)", turned), "transposed"),
        work("softmax 1024 rows of 1024", "x[1024,1024] 1", peers(softmax, "x.softmax(1)")),
        work("softmax 65536 rows of 10", "x[65536,10] 1", peers(softmax, "x.softmax(1)")),
        work(
            "layer_norm 2048 rows of 768",
            "x[2048,768] (-1) x[768] x[768] 1e-5",
            peers("", "F.layer_norm(x, (768,), y, z)"),
        ),
        work(
            "scaled_dot_product_attention 8x12x128x64",
            "3*x[8,12,128,64] none",
            peers("", attention),
        ),
        work(
            "scaled_dot_product_attention 1x8x1024x64",
            "3*x[1,8,1024,64] none",
            peers("", attention),
        ),
        work(
            "scaled_dot_product_attention 1x12x2048x64, causal",
            "3*x[1,12,2048,64] none 1",
            peers("", "F.scaled_dot_product_attention(x, y, z, is_causal=True)"),
        ),
        work("svd 100000 of 2x2", "x[100000,2,2]", svd),
        work("svd 512x512", "x[512,512]", svd),
    ]


def _direct() -> list[Work]:
    listed = {
        "matmul": "x[1536,1536] x[1536,1536]",
        "svd": "x[512,512]",
        "eigh": "p[512,512]",
        "qr": "x[1024,1024]",
        "cholesky": "p[1024,1024]",
        "solve": "w[1024,1024] x[1024,1024]",
    }
    return [
        Work(
            f"{name} {text.split()[0][1:]}",
            "against OpenBLAS itself",
            name,
            text,
            peers("", ""),
            "direct",
        )
        for name, text in listed.items()
    ]


def _streams() -> list[Work]:
    """Beside a memcpy, on one thread, that reads and writes as many bytes in all."""
    x = f"x[{STREAM_ELEMENTS}]"
    listed = (
        ("neg", x, 2),
        ("relu", x, 2),
        ("add", f"{x} {x}", 3),
        ("mul", f"{x} s:2", 2),
        ("reduce_sum", f"{x} all 0", 1),
        ("reduce_max", f"{x} all 0", 1),
        ("ones_like", x, 1),
    )
    return [
        Work(
            name,
            "against memcpy",
            name,
            text,
            peers(
                Form(
                    "np.copyto(b, a)",
                    f"a, b = np.ones((2, {arrays * STREAM_ELEMENTS // 2}), np.float32)",
                ),
                "",
                Agreement.NONE,
            ),
        )
        for name, text, arrays in listed
    ]


def scaling_work() -> list[Work]:
    """Work that is bound by arithmetic."""
    resnet = f"x[{BATCH},56,56,64] x[3,3,64,64] (1) () (1) 2"
    listed = {
        "matmul 512": "x[512,512] x[512,512]",
        "matmul 1536": "x[1536,1536] x[1536,1536]",
        "conv2d 56x56x64 to 64, 3x3/1": resnet,
        "scaled_dot_product_attention 1x8x1024x64": "3*x[1,8,1024,64] none",
        "tanh": "x[4000000]",
        "pow": "x[1000000]:1:2 x[1000000]",
        "random_normal": "0 1 (1000000)",
        "svd 100000 of 2x2": "x[100000,2,2]",
    }
    return [
        Work(title, "against one thread", title.split()[0], text, peers("", ""), "scaling")
        for title, text in listed.items()
    ]


def real_work() -> list[Work]:
    return _convolutions() + _others() + _direct() + _streams()
