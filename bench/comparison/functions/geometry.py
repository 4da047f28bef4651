"""The geometry functions, as a user of NumPy or PyTorch would write them. Neither has its own."""

from .work import Form, Peers, peers

# In these, `lib` is the peer.
HELPERS = """
def cat(*xs): return lib.concatenate(xs, -1)
def cross(a, b): return lib.linalg.cross(a, b)
def dot(a, b): return (a * b).sum(-1)[..., None]
def unit(q): return q / dot(q, q) ** 0.5
def times(m, v): return (m @ v[..., None])[..., 0]
def join(r, t):
    m = lib.zeros((len(t), 4, 4), dtype=t.dtype)
    m[:, :3, :3], m[:, :3, 3], m[:, 3, 3] = r, t, 1
    return m
def multiply(p, q):
    u, s, v, t = p[:, :3], p[:, 3:], q[:, :3], q[:, 3:]
    return cat(s * v + t * u + cross(u, v), s * t - dot(u, v))
def rotate(q, v):
    t = 2 * cross(q[:, :3], v)
    return v + q[:, 3:] * t + cross(q[:, :3], t)
def slerp(p, q, t):
    cosine = dot(p, q)
    angle = lib.arccos(abs(cosine).clip(0, 0.9999999))
    mixed = lib.sin((1 - t) * angle) * p + lib.sin(t * angle) * lib.sign(cosine) * q
    return mixed / lib.sin(angle)
def nearest(m):
    u, _, vh = lib.linalg.svd(m)
    u[..., 2] *= lib.linalg.det(u @ vh)[:, None]
    return u @ vh
def exp(v, w):
    a, o = dot(w, w)[..., None] ** 0.5, 0 * w[:, 0]
    k = lib.stack((o, -w[:, 2], w[:, 1], w[:, 2], o, -w[:, 0], -w[:, 1], w[:, 0], o), -1)
    k = k.reshape(-1, 3, 3) / a
    s, c, kk = lib.sin(a), 1 - lib.cos(a), k @ k
    rotation = lib.eye(3, dtype=v.dtype) + s * k + c * kk
    return join(rotation, v + times(c / a * k + (1 - s / a) * kk, v))
def log(m):
    parts = m[:, 2, 1] - m[:, 1, 2], m[:, 0, 2] - m[:, 2, 0], m[:, 1, 0] - m[:, 0, 1]
    axis = lib.stack(parts, -1)
    sine, t = dot(axis, axis) ** 0.5, m[:, :3, 3]
    a = lib.arctan2(sine, (m[:, 0, 0] + m[:, 1, 1] + m[:, 2, 2] - 1)[:, None])
    once = cross(u := axis / sine, t)
    return cat(t - a / 2 * once + (1 - a / 2 / lib.tan(a / 2)) * cross(u, once), a * u)
def triangulate(cameras, pixels):
    rows = (pixels[..., None] * cameras[:, 2:] - cameras[:, :2]).reshape(len(pixels), -1, 4)
    a, b = rows[..., :3], rows[..., 3:]
    return -lib.linalg.solve(a.mT @ a, a.mT @ b)
"""


def _in_both(expression: str) -> Peers:
    return peers(Form(expression, f"lib = np{HELPERS}"), Form(expression, f"lib = torch{HELPERS}"))


GEOMETRY = {
    "quaternion_multiply": _in_both("multiply(x, y)"),
    "quaternion_inverse": _in_both("cat(-x[:, :3], x[:, 3:]) / dot(x, x)"),
    "quaternion_rotate": _in_both("rotate(unit(x), y)"),
    "quaternion_slerp": _in_both("slerp(unit(x), unit(y), z[:, None])"),
    "nearest_rotation": _in_both("nearest(x)"),
    "pose": _in_both("join(x, y)"),
    "pose_inverse": _in_both("join(r := x[:, :3, :3].mT, -times(r, x[:, :3, 3]))"),
    "pose_apply": _in_both("y @ x[:3, :3].T + x[:3, 3]"),
    "pose_exp": _in_both("exp(x[:, :3], x[:, 3:])"),
    "pose_log": _in_both("log(x)"),
    "project": _in_both("(s := y @ x.T)[:, :2] / s[:, 2:]"),
    "unproject": _in_both("cat(y * z[:, None], z[:, None]) @ lib.linalg.inv(x).T"),
    "triangulate": _in_both("triangulate(x, y)"),
}
