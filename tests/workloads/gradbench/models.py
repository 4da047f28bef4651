"""The models of GradBench's evals in plain Python, and derivatives by central differences."""

import math


def differences(f, x, step=1e-5):
    """The gradient of f at x, which is a number or nested lists of them."""
    if not isinstance(x, list):
        return (f(x + step) - f(x - step)) / (2 * step)
    return [
        differences(lambda item, i=i: f([*x[:i], item, *x[i + 1 :]]), x[i], step)
        for i in range(len(x))
    ]


def lse(x):
    return math.log(sum(map(math.exp, x)))


def llsq(x, n):
    times = [2 * i / (n - 1) - 1 for i in range(n)]
    errors = [(t > 0) - (t < 0) - sum(c * t**j for j, c in enumerate(x)) for t in times]
    return sum(error**2 for error in errors) / 2


def ode(x, s):
    def rate(y):
        return [a * b for a, b in zip(x, [1, *y])]

    def moved(y, time, k):
        return [a + time * b for a, b in zip(y, k)]

    y, h = [0] * len(x), 2 / s
    for _ in range(s):
        k1 = rate(y)
        k2 = rate(moved(y, h / 2, k1))
        k3 = rate(moved(y, h / 2, k2))
        k4 = rate(moved(y, h, k3))
        for weight, k in (1, k1), (2, k2), (2, k3), (1, k4):
            y = moved(y, weight * h / 6, k)
    return y


def kmeans(points, centroids):
    return sum(min(math.dist(point, c) for c in centroids) ** 2 for point in points)


def kmeans_direction(points, centroids):
    """Newton's method moves each centroid to the mean of its cluster."""
    clusters = [
        [p for p in points if min(centroids, key=lambda c: math.dist(p, c)) is centroid]
        for centroid in centroids
    ]
    return [
        [c - sum(values) / len(cluster) for c, values in zip(centroid, zip(*cluster))]
        for centroid, cluster in zip(centroids, clusters)
    ]


def gmm(problem):
    """The logarithm of the product of the densities themselves."""
    d, gamma = problem["d"], problem["gamma"]
    freedom = d + problem["m"] + 1
    gammas = math.prod(math.gamma((freedom - j) / 2) for j in range(d))
    wishart = (gamma**2 / 2) ** (freedom * d / 2) / (math.pi ** (d * (d - 1) / 4) * gammas)
    prior, mixture = 1, [0] * problem["n"]
    for alpha, mu, q, lower in zip(*(problem[key] for key in ("alpha", "mu", "q", "l"))):
        factor, below = [[0] * d for _ in range(d)], iter(lower)
        for j in range(d):
            for i in range(j, d):
                factor[i][j] = math.exp(q[j]) if i == j else next(below)
        determinant = math.prod(factor[j][j] for j in range(d)) ** 2
        trace = sum(value**2 for row in factor for value in row)
        prior *= (
            wishart * determinant ** ((freedom - d - 1) / 2) * math.exp(-(gamma**2) * trace / 2)
        )
        peak = math.exp(alpha - lse(problem["alpha"])) * math.sqrt(determinant / math.tau**d)
        for i, x in enumerate(problem["x"]):
            whitened = [sum(f * (a - b) for f, a, b in zip(row, x, mu)) for row in factor]
            mixture[i] += peak * math.exp(-(math.hypot(*whitened) ** 2) / 2)
    return math.log(prior * math.prod(mixture))


def lstm(problem):
    def sigmoid(x):
        return 1 / (1 + math.exp(-x))

    main, sequence = problem["main_params"], problem["sequence"]
    in_weights, out_weights, out_biases = problem["extra_params"]
    state, b, loss = [list(row) for row in problem["state"]], len(in_weights), 0
    for row, target in zip(sequence, sequence[1:]):
        scores = []
        for i in range(b):
            x = row[i] * in_weights[i]
            for weights, biases, hidden, cell in zip(
                main[::2], main[1::2], state[::2], state[1::2]
            ):
                forget, let_in, let_out, change = (
                    source * weight + bias
                    for source, weight, bias in zip([x, hidden[i]] * 2, weights[i::b], biases[i::b])
                )
                cell[i] = cell[i] * sigmoid(forget) + sigmoid(let_in) * math.tanh(change)
                x = hidden[i] = sigmoid(let_out) * math.tanh(cell[i])
            scores.append(x * out_weights[i] + out_biases[i])
        normaliser = math.log(2 + sum(map(math.exp, scores)))
        loss += sum(t * (normaliser - score) for t, score in zip(target, scores))
    return loss / (b * (len(sequence) - 1))


def reprojection_error(unknowns, feature):
    """The unknowns are a camera, a point and a weight. It rotates by the exponential series."""
    a, b, c = unknowns[:3]
    focal, u, v, k1, k2 = unknowns[6:11]
    seen = term = [x - centre for x, centre in zip(unknowns[11:14], unknowns[3:6])]
    for order in range(1, 30):
        x, y, z = (value / order for value in term)
        term = [b * z - c * y, c * x - a * z, a * y - b * x]
        seen = [value + more for value, more in zip(seen, term)]
    x, y = seen[0] / seen[2], seen[1] / seen[2]
    scale = focal * (1 + k1 * (x * x + y * y) + k2 * (x * x + y * y) ** 2)
    return [unknowns[14] * (p - f) for p, f in zip([scale * x + u, scale * y + v], feature)]


def particle_miss(w):
    """Points of the plane are complex numbers here, and the force is Coulomb's."""
    charges, x, velocity = [complex(10, 10 - w), 10], 8j, 0.75
    while (x + 0.1 * velocity).imag > 0:
        force = sum((x - charge) / abs(x - charge) ** 3 for charge in charges)
        x, velocity = x + 0.1 * velocity, velocity + 0.1 * force
    return (x.real - x.imag / velocity.imag * velocity.real) ** 2


def particle(w):
    rate, streak = 1e-5, 0
    while True:
        slope = differences(particle_miss, w, 1e-6)
        if min(1, rate) * abs(slope) <= 1e-5:
            return w
        if particle_miss(w - rate * slope) < particle_miss(w):
            w, streak = w - rate * slope, streak + 1
            if streak % 10 == 0:
                rate *= 2
        else:
            rate, streak = rate / 2, 0
