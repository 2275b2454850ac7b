"""Races DeepXDE's physics-informed operator example with pinnjet's `operator`, to equal error.

The settings are those of DeepXDE's diff_rec_aligned_zcs_pideeponet.py, the faster of its two forms
of this problem: 1000 sources at 50 sensors in batches of 50, 200 + 40 + 20 points, two networks of
three layers of 128, and Adam at 5e-4. It runs on PyTorch; requirements-deepxde.txt lists what it
needs. Each side's error is the mean relative one over 100 unseen sources, off the clock.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from scipy.integrate import solve_ivp

from problem import Array

CELLS, SENSORS, ITERATIONS_PER_ROW = 392, 50, 100


def unseen(count: int) -> tuple[Array, Array, Array]:
    """Sources at the sensors, points, and the solutions there."""
    x, times = np.linspace(0, 1, CELLS + 1), np.linspace(0, 1, 21)
    variances, shapes = np.linalg.eigh(np.exp(-(np.subtract.outer(x, x) ** 2) / 0.08))
    sources = (
        np.random.default_rng(1).normal(size=(count, 16))
        @ (shapes[:, -16:] * np.sqrt(variances[-16:])).T
    )

    def solution(f: Array) -> Array:
        def rate(_: float, u: Array) -> Array:
            return 0.01 * (np.diff(np.pad(u, 1), 2) * CELLS**2 + u * u) + f[1:-1]

        found = solve_ivp(
            rate,
            (0, 1),
            np.zeros(CELLS - 1),
            "LSODA",
            times,
            rtol=1e-7,
            atol=1e-9,
            lband=1,
            uband=1,
        )
        return found.y[3::4].ravel()

    points = np.stack(np.meshgrid(x[4:-1:4], times, indexing="ij"), -1).reshape(-1, 2)
    return sources[:, :: CELLS // (SENSORS - 1)], points, np.array([solution(f) for f in sources])


def make_model(threads: int) -> Any:
    os.environ |= {"DDE_BACKEND": "pytorch", "CUDA_VISIBLE_DEVICES": ""}
    import deepxde as dde
    import torch

    torch.set_num_threads(threads)
    dde.config.set_random_seed(0)

    def residual(at: Array, u: Array, source: Array) -> Array:
        partial = dde.zcs.LazyGrad(at, u).compute
        return partial((0, 1)) - 0.01 * partial((2, 0)) - 0.01 * u**2 - source

    shapes = dde.geometry
    domain = shapes.GeometryXTime(shapes.Interval(0, 1), shapes.TimeDomain(0, 1))
    conditions = [
        kind(domain, lambda _: 0, lambda _, on: on) for kind in (dde.icbc.DirichletBC, dde.icbc.IC)
    ]
    pde = dde.data.TimePDE(
        domain, residual, conditions, num_domain=200, num_boundary=40, num_initial=20, num_test=500
    )
    sensors = np.linspace(0, 1, SENSORS)[:, None]
    data = dde.zcs.PDEOperatorCartesianProd(
        pde, dde.data.GRF(length_scale=0.2), sensors, 1000, [0], num_test=100, batch_size=50
    )
    net = dde.nn.DeepONetCartesianProd(
        [SENSORS, 128, 128, 128], [2, 128, 128, 128], "tanh", "Glorot normal"
    )
    model = dde.zcs.Model(data, net)
    model.compile("adam", lr=5e-4)
    return model


def run_deepxde(seconds: float, threads: int) -> tuple[float, float]:
    """Its least error, and the seconds that it took to that."""
    sources, points, exact = unseen(100)
    model = make_model(threads)
    import deepxde as dde

    rows: list[tuple[float, float]] = []
    recorder = dde.callbacks.Callback()
    resumed = time.perf_counter()

    def record() -> None:
        nonlocal resumed
        if model.train_state.step % ITERATIONS_PER_ROW > 0:
            return
        spent = (rows[-1][1] if rows else 0) + time.perf_counter() - resumed
        misses = np.linalg.norm(model.predict((sources, points)) - exact, axis=1)
        rows.append((float(np.mean(misses / np.linalg.norm(exact, axis=1))), spent))
        model.stop_training = spent > seconds
        resumed = time.perf_counter()

    recorder.on_epoch_end = record
    model.train(iterations=20_000, display_every=20_000, callbacks=[recorder], verbose=0)
    print(f"DeepXDE {dde.__version__}: {model.train_state.step} iterations in {rows[-1][1]:.0f} s")
    return min(rows)


def run_pinnjet(program: Path, goal: float, threads: int) -> tuple[float, float]:
    """The rate follows the clock, so whole runs are made, each half as long again."""
    seconds = 0.2
    while True:
        with tempfile.TemporaryDirectory() as folder:
            options = ["--seconds", str(seconds), "--threads", str(threads), "--out", folder]
            subprocess.run([program, *options], check=True, capture_output=True)
            (run,) = json.loads(Path(folder, "results.json").read_text())["runs"]
        if run["rel_l2"] <= goal or seconds > 60:
            return run["rel_l2"], run["seconds"]
        seconds *= 1.5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("operator", type=Path, help="the operator example")
    parser.add_argument("--seconds", type=float, default=600, help="the most for DeepXDE")
    parser.add_argument("--threads", type=int, default=2)
    options = parser.parse_args()
    goal, theirs = run_deepxde(options.seconds, options.threads)
    error, ours = run_pinnjet(options.operator.resolve(), goal, options.threads)
    print(
        f"DeepXDE has {goal:.1e} after {theirs:.1f} s, and pinnjet {error:.1e} after {ours:.2f} s"
    )
    print(f"pinnjet is {theirs / ours:.0f} times sooner." if error <= goal else "pinnjet lost.")


if __name__ == "__main__":
    main()
