"""What can be compared, with which peers, and at what sizes."""

from dataclasses import dataclass, replace
from typing import Optional

PEERS = (
    "numpy",
    "jax",
    "jax-ckpt",
    "numba",
    "pytorch",
    "casadi",
    "scipy",
    "onnxruntime",
    "reading",
    "copying",
)
GPU_PEERS = ("jax", "jax-ckpt", "pytorch", "copying")


@dataclass(frozen=True)
class Family:
    """What workloads share when their size means the same."""

    peers: tuple[str, ...]
    tolerance: float
    cpu_sizes: tuple[int, ...]
    gpu_sizes: tuple[int, ...]
    smallest_size: int = 1
    stepwise: bool = False  # a loop of small steps, timed eager as well as compiled
    # A timing is the mean of calls in a row that take this long, or else of one call. The first
    # after a switch of process is slower by microseconds, and some calls take no more than that.
    burst_seconds: float = 0

    def contests(self, peers: list[str]) -> dict[str, list[str]]:
        """Each of libivyc's modes that is timed, and those of the peers that it is set against."""
        if not self.stepwise:
            return {"compiled": peers}
        return {"eager" if peer == "pytorch" else "compiled": [peer] for peer in peers}


GRIDS = (4096, 16384, 65536, 262144, 1048576, 4194304)
# Random inputs are ill-conditioned: the peers differ among themselves by up to 5e-7. Below the
# smallest size, the grid has one level.
OCEAN = Family(("numpy", "jax", "numba", "pytorch"), 1e-5, GRIDS, GRIDS, smallest_size=65)
# These leave room for another order of summation, and for Winograd's method, but not for TF32.
MATRICES = Family(("pytorch",), 1e-4, (256, 1024), (1024, 4096, 8192))
IMAGES = Family(("pytorch",), 5e-4, (1, 8), (32, 256))
TRAINING = Family(("pytorch",), 1e-3, (64, 256), (64, 1024))
# "copying" only copies, and moves as many bytes in all.
VECTORS = Family(("pytorch", "copying"), 0, (1 << 24,), (1 << 26,))
STEP_PEERS = ("pytorch", "jax")
PROBLEMS = Family(STEP_PEERS, 1e-5, (10,), (10,), stepwise=True)
ROWS = Family(STEP_PEERS, 1e-5, (64,), (64,), stepwise=True)
STEPS = Family(STEP_PEERS, 0, (2000,), (2000,), stepwise=True)
ADAM_STEPS = 100
BURN_IN_BATCHES, BATCHES, EPOCHS = 10, 200, 10


def control_family(*sizes: int, peers: tuple[str, ...] = ("jax", "casadi")) -> Family:
    return Family(peers, 1e-9, sizes, sizes, burst_seconds=0.001)


@dataclass(frozen=True)
class Workload:
    """Its arrays have ivyc-bench's names, in the order that the peers use."""

    name: str
    family: Family
    inputs: str
    outputs: str
    package: Optional[str] = None  # in pyhpc-benchmarks
    batches: int = 0  # that a call trains on, where the size is the batch
    draws: bool = False  # random numbers in the call, which differ from side to side
    weighed: bool = False  # its peak memory is compared too

    @property
    def is_narrow(self) -> bool:
        return self.name.endswith("-bf16")

    def in_bfloat16(self, tolerance: float) -> "Workload":
        family = replace(self.family, tolerance=tolerance)
        return replace(self, name=f"{self.name}-bf16", family=family, weighed=False)


CONTROL = (
    Workload("linearise", control_family(1, 50), inputs="x u", outputs="A B"),
    Workload("riccati", control_family(50), inputs="A B lx lu", outputs="feedback feedforward"),
    Workload("mppi", control_family(1024), inputs="noise", outputs="thrusts"),
    Workload(
        "mppi-drawn", control_family(1024), inputs="like", outputs="thrusts noise", draws=True
    ),
    Workload("arm", control_family(1, 1000), inputs="angles", outputs="J step"),
    Workload(
        "wave",
        control_family(1000, peers=("jax", "jax-ckpt")),
        inputs="c source pulse",
        outputs="gradient",
        weighed=True,
    ),
)

