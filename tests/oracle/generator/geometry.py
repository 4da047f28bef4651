"""The geometry module. SciPy gives the rotations. It has no gradients, so those come from the
textbook's formulas in PyTorch, whose values must agree with SciPy's. A gradient by a matrix also
says what happens to one that is no rotation, so there the formula has to be libivyc's choice."""

import torch
from linalg import skew
from promotion import real
from scipy.spatial.transform import RigidTransform, Rotation, Slerp


def checked(formula, by_scipy):
    def definition(a, *xs):
        y = formula(a, *xs)
        value = torch.tensor(by_scipy(a, *(x.detach().numpy().copy() for x in xs)))
        assert torch.allclose(y, value, atol=1e-5 if a.dtype == "float32" else 1e-12)
        return y + (value - y).detach()

    return real(definition)


def length(x):
    return x.norm(dim=-1, keepdim=True)


def times(matrix, vector):
    return (matrix @ vector[..., None])[..., 0]


def multiply(_, p, q):
    p, q = torch.broadcast_tensors(p, q)
    u, s, v, t = p[..., :3], p[..., 3:], q[..., :3], q[..., 3:]
    return torch.cat([s * v + t * u + u.cross(v, -1), s * t - (u * v).sum(-1, keepdim=True)], -1)


def inverse(_, q):
    return q * q.new_tensor([-1, -1, -1, 1]) / length(q) ** 2


def slerp(_, p, q, t):
    p, q, t = p / length(p), q / length(q), t[..., None]
    cosine = (p * q).sum(-1, keepdim=True)
    angle = cosine.abs().acos()
    return (((1 - t) * angle).sin() * p + (t * angle).sin() * cosine.sign() * q) / angle.sin()


def scipy_slerp(_, starts, end, fractions):
    turns = [Slerp([0, 1], Rotation.from_quat([p, end]))(t) for p, t in zip(starts, fractions)]
    return Rotation.concatenate(turns).as_quat()


def to_vector(_, q):
    sine = length(q[..., :3])
    return q[..., :3] * 2 * (sine / q[..., 3:]).atan() / sine


def vector_to_quaternion(_, v):
    q = torch.cat([v / length(v) * (length(v) / 2).sin(), (length(v) / 2).cos()], -1)
    return q * q[..., 3:].sign()


def vector_to_matrix(a, v):
    return torch.linalg.matrix_exp(skew(a, v))


def to_matrix(a, q):
    return vector_to_matrix(a, to_vector(a, q))


def matrix_to_quaternion(_, m):
    trace = m.diagonal(0, -2, -1).sum(-1)[..., None, None]
    axial = (m - m.mT)[..., [2, 0, 1], [1, 2, 0]][..., None]
    top = torch.cat([m + m.mT + (1 - trace) * torch.eye(3), axial], -1)
    table = torch.cat([top, torch.cat([axial.mT, 1 + trace], -1)], -2)
    best = table.diagonal(0, -2, -1).argmax(-1)[..., None, None]
    q = table.take_along_dim(best, -2)[..., 0, :]
    return q / length(q) * q[..., 3:].sign()


def matrix_to_vector(a, m):
    return to_vector(a, matrix_to_quaternion(a, m))


def turn_about(letter, angle):
    axis = torch.eye(3, dtype=angle.dtype)["xyz".index(letter.lower())]
    return vector_to_matrix(None, angle[..., None] * axis)


def euler_to_matrix(a, angles):
    m = torch.eye(3, dtype=angles.dtype)
    for letter, angle in zip(a.text, angles.unbind(-1)):
        m = m @ turn_about(letter, angle) if letter.isupper() else turn_about(letter, angle) @ m
    return m


def matrix_to_euler(a, m):
    if a.text == "ZYX":
        third = m[..., 2, 1].atan2(m[..., 2, 2])
        second = (-m[..., 2, 0]).atan2(length(m[..., 2, 1:])[..., 0])
        rest = m @ turn_about("x", -third)
        first = (-rest[..., 0, 1]).atan2(rest[..., 1, 1])
    else:
        assert a.text == "zxz"
        third = m[..., 0, 2].atan2(-m[..., 1, 2])
        second = length(m[..., :2, 2])[..., 0].atan2(m[..., 2, 2])
        rest = turn_about("z", -third) @ m
        first = (-rest[..., 0, 1]).atan2(rest[..., 0, 0])
    return torch.stack([first, second, third], -1)


