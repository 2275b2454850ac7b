"""The fair race on Burgers' equation: the `burgers` example's best protocol, and the same in JAX.

Both sides have the network 2-14-14-14-14-14-1 of tanh in double, 3000 points that are redrawn by
residual every ten steps, 400 on the boundary, and Levenberg-Marquardt with geodesic acceleration
and chord corrections. Each draws its own weights and points. JAX carries the derivatives by hand,
keeps J in memory, and takes the symmetric product and the factor from BLAS and LAPACK. Its
compilation is off the clock, and on both sides so is the measuring of the error.
"""

import argparse
import json
import math
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from scipy.linalg import blas, lapack
from scipy.stats import qmc

from deepxde_burgers import reference_solution
from problem import NU, Array, Layers, tanh

jax.config.update("jax_enable_x64", True)

WIDTHS, POINTS, EDGE_WEIGHT = (2, 14, 14, 14, 14, 14, 1), 3000, 10
REDRAW_EVERY, CANDIDATES, CORRECTIONS, ANDERSON_DEPTH = 10, 10, 24, 8
ALONG = np.linspace(0, 4, 400)  # down one wall, across the start, and up the other
EDGE = np.stack([np.clip(ALONG - 2, -1, 1), np.clip(abs(ALONG - 2) - 1, 0, 1)], 1)


def layers_of(theta: Array) -> Layers:
    layers, used = [], 0
    for n, m in zip(WIDTHS, WIDTHS[1:]):
        layers.append(
            (theta[used : used + m * n].reshape(m, n), theta[used + m * n : used + m * (n + 1)])
        )
        used += m * (n + 1)
    return layers


def jets(theta: Array, at: Array) -> tuple[Array, Array]:
    """u and the residual, at one point or at many."""
    (weight, bias), *rest = layers_of(theta)
    z, z_x, mixed = (
        (at * np.array([1, 2]) - np.array([0, 1])) @ weight.T + bias,
        weight[:, 0],
        2 * weight[:, 1],
    )
    for weight, bias in rest:
        a, slope, curvature = tanh(jnp, z)
        mixed = (slope * mixed - NU * curvature * z_x * z_x) @ weight.T
        z, z_x = a @ weight.T + bias, (slope * z_x) @ weight.T
    return z[..., 0], (mixed + z * z_x)[..., 0]


def inner(theta: Array, at: Array) -> Array:
    return jets(theta, at)[1] / math.sqrt(POINTS)


def outer(theta: Array, at: Array) -> Array:
    return (jets(theta, at)[0] + jnp.sin(np.pi * at[..., 0])) * math.sqrt(EDGE_WEIGHT / len(EDGE))


def all_residuals(theta: Array, points: Array) -> Array:
    return jnp.concatenate([inner(theta, points), outer(theta, EDGE)])


def all_gradients(theta: Array, points: Array) -> Array:
    rows = [
        jax.vmap(jax.grad(f), (None, 0))(theta, at) for f, at in [(inner, points), (outer, EDGE)]
    ]
    return jnp.concatenate(rows)


evaluate, residuals, jacobian = map(jax.jit, (jets, all_residuals, all_gradients))


class Step:
    """One linearisation, with the names of include/pinnjet/optim/levenberg_marquardt.hpp."""

    def __init__(self, theta: Array, points: Array) -> None:
        self.theta, self.points = theta, points
        self.r, self.j = self.ahead(0 * theta), np.asarray(jacobian(theta, points))
        self.gram, self.gradient = blas.dsyrk(1, self.j.T), self.r @ self.j

    def ahead(self, step: Array) -> Array:
        return np.asarray(residuals(self.theta - step, self.points))

    def attempt(self, damping: float) -> Array | None:
        """Minus a step that lowers the loss, if this damping gives one."""
        shifted = self.gram.copy("F")
        shifted.flat[:: len(shifted) + 1] += damping
        factor, failed = lapack.dpotrf(shifted, clean=False, overwrite_a=True)
        if failed:
            return None

        def divide(v: Array) -> Array:
            return blas.dtrsv(factor, blas.dtrsv(factor, v, trans=1))

        step = divide(self.gradient)
        bend = divide(4 * (self.ahead(step / 2) + self.ahead(-step / 2) - 2 * self.r) @ self.j)
        if np.linalg.norm(bend) > 0.75 * np.linalg.norm(step):
            return None
        step = step + bend / 2
        r, past = self.ahead(step), []
        for _ in range(CORRECTIONS):
            change = divide(r @ self.j - damping * step)
            past.append((step + change, change))
            ends, changes = (
                np.diff(column[-ANDERSON_DEPTH - 1 :], axis=0) for column in zip(*past)
            )
            mixed = step + change - np.linalg.lstsq(changes.T, change, rcond=1e-6)[0] @ ends
            best, after = r @ r, self.ahead(mixed)
            if not after @ after < best:
                break
            step, r = mixed, after
            if best < 1.02 * (r @ r):
                break
        return step if r @ r < self.r @ self.r else None