CONVERSIONS = """quaternion_to_matrix matrix_to_quaternion rotation_vector_to_quaternion
    quaternion_to_rotation_vector rotation_vector_to_matrix matrix_to_rotation_vector
    euler_to_matrix matrix_to_euler"""
ROTATIONS = tuple(
    Workload(name, control_family(100_000, peers=("scipy", "jax")), inputs="x", outputs="y")
    for name in CONVERSIONS.split()
)
FOURIER = Workload(
    "fft2", control_family(128, 1000, 1024, peers=("numpy", "jax")), inputs="x", outputs="y"
)
INFERENCE = Family(("onnxruntime", "pytorch"), 1e-4, (1,), (1,))
# The size is the bits of a weight. "reading" only reads as many bytes as the weights take.
GENERATION = Family(("pytorch", "reading"), 1e-4, (32, 16, 8), (32, 16, 8))
TEXT = "input_ids attention_mask token_type_ids"
PRETRAINED = (
    Workload("resnet", INFERENCE, inputs="x", outputs="y"),
    Workload("minilm", INFERENCE, inputs=TEXT, outputs="y"),
    Workload("decode", GENERATION, inputs="prompt bits", outputs="logits tokens"),
    Workload(
        "fine-tune",
        Family(("pytorch",), 1e-4, (8,), (8,)),
        inputs=f"{TEXT} target",
        outputs="y next",
        weighed=True,
    ),
)
MATMUL = Workload("matmul", MATRICES, inputs="a b", outputs="c")
CONV2D = Workload(
    "conv2d", IMAGES, inputs="x0 x1 x2 x3 w0 w1 w2 w3 w4 w5 w6", outputs="y0 y1 y2 y3 y4 y5 y6"
)
CONV2D_GRADIENTS = Workload(
    "conv2d-grad",
    IMAGES,
    inputs=f"{CONV2D.inputs} g0 g1 g2 g3 g4 g5 g6",
    outputs=" ".join(f"y{i} dx{i} dw{i}" for i in range(7)),
)
CNN = Workload("cnn", TRAINING, inputs="images labels dropout", outputs="loss logits", weighed=True)
# Two results may be neighbours in bfloat16, which are 2^-7 apart. A network rounds many times.
FOR_CARDS = (
    Workload("stream", VECTORS, inputs="a b", outputs="c"),
    CONV2D_GRADIENTS,
    MATMUL.in_bfloat16(2e-2),
    CONV2D_GRADIENTS.in_bfloat16(4e-2),  # on a CPU, PyTorch's is 2e-2 from the exact one
    CNN.in_bfloat16(1e-1),
)
GROUPS = {"control": CONTROL, "rotations": ROTATIONS, "pretrained": PRETRAINED}


WORKLOADS = {
    workload.name: workload
    for workload in (
        Workload("eos", OCEAN, inputs="sa ct p", outputs="dhdt", package="equation_of_state"),
        Workload(
            "isoneutral",
            OCEAN,
            inputs="maskT maskU maskV maskW dxt dxu dyt dyu dzt dzw cost cosu salt temp zt K_iso "
            "K_11 K_22 K_33 Ai_ez Ai_nz Ai_bx Ai_by",
            outputs="K_11 K_22 K_33 Ai_ez Ai_nz Ai_bx Ai_by",
            package="isoneutral_mixing",
        ),
        Workload(
            "tke",
            OCEAN,
            inputs="u v w maskU maskV maskW dxt dxu dyt dyu dzt dzw cost cosu kbot kappaM mxl forc "
            "forc_tke_surface tke dtke",
            outputs="tke dtke tke_surf_corr",
            package="turbulent_kinetic_energy",
        ),
        Workload("minimise", PROBLEMS, inputs="starts", outputs="angles"),
        Workload("regression", ROWS, inputs="x y", outputs="w b", batches=EPOCHS * BATCHES),
        Workload("ordering", STEPS, inputs="steps", outputs="x"),
        MATMUL,
        CONV2D,
        CNN,
        *FOR_CARDS,
        *CONTROL,
        *ROTATIONS,
        FOURIER,
        *PRETRAINED,
    )
}