def nearest_rotation(_, m):
    """Newton's iteration for the polar factor, which needs a positive determinant."""
    assert (m.det() > 0).all()
    for _ in range(30):
        m = (m + m.inverse().mT) / 2
    return m


def pose(_, rotation, translation):
    batch = torch.broadcast_shapes(rotation.shape[:-2], translation.shape[:-1])
    top = torch.cat([rotation.expand(*batch, 3, 3), translation.expand(*batch, 3)[..., None]], -1)
    return torch.cat([top, top.new_tensor([0, 0, 0, 1]).expand(*batch, 1, 4)], -2)


def pose_inverse(a, m):
    return pose(a, m[..., :3, :3].mT, -times(m[..., :3, :3].mT, m[..., :3, 3]))


def pose_exp(a, twist):
    generator = pose(a, skew(a, twist[..., 3:]), twist[..., :3])
    return torch.linalg.matrix_exp(generator - torch.diag(twist.new_tensor([0, 0, 0, 1])))


def pose_log(a, m):
    turn = matrix_to_vector(a, m[..., :3, :3])
    units = torch.eye(3, dtype=m.dtype)
    moves = [pose_exp(a, torch.cat([u.expand_as(turn), turn], -1))[..., :3, 3] for u in units]
    return torch.cat([times(torch.stack(moves, -1).inverse(), m[..., :3, 3]), turn], -1)


def angular_first(twists):
    """SciPy's order, and back."""
    return twists[..., [3, 4, 5, 0, 1, 2]]


def affine(m, points):
    return times(m[..., :3, :3], points) + m[..., :3, 3:].sum(-1)


def project(_, camera, points):
    seen = affine(camera, points)
    return seen[..., :2] / seen[..., 2:]


def unproject(_, camera, pixels, depths):
    seen = torch.cat([pixels, torch.ones_like(pixels[..., :1])], -1) * depths[..., None]
    return times(camera[..., :3].inverse(), seen - camera[..., 3:].sum(-1))


def triangulate(_, cameras, pixels):
    cameras = cameras / length(cameras[..., 2:, :3])
    rows = (pixels[..., None] * cameras[..., 2:, :] - cameras[..., :2, :]).flatten(-3, -2)
    return -times(torch.linalg.pinv(rows[..., :3]), rows[..., 3])


from_quat, from_matrix, from_rotvec = Rotation.from_quat, Rotation.from_matrix, Rotation.from_rotvec

DEFINITIONS = {
    "quaternion_multiply": real(multiply),
    "quaternion_inverse": real(inverse),
    "quaternion_rotate": checked(
        lambda a, q, v: times(to_matrix(a, q), v), lambda _, q, v: from_quat(q).apply(v)
    ),
    "quaternion_slerp": checked(slerp, scipy_slerp),
    "quaternion_to_matrix": checked(to_matrix, lambda _, q: from_quat(q).as_matrix()),
    "matrix_to_quaternion": checked(
        matrix_to_quaternion, lambda _, m: from_matrix(m).as_quat(True)
    ),
    "rotation_vector_to_quaternion": checked(
        vector_to_quaternion, lambda _, v: from_rotvec(v).as_quat(True)
    ),
    "quaternion_to_rotation_vector": checked(to_vector, lambda _, q: from_quat(q).as_rotvec()),
    "rotation_vector_to_matrix": checked(vector_to_matrix, lambda _, v: from_rotvec(v).as_matrix()),
    "matrix_to_rotation_vector": checked(matrix_to_vector, lambda _, m: from_matrix(m).as_rotvec()),
    "euler_to_matrix": checked(
        euler_to_matrix, lambda a, x: Rotation.from_euler(a.text, x).as_matrix()
    ),
    "matrix_to_euler": checked(matrix_to_euler, lambda a, m: from_matrix(m).as_euler(a.text)),
    "nearest_rotation": checked(nearest_rotation, lambda _, m: from_matrix(m).as_matrix()),
    "pose": real(pose),
    "pose_inverse": checked(
        pose_inverse, lambda _, m: RigidTransform.from_matrix(m).inv().as_matrix()
    ),
    "pose_apply": real(lambda _, m, points: affine(m, points)),
    "pose_exp": checked(
        pose_exp, lambda _, x: RigidTransform.from_exp_coords(angular_first(x)).as_matrix()
    ),
    "pose_log": checked(
        pose_log, lambda _, m: angular_first(RigidTransform.from_matrix(m).as_exp_coords())
    ),
    "project": real(project),
    "unproject": real(unproject),
    "triangulate": real(triangulate),
}
