"""The step in JAX. XLA flushes denormals, and has a thread for each core that it may run on."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import jax
import jax.numpy as jnp

import beyond_boxes
from problem import Array, Case, Layers, Problem, Step


def burgers_jvp_loss(problem: Problem, layers: Layers) -> Array:
    """Nested forward mode over the whole batch; the compiler merges the repeated forward passes."""
    points = problem.interior
    along_x, along_t = (jnp.zeros_like(points).at[:, axis].set(1) for axis in (0, 1))

    def along(direction: Array, at: Array) -> Array:
        return jax.jvp(lambda p: problem.network(layers, p), (at,), (direction,))

    (u, u_x), (_, u_xx) = jax.jvp(lambda p: along(along_x, p), (points,), (along_x,))
    _, u_t = along(along_t, points)
    return problem.burgers_loss(layers, u, u_x, u_t, u_xx)


def flow_jvp_loss(problem: Problem, layers: Layers) -> Array:
    """Likewise: psi's first derivatives and Laplacian, differentiated once more along x and y."""
    points = problem.interior
    along_x, along_y, along_t = (jnp.zeros_like(points).at[:, axis].set(1) for axis in range(3))

    def network(at: Array) -> Array:
        return problem.network(layers, at)

    def along(direction: Array, at: Array) -> Array:
        return jax.jvp(network, (at,), (direction,))[1]

    def fields(at: Array) -> dict[str, Array]:
        out, out_t = jax.jvp(network, (at,), (along_t,))
        out_x, out_xx = jax.jvp(partial(along, along_x), (at,), (along_x,))
        out_y, out_yy = jax.jvp(partial(along, along_y), (at,), (along_y,))
        psi = {"x": out_x, "y": out_y, "t": out_t, "lap": out_xx + out_yy}
        return {name: array[:, 0] for name, array in psi.items()} | {"p": out[:, 1]}

    d, derivative = jax.linearize(fields, points)
    by_x, by_y = derivative(along_x), derivative(along_y)
    return problem.flow_loss(
        d
        | {"xx": by_x["x"], "xy": by_y["x"], "yy": by_y["y"], "xt": by_x["t"], "yt": by_y["t"]}
        | {"lap_x": by_x["lap"], "lap_y": by_y["lap"], "p_x": by_x["p"], "p_y": by_y["p"]}
    )


JVP_LOSSES = {"burgers": burgers_jvp_loss, "navier_stokes": flow_jvp_loss}


def make_step(method: str, case: Case, folder: Path, device: str) -> Step:
    settings = {
        "jax_platforms": device,
        "jax_enable_x64": case.dtype == "float64",
        "jax_default_matmul_precision": "highest" if device == "cuda" else None,  # no TF32
    }
    for name, value in settings.items():
        jax.config.update(name, value)
    if case.is_beyond_boxes:
        return beyond_boxes.make_step(case, folder, by_hand=method == "taylor")
    problem = Problem.load(case, folder, jnp, jnp.asarray)

    # The points are an argument: as a constant, XLA would spend its time folding them.
    def loss(layers: Layers, interior: Array) -> Array:
        traced = replace(problem, interior=interior)
        if method == "jvp":
            return JVP_LOSSES[case.equation](traced, layers)
        return traced.taylor_loss(layers, stacked=method.endswith("stacked"))

    loss_and_gradient = jax.jit(jax.value_and_grad(loss))

    def step() -> tuple[Array, list[Array]]:
        value, gradient = jax.block_until_ready(loss_and_gradient(problem.layers, problem.interior))
        return value, [array for layer in gradient for array in layer]

    return step
