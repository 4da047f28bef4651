"""Loads ./model.so, built from what casadi_model.c exports, and compares it with NumPy."""

import casadi
import numpy as np

model = casadi.external("model_casadi", "./model.so")
assert [model.size_in(i) for i in range(model.n_in())] == [(2, 3), (3, 1), (1, 1), (6, 4)]
assert [model.size_out(i) for i in range(model.n_out())] == [(2, 1), (2, 3), (6, 4)]

a = np.array([[1.0, 2, 3], [4, 5, 7]])
x = np.array([0.3, -1.1, 2.5])
cube = np.arange(24.0).reshape(2, 3, 4)
product, scaled, sums = model(a, x, -1, cube.reshape(6, 4))
np.testing.assert_allclose(product.full().ravel(), a @ np.sin(x), rtol=1e-14)
np.testing.assert_array_equal(scaled.full(), a * x[-1])
np.testing.assert_array_equal(sums.full(), cube.cumsum(0).reshape(6, 4))

# Inside an expression, CasADi passes NULL for inputs with no entries and for unused outputs.
symbol = casadi.MX.sym("x", 3)
outer = casadi.Function("outer", [symbol], [model(a, symbol, casadi.MX(1, 1), casadi.MX(6, 4))[1]])
np.testing.assert_array_equal(outer(x).full(), a * x[0])

try:
    model(a, x, 3, cube.reshape(6, 4))
except RuntimeError:
    print("all agree")
