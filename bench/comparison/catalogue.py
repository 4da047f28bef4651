"""What can be compared, and where a checkout of pyhpc-benchmarks keeps it."""

from dataclasses import dataclass

PEERS = ("numpy", "jax", "numba", "pytorch")
SIZES = (4096, 16384, 65536, 262144, 1048576, 4194304)


@dataclass(frozen=True)
class Kernel:
    """An ocean kernel. Its arrays have ivyc-bench's names, in the order that the peers use."""

    name: str
    package: str
    inputs: str
    outputs: str


KERNELS = {
    kernel.name: kernel
    for kernel in (
        Kernel("eos", "equation_of_state", inputs="sa ct p", outputs="dhdt"),
        Kernel(
            "isoneutral",
            "isoneutral_mixing",
            inputs="maskT maskU maskV maskW dxt dxu dyt dyu dzt dzw cost cosu salt temp zt K_iso "
            "K_11 K_22 K_33 Ai_ez Ai_nz Ai_bx Ai_by",
            outputs="K_11 K_22 K_33 Ai_ez Ai_nz Ai_bx Ai_by",
        ),
        Kernel(
            "tke",
            "turbulent_kinetic_energy",
            inputs="u v w maskU maskV maskW dxt dxu dyt dyu dzt dzw cost cosu kbot kappaM mxl forc "
            "forc_tke_surface tke dtke",
            outputs="tke dtke tke_surf_corr",
        ),
    )
}
