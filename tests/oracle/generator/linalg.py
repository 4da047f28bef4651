"""The linalg module. PyTorch leaves signs to LAPACK, so the header's rule is applied to them."""

import torch
from promotion import promoted, real


def column_signs(x):
    if x.numel() == 0:
        return x.new_ones(*x.shape[:-2], 1, x.shape[-1])
    return x.detach().take_along_dim(x.abs().argmax(-2, keepdim=True), -2).sign()


def svd(_, x):
    u, s, vh = torch.linalg.svd(x, full_matrices=False)
    signs = column_signs(u)
    return u * signs, s, vh * signs.mT


def qr(_, x):
    q, r = torch.linalg.qr(x)
    signs = torch.where(r.diagonal(0, -2, -1) < 0, -1, 1)
    return q * signs[..., None, :], r * signs[..., None]


def eigh(_, x):
    values, vectors = torch.linalg.eigh(x)
    return values, vectors * column_signs(vectors)


def solve(_, x, b):
    # b is a vector only at rank 1, as in NumPy 2. PyTorch also takes a batch of vectors.
    columns = b[:, None] if b.ndim == 1 else b
    batch = torch.broadcast_shapes(x.shape[:-2], columns.shape[:-2])
    y = torch.linalg.solve(x.expand(*batch, -1, -1), columns.expand(*batch, -1, -1))
    return y[..., 0] if b.ndim == 1 else y


def solve_tridiagonal(_, *xs):
    lower, diagonal, upper, rhs = torch.broadcast_tensors(*xs)
    if rhs.numel() == 0:
        return rhs
    matrix = diagonal.diag_embed() + lower[..., 1:].diag_embed(-1) + upper[..., :-1].diag_embed(1)
    return torch.linalg.solve(matrix, rhs[..., None])[..., 0]


def norm(a, x):
    order, axes, keepdims = (
        {1e300: "fro", 2e300: "nuc"}.get(a.n[0], a.n[0]),
        a.lists[0],
        a.n[1] != 0,
    )
    if axes and len(axes) == 2:
        return torch.linalg.matrix_norm(x, order, axes, keepdims)
    return torch.linalg.vector_norm(x, 2 if order == "fro" else order, axes, keepdims)


def skew(_, vector):
    a, b, c = vector.unbind(-1)
    zero = torch.zeros_like(a)
    return torch.stack([zero, -c, b, c, zero, -a, -b, a, zero], -1).unflatten(-1, (3, 3))


def triangular(x, b, lower):
    return solve(None, x.tril() if lower else x.triu(), b)


def lstsq(_, x, b):
    return torch.linalg.pinv(x, rtol=1e-10) @ b


DEFINITIONS = {
    "svd": real(svd),
    "qr": real(qr),
    "eigh": real(eigh),
    "cholesky": real(lambda _, x: torch.linalg.cholesky(x)),
    "solve": real(solve),
    "inv": real(lambda _, x: torch.linalg.inv(x)),
    "pinv": real(lambda _, x: torch.linalg.pinv(x)),
    "det": real(lambda _, x: torch.linalg.det(x)),
    "solve_tridiagonal": real(solve_tridiagonal),
    "norm": real(norm),
    "vector_to_skew_symmetric_matrix": promoted(skew),
    "solve_triangular": real(lambda a, x, b: triangular(x, b, a.n[0])),
    "cholesky_solve": real(lambda a, b, x: solve(a, x.tril() @ x.tril().mT, b)),
    "lstsq": real(lstsq),
    "slogdet": real(lambda _, x: tuple(torch.linalg.slogdet(x))),
    "matrix_exp": real(lambda _, x: torch.linalg.matrix_exp(x)),
    "diagonal": lambda a: a.x[0].diagonal(a.n[0], -2, -1),
    "diag": lambda a: a.x[0].diag_embed(a.n[0]),
    "trace": promoted(lambda _, x: x.diagonal(0, -2, -1).sum(-1)),
}
