"""The step in JAX. XLA flushes denormals, and has a thread for each core that it may run on."""

from dataclasses import replace
from pathlib import Path

import jax
import jax.numpy as jnp

from problem import Array, Case, Layers, Problem, Step


def jvp_loss(problem: Problem, layers: Layers) -> Array:
    """Nested forward mode over the whole batch; the compiler merges the repeated forward passes."""
    points = problem.interior
    along_x, along_t = (jnp.zeros_like(points).at[:, axis].set(1) for axis in (0, 1))

    def along(direction: Array, at: Array) -> Array:
        return jax.jvp(lambda p: problem.network(layers, p), (at,), (direction,))

    (u, u_x), (_, u_xx) = jax.jvp(lambda p: along(along_x, p), (points,), (along_x,))
    _, u_t = along(along_t, points)
    return problem.loss(layers, u, u_x, u_t, u_xx)


def make_step(method: str, case: Case, folder: Path, device: str) -> Step:
    settings = {
        "jax_platforms": device,
        "jax_enable_x64": case.dtype == "float64",
        "jax_default_matmul_precision": "highest" if device == "cuda" else None,  # no TF32
    }
    for name, value in settings.items():
        jax.config.update(name, value)
    problem = Problem.load(case, folder, jnp, jnp.asarray)

    # The points are an argument: as a constant, XLA would spend its time folding them.
    def loss(layers: Layers, interior: Array) -> Array:
        traced = replace(problem, interior=interior)
        if method == "jvp":
            return jvp_loss(traced, layers)
        return traced.taylor_loss(layers, stacked=method.endswith("stacked"))

    loss_and_gradient = jax.jit(jax.value_and_grad(loss))

    def step() -> tuple[Array, list[Array]]:
        value, gradient = jax.block_until_ready(loss_and_gradient(problem.layers, problem.interior))
        return value, [array for layer in gradient for array in layer]

    return step