def train(seed: int) -> Iterator[Array]:
    """The parameters after each step."""
    random = np.random.default_rng(seed)
    drawn = [
        np.r_[random.normal(0, math.sqrt(2 / (n + m)), m * n), np.zeros(m)]
        for n, m in zip(WIDTHS, WIDTHS[1:])
    ]
    theta, damping, taken = np.concatenate(drawn), 0.0, 0
    points = qmc.LatinHypercube(2, seed=seed).random(POINTS) * [2, 1] - [1, 0]
    while True:
        if taken > 0 and taken % REDRAW_EVERY == 0:
            pool = random.uniform([-1, 0], [1, 1], (CANDIDATES * POINTS, 2))
            sizes = abs(np.asarray(evaluate(theta, pool)[1]))
            keys = random.exponential(size=len(pool)) / (sizes / sizes.mean() + 1)
            points = pool[np.argpartition(keys, POINTS)[:POINTS]]
        linear = Step(theta, points)
        trace, factor = linear.gram.trace(), 2
        damping = min(max(damping or 1e-3 * trace, 1e-17 * trace), trace)
        while (step := linear.attempt(damping)) is None:
            if damping > 1e6 * trace:
                return
            damping, factor = damping * factor, 2 * factor
        theta, damping, taken = theta - step, damping / 3, taken + 1
        yield theta


def jax_seconds(seed: int, goal: float, limit: float) -> float:
    points, exact = reference_solution(None)
    spent, resumed = 0.0, time.perf_counter()
    for theta in train(seed):
        spent += time.perf_counter() - resumed
        if np.linalg.norm(evaluate(theta, points)[0] - exact) <= goal * np.linalg.norm(exact):
            return spent
        if spent > limit:
            break
        resumed = time.perf_counter()
    return math.inf


def pinnjet_seconds(program: Path, seed: int, goal: float, limit: float) -> float:
    with tempfile.TemporaryDirectory() as folder:
        options = [
            "--protocol",
            "best",
            "--seed",
            str(seed),
            "--seconds",
            str(limit),
            "--out",
            folder,
        ]
        subprocess.run([program, *options], check=True, capture_output=True)
        history = json.loads(Path(folder, f"tanh-{seed}-history.json").read_text())
    return min(
        (s for s, error in zip(history["seconds"], history["rel_l2"]) if error <= goal),
        default=math.inf,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("burgers", type=Path, help="the burgers example")
    parser.add_argument("--error", type=float, default=1e-5, help="the relative L2 error to reach")
    parser.add_argument(
        "--seconds", type=float, default=10, help="for pinnjet; JAX has ten times that"
    )
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    list(islice(train(options.seeds), REDRAW_EVERY + 1))  # compiles all that is timed
    ours, theirs = [], []
    for seed in range(options.seeds):
        ours.append(
            pinnjet_seconds(options.burgers.resolve(), seed, options.error, options.seconds)
        )
        theirs.append(jax_seconds(seed, options.error, 10 * options.seconds))
        print(f"seed {seed}: pinnjet {ours[-1]:.2f} s, JAX {theirs[-1]:.2f} s", flush=True)
    ratio = statistics.median(theirs) / statistics.median(ours)
    print(f"By the medians, pinnjet reaches {options.error:g} {ratio:.1f} times sooner.")


if __name__ == "__main__":
    main()
