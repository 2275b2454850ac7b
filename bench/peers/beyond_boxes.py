"""The steps of the examples operator, separable and high_dimensions in JAX.

Each factor runs once on all its points, which the terms share, and derivatives go forward: by
nested jvp, or by hand with the second derivatives summed as they go. The problems are those of
examples/support/beyond_boxes.hpp, and all networks are of tanh.
"""

import math
from collections.abc import Callable
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np

from problem import Array, Case, Layers, Step, tanh

SOURCE_RANGE, EDGE_WEIGHT = 5, 10

Arrays = dict[str, Array]
Loss = Callable[[list[Layers], Arrays, bool], Array]


def mlp(layers: Layers, z: Array) -> Array:
    """From the result z of the first layer."""
    for weight, bias in layers[1:]:
        z = jnp.tanh(z) @ weight.T + bias
    return z


def first_layer(layers: Layers, x: Array) -> Array:
    return x @ layers[0][0].T + layers[0][1]


def jets(layers: Layers, z: Array, along: Array, by_hand: bool) -> tuple[Array, Array, Array]:
    """Values, first derivatives and second ones summed over the last axis but two of `along`."""
    if not by_hand:

        def both(v: Array) -> tuple[Array, Array]:
            def slope(at: Array) -> Array:
                return jax.jvp(lambda y: mlp(layers, y), (at,), (v,))[1]

            first, second = jax.jvp(slope, (z,), (v,))
            return first, second

        along = jnp.broadcast_to(along, along.shape[:-2] + z.shape)
        firsts, seconds = (
            a.reshape(*along.shape[:-1], -1) for a in jax.vmap(both)(along.reshape(-1, *z.shape))
        )
        return mlp(layers, z), firsts, seconds.sum(-3)
    second = None
    for weight, bias in layers[1:]:
        a, slope, curvature = tanh(jnp, z)
        bend = curvature * (along * along).sum(-3)
        second = (bend if second is None else bend + slope * second) @ weight.T
        z, along = a @ weight.T + bias, (slope * along) @ weight.T
    return z, along, second


def operator(nets: list[Layers], given: Arrays, by_hand: bool) -> Array:
    trunk, branch = nets
    entries = mlp(branch, first_layer(branch, given["sensor_values"] / SOURCE_RANGE))
    z = first_layer(trunk, 2 * given["points"] - 1)
    z_x, z_t = 2 * trunk[0][0].T
    if by_hand:  # u_t - 0.01 u_xx is carried as one
        mixed = z_t
        for weight, bias in trunk[1:]:
            a, slope, curvature = tanh(jnp, z)
            mixed = (slope * mixed - 0.01 * curvature * z_x * z_x) @ weight.T
            z, z_x = a @ weight.T + bias, (slope * z_x) @ weight.T
    else:
        rate = jax.jvp(lambda y: mlp(trunk, y), (z,), (jnp.broadcast_to(z_t, z.shape),))[1]
        z, _, bend = jets(trunk, z, z_x[None, None], False)
        mixed = rate - 0.01 * bend
    residual = (
        entries @ mixed.T - 0.01 * (entries @ z.T) ** 2 - given["source"].reshape(len(entries), -1)
    )
    edge = entries @ mlp(trunk, first_layer(trunk, 2 * given["edge"] - 1)).T
    return (residual**2).mean() + EDGE_WEIGHT * (edge**2).mean()


def separable(nets: list[Layers], given: Arrays, by_hand: bool) -> Array:
    def field(x: Array, y: Array, z: Array, t: Array) -> Array:
        """The first axis runs fastest."""
        rank = x.shape[1]
        return ((t[:, None] * z).reshape(-1, rank) @ (y[:, None] * x).reshape(-1, rank).T).ravel()

    def misfit(name: str, *factors: Array) -> Array:
        return ((field(*factors) - given[name].ravel()) ** 2).mean()

    side = jnp.concatenate([given["side"], jnp.array([[-1], [1]], given["side"].dtype)])
    times = jnp.concatenate([given["times"] / 5 - 1, jnp.full((1, 1), -1, side.dtype)])
    found = [
        jets(net, first_layer(net, at), scale * net[0][0].T[None], by_hand)
        for net, at, scale in zip(nets, [side, side, side, times], [1, 1, 1, 0.2])
    ]
    (x, y, z), (xx, yy, zz), ends = (
        [jet[k][rows] for jet in found[:3]]
        for k, rows in [(0, slice(-2)), (2, slice(-2)), (0, slice(-2, None))]
    )
    t, start, tt, speed = found[3][0][:-1], found[3][0][-1:], found[3][2][:-1], found[3][1][0, -1:]
    wave = field(x, y, z, tt) - field(xx, y, z, t) - field(x, yy, z, t) - field(x, y, zz, t)
    residual = wave + field(x, y, z, t) ** 2 - given["pde"].ravel()
    return (
        (residual**2).mean()
        + misfit("walls_x", ends[0], y, z, t)
        + misfit("walls_y", x, ends[1], z, t)
        + misfit("walls_z", x, y, ends[2], t)
        + misfit("start", x, y, z, start)
        + misfit("velocity", x, y, z, speed)
    )


def high_dimensions(nets: list[Layers], given: Arrays, by_hand: bool) -> Array:
    """A direction is an axis, so the first layer's derivative along it is a column of weights."""
    (net,), x = nets, given["points"]
    count, dimension = x.shape
    axes = given["axes"].T.astype(jnp.int32).reshape(2, -1, count)  # estimate, direction, point
    value, firsts, second = jets(net, first_layer(net, x), net[0][0].T[axes], by_hand)
    bubble, n = 1 - (x * x).sum(1), value[:, 0]
    across = (x[jnp.arange(count), axes] * firsts[..., 0]).sum(1)
    stretch, size = dimension / axes.shape[1], math.sqrt(dimension)
    laplacian = size * (stretch * (bubble * second[..., 0] - 4 * across) - 2 * dimension * n)
    residuals = laplacian + jnp.sin(size * bubble * n) - given["source"].ravel()
    return (residuals[0] * residuals[1]).mean() / float(dimension) ** 3


LOSSES: dict[str, Loss] = {loss.__name__: loss for loss in (operator, separable, high_dimensions)}


def load(case: Case, folder: Path) -> tuple[list[Layers], Arrays]:
    """The networks and all other arrays that pinnjet's step program wrote."""
    given = {path.stem: np.load(path).astype(case.dtype) for path in folder.glob("given/*.npy")}
    rest = np.load(folder / "parameters.npy").astype(case.dtype).ravel()
    nets: list[Layers] = []
    for widths in [case.widths, *case.other_factors]:
        nets.append([])
        for inputs, outputs in zip(widths, widths[1:]):
            weight, bias, rest = np.split(rest, [outputs * inputs, outputs * (inputs + 1)])
            nets[-1].append((jnp.asarray(weight.reshape(outputs, inputs)), jnp.asarray(bias)))
    return nets, {name: jnp.asarray(array) for name, array in given.items()}


def make_step(case: Case, folder: Path, by_hand: bool) -> Step:
    nets, given = load(case, folder)
    loss = LOSSES[case.equation]
    both = jax.jit(jax.value_and_grad(lambda nets, given: loss(nets, given, by_hand)))

    def step() -> tuple[Array, list[Array]]:
        value, gradient = jax.block_until_ready(both(nets, given))
        return value, [array for net in gradient for layer in net for array in layer]

    return step
