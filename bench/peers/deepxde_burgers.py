"""Records DeepXDE's error against wall time on Burgers' equation, with its own standard recipe.

The settings are those of DeepXDE's example pinn_forward/Burgers.py: a tanh network 2-20-20-20-1 on
2540 domain, 80 boundary and 160 initial points, 15,000 iterations of Adam at 1e-3, then L-BFGS with
its defaults. It runs on PyTorch, on the CPU; requirements-deepxde.txt lists what it needs.

The output has the columns seconds and rel_l2 (not squared). The clock starts when training does,
after PyTorch has loaded its optimisers, and stops while the error is measured. DeepXDE hands back
control only every 1000 iterations of L-BFGS, so the rows of that stage are as far apart.
"""

import argparse
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import scipy.io

from problem import NU, Array

END_TIME = 0.99
ADAM_ITERATIONS_PER_ROW = 100


def cole_hopf(x: Array, t: Array) -> Array:
    """The exact solution, by the trapezoid rule of examples/support/cole_hopf.hpp."""
    eta = np.linspace(-12, 12, 241)
    y = x[:, None] - np.sqrt(4 * NU * t)[:, None] * eta
    weight = np.exp(-(eta**2) - np.cos(np.pi * y) / (2 * np.pi * NU))
    return -(weight * np.sin(np.pi * y)).sum(axis=1) / weight.sum(axis=1)


def grid(x: Array, t: Array) -> Array:
    return np.stack(np.meshgrid(x, t, indexing="ij"), axis=-1).reshape(-1, 2)


def reference_solution(file: Path | None) -> tuple[Array, Array]:
    """The points of the 256 x 100 grid, and the solution at each."""
    if file is None:
        points = grid(np.linspace(-1, 1, 256), np.linspace(0, END_TIME, 100))
        return points, cole_hopf(points[:, 0], points[:, 1])
    with file.open("rb") as stream:
        arrays = scipy.io.loadmat(stream)
    if not {"x", "t", "usol"} <= arrays.keys():
        raise ValueError("it needs the arrays x, t and usol")
    if arrays["usol"].shape != (arrays["x"].size, arrays["t"].size):
        raise ValueError("usol needs a row for each x and a column for each t")
    return grid(arrays["x"].ravel(), arrays["t"].ravel()), arrays["usol"].ravel()


class Curve:
    """Writes the error against a clock that stands still while it does so."""

    def __init__(self, error: Callable[[], float], file: TextIO) -> None:
        self.error = error
        self.file = file
        self.seconds = 0.0
        print("seconds,rel_l2", file=file)
        self.write()

    def record(self) -> None:
        self.seconds += time.perf_counter() - self.resumed
        self.write()

    def write(self) -> None:
        self.last_error = self.error()
        print(f"{self.seconds:.4f},{self.last_error:.6e}", file=self.file, flush=True)
        self.resumed = time.perf_counter()


def load_deepxde(options: argparse.Namespace) -> Any:
    os.environ["DDE_BACKEND"] = "pytorch"
    os.environ["CUDA_VISIBLE_DEVICES"] = ""  # DeepXDE takes a GPU if it sees one
    import deepxde as dde
    import torch

    torch.set_num_threads(options.threads)
    dde.config.set_default_float(options.precision)
    dde.config.set_random_seed(options.seed)
    if options.lbfgs > 0:
        dde.optimizers.set_LBFGS_options(maxiter=options.lbfgs)
        # The length of one call of PyTorch's optimiser is derived only at import.
        settings = dde.optimizers.LBFGS_options
        settings["iter_per_step"] = min(settings["iter_per_step"], options.lbfgs)
        settings["fun_per_step"] = settings["maxfun"] * settings["iter_per_step"] // options.lbfgs
    return dde


def make_model(dde: Any) -> Any:
    def residual(points: Array, u: Array) -> Array:
        u_x, u_t = (dde.grad.jacobian(u, points, j=axis) for axis in (0, 1))
        return u_t + u * u_x - NU * dde.grad.hessian(u, points, i=0, j=0)

    shapes = dde.geometry
    domain = shapes.GeometryXTime(shapes.Interval(-1, 1), shapes.TimeDomain(0, END_TIME))
    walls = dde.icbc.DirichletBC(domain, lambda _: 0, lambda _, on_wall: on_wall)
    start = dde.icbc.IC(domain, lambda at: -np.sin(np.pi * at[:, :1]), lambda _, at_start: at_start)
    data = dde.data.TimePDE(
        domain, residual, [walls, start], num_domain=2540, num_boundary=80, num_initial=160
    )
    return dde.Model(data, dde.nn.FNN([2, 20, 20, 20, 1], "tanh", "Glorot normal"))


def train(options: argparse.Namespace, points: Array, exact: Array, file: TextIO) -> None:
    dde = load_deepxde(options)
    model = make_model(dde)

    def error() -> float:
        return float(np.linalg.norm(model.predict(points).ravel() - exact) / np.linalg.norm(exact))

    def after_step() -> None:
        step = model.train_state.step
        if step >= options.adam or step % ADAM_ITERATIONS_PER_ROW == 0:
            curve.record()

    recorder = dde.callbacks.Callback()
    recorder.on_epoch_end = after_step

    model.compile("adam", lr=1e-3)
    curve = Curve(error, file)
    model.train(iterations=options.adam, callbacks=[recorder])
    if options.lbfgs > 0:
        model.compile("L-BFGS")
        model.train(callbacks=[recorder])
    print(
        f"rel_l2 {curve.last_error:.3e} after {model.train_state.step} iterations and "
        f"{curve.seconds:.1f} s: DeepXDE {dde.__version__}, {options.precision}, "
        f"{options.threads} threads, seed {options.seed}. Wrote {options.out}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__.splitlines()[0], formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("--out", type=Path, default=Path("deepxde_burgers.csv"), help="the file to write")
    add("--reference", type=Path, help="Raissi's burgers_shock.mat, in place of Cole-Hopf")
    add("--precision", choices=["float32", "float64"], default="float32", help="of the training")
    add("--seed", type=int, default=1, help="for the initial weights")
    add("--threads", type=int, default=2, help="PyTorch's")
    add("--adam", type=int, default=15_000, help="iterations of Adam")
    add("--lbfgs", type=int, default=15_000, help="limit on L-BFGS's iterations; 0 leaves it out")
    options = parser.parse_args()
    for name, least in {"seed": 0, "threads": 1, "adam": 0, "lbfgs": 0}.items():
        if getattr(options, name) < least:
            parser.error(f"--{name} must be at least {least}")
    try:
        points, exact = reference_solution(options.reference)
    except (OSError, ValueError, IndexError, scipy.io.matlab.MatReadError) as error:
        parser.error(f"cannot read {options.reference}: {error}")
    try:
        options.out.parent.mkdir(parents=True, exist_ok=True)
        file = options.out.open("w")
    except OSError as error:
        parser.error(f"cannot write {options.out}: {error}")
    with file:
        train(options, points, exact, file)


if __name__ == "__main__":
    main()
