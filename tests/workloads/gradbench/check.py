"""Talks to the ivyc-gradbench that is its argument, and compares the answers with models.py."""

import itertools
import json
import random
import subprocess
import sys
import unittest

import models
from models import differences

TOOL = sys.argv.pop(1)


def uniform(*shape):
    return [uniform(*shape[1:]) for _ in range(shape[0])] if shape else random.uniform(-1, 1)


def gradient_by(key, model, problem):
    return differences(lambda value: model({**problem, key: value}), problem[key])


class Session(unittest.TestCase):
    def setUp(self):
        random.seed(1)
        self.ids = itertools.count(5)
        self.tool = subprocess.Popen([TOOL], stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def tearDown(self):
        self.assertEqual(self.tool.communicate()[0], b"")
        self.assertEqual(self.tool.returncode, 0)

    def send(self, kind, **fields):
        message = {"id": next(self.ids), "kind": kind, **fields}
        self.tool.stdin.write(json.dumps(message).encode() + b"\n")
        self.tool.stdin.flush()
        response = json.loads(self.tool.stdout.readline())
        self.assertEqual(response.pop("id"), message["id"])
        return response

    def evaluate(self, name, problem):
        module, function = name.split(".")
        return self.send("evaluate", module=module, function=function, input=problem)

    def assert_close(self, found, expected):
        self.assertIs(type(found), type(expected))
        if isinstance(expected, dict):
            self.assertEqual(found.keys(), expected.keys())
            for key in expected:
                self.assert_close(found[key], expected[key])
        elif isinstance(expected, list):
            self.assertEqual(len(found), len(expected))
            for pair in zip(found, expected):
                self.assert_close(*pair)
        else:
            self.assertAlmostEqual(found, expected, delta=1e-9 + 1e-7 * abs(expected))

    def check(self, name, problem, expected):
        with self.subTest(name):
            response = self.evaluate(name, problem)
            self.assertTrue(response["success"], response.get("error"))
            self.assert_close(response["output"], expected)

    def test_messages(self):
        self.assertEqual(self.send("start"), {"tool": "libivyc"})
        self.assertEqual(self.send("define", module="gmm"), {"success": True})
        self.assertEqual(
            self.send("define", module="ht"), {"success": False, "error": "there is no module 'ht'"}
        )
        self.assertEqual(self.send("analysis", of=1, valid=True), {})

    def test_timings(self):
        def times(**runs):
            timings = self.evaluate("lse.primal", {"x": [0.5] * 1000, **runs})["timings"]
            return [timing["nanoseconds"] for timing in timings if timing["name"] == "evaluate"]

        self.assertEqual(len(times(min_runs=7, min_seconds=0)), 7)
        taken = times(min_runs=1, min_seconds=0.01)
        self.assertLessEqual(sum(taken[:-1]), 1e7)
        self.assertGreaterEqual(sum(taken), 1e7)

    def test_bad_input_fails_and_the_session_goes_on(self):
        for name, problem, error in [
            ("lse.dual", {}, "there is no function 'lse.dual'"),
            ("lse.primal", {}, "'x' lacks a list"),
            ("lse.primal", {"x": [1, "2"]}, "'x' lacks a number"),
            ("lse.primal", {"x": [1], "min_runs": "many"}, "'min_runs' must be an integer"),
            ("ode.primal", {"x": [1], "s": 0}, "'s' must be an integer, at least 1"),
            ("kmeans.cost", {"points": [[1, 2], [3]]}, "'points' has a list of length 1"),
            ("kmeans.cost", {"points": [[1, 2]], "centroids": [[1]]}, "'centroids' has a list"),
            ("hello.square", [], "the input must be a number"),
            ("hello.square", 1e200, "the output holds inf"),
        ]:
            response = self.evaluate(name, problem)
            self.assertFalse(response["success"])
            self.assertIn(error, response["error"])
        self.check("hello.square", 3, 9.0)
        self.check("hello.double", 3, 6.0)

    def test_lse(self):
        x = uniform(5)
        large = {"x": [value + 1000 for value in x]}
        self.check("lse.primal", large, models.lse(x) + 1000)
        self.check("lse.gradient", large, differences(models.lse, x))

    def test_llsq(self):
        x, n = uniform(4), 7
        self.check("llsq.primal", {"x": x, "n": n}, models.llsq(x, n))
        self.check("llsq.gradient", {"x": x, "n": n}, differences(lambda x: models.llsq(x, n), x))

    def test_ode(self):
        x, s = [1.5 + value for value in uniform(6)], 3
        self.check("ode.primal", {"x": x, "s": s}, models.ode(x, s))
        self.check("ode.gradient", {"x": x, "s": s}, differences(lambda x: models.ode(x, s)[-1], x))

    def test_kmeans(self):
        points = uniform(12, 2)
        problem = {"points": points, "centroids": points[:3]}
        self.check("kmeans.cost", problem, models.kmeans(**problem))
        self.check("kmeans.dir", problem, models.kmeans_direction(**problem))

    def test_gmm(self):
        parameters = {"alpha": uniform(2), "mu": uniform(2, 4), "q": uniform(2, 4)}
        parameters["l"] = uniform(2, 6)
        problem = {"d": 4, "k": 2, "n": 5, "m": 2, "gamma": 1.5, "x": uniform(5, 4), **parameters}
        self.check("gmm.objective", problem, models.gmm(problem))
        gradient = {key: gradient_by(key, models.gmm, problem) for key in parameters}
        self.check("gmm.jacobian", problem, gradient)

    def test_lstm(self):
        problem = {"main_params": uniform(4, 12), "extra_params": uniform(3, 3)}
        problem.update(state=uniform(4, 3), sequence=uniform(6, 3))
        self.check("lstm.objective", problem, models.lstm(problem))
        rows = gradient_by("main_params", models.lstm, problem)
        rows += gradient_by("extra_params", models.lstm, problem)
        self.check("lstm.jacobian", problem, [value for row in rows for value in row])

    def test_ba(self):
        n, m, p, point, weight, feature = 2, 3, 20, [0.5, -1, 4], 0.7, uniform(2)
        first_weight = 11 * n + 3 * m
        columns = [*range(11), *range(11 * n, 11 * n + 3), first_weight]
        for rotation in [0.3, -0.2, 0.4], [0, 0, 0]:
            camera = rotation + uniform(8)
            problem = {
                "n": n,
                "m": m,
                "p": p,
                "cam": camera,
                "x": point,
                "w": weight,
                "feat": feature,
            }
            unknowns = [*camera, *point, weight]
            errors = models.reprojection_error(unknowns, feature)
            objective = {
                "reproj_error": {"elements": errors, "repeated": p},
                "w_err": {"element": 1 - weight**2, "repeated": p},
            }
            self.check("ba.objective", problem, objective)
            rows = [
                differences(lambda x, i=i: models.reprojection_error(x, feature)[i], unknowns)
                for i in range(2)
            ]
            jacobian = {
                "rows": [*range(0, 30 * 15, 15), 31 * p],
                "cols": [*columns, *columns, first_weight + p - 1],
                "vals": [*rows[0], *rows[1], -2 * weight],
            }
            self.check("ba.jacobian", problem, jacobian)

    def test_particle(self):
        expected = models.particle(0.1)
        for modes in "ff", "fr", "rf", "rr":
            self.check(f"particle.{modes}", {"w": 0.1}, expected)


unittest.main()
