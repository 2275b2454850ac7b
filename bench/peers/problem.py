"""The steps that the peers compute, and the parts that read the same in any framework.

Each loss is the mean squared residual plus the mean squared data misfit. Burgers' residual is
u_t + u u_x - nu u_xx. For Navier-Stokes the network maps (x, y, t) to (psi, p), the velocity is
(u, v) = (psi_y, -psi_x), and both momentum equations and the data are at the same points.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np

Array = Any  # of NumPy, PyTorch or JAX
Namespace = Any  # torch or jax.numpy
Layers = list[tuple[Array, Array]]  # each layer's out x in weight, and its bias
Step = Callable[[], tuple[Array, list[Array]]]  # the loss and each array's gradient, finished

NU = 0.01 / math.pi
LAMBDA_1, LAMBDA_2 = 1.0, 0.01
BURGERS_WIDTH, FLOW_WIDTH = 0.2, 0.4  # of the Gaussians
SECOND_PARTIALS = ("xx", "xy", "yy", "xt", "yt")


def gaussian(width: float, xp: Namespace, z: Array) -> list[Array]:
    """exp(-z^2 / 2 s^2) and its first two derivatives."""
    c = 1 / width**2
    a = xp.exp(-0.5 * c * z * z)
    cz = c * z
    return [a, -cz * a, (cz * cz - c) * a]


def tanh(xp: Namespace, z: Array) -> list[Array]:
    """tanh z and its first two derivatives."""
    a = xp.tanh(z)
    slope = 1 - a * a
    return [a, slope, -2 * a * slope]


@dataclass(frozen=True)
class Case:
    equation: Literal["burgers", "navier_stokes", "operator", "separable", "high_dimensions"]
    widths: tuple[int, ...]
    activation: Callable[[Namespace, Array], Array]
    dtype: str
    tolerance: float  # on the loss and the gradient, relative
    # The activation and its first two derivatives, for the peers that carry them by hand.
    derivatives: Callable[[Namespace, Array], list[Array]]
    other_factors: tuple[tuple[int, ...], ...] = ()  # their widths

    @property
    def is_beyond_boxes(self) -> bool:
        return self.equation not in ("burgers", "navier_stokes")


def tanh_case(
    equation: Literal["operator", "separable", "high_dimensions"], *factors: tuple[int, ...]
) -> Case:
    return Case(equation, factors[0], lambda xp, z: xp.tanh(z), "float32", 1e-4, tanh, factors[1:])


CASES = {
    "burgers": Case(
        equation="burgers",
        widths=(2, 128, 128, 128, 1),
        activation=lambda xp, z: xp.exp(-0.5 / BURGERS_WIDTH**2 * z * z),
        derivatives=partial(gaussian, BURGERS_WIDTH),
        dtype="float32",
        tolerance=1e-4,
    ),
    "burgers_small": Case(
        equation="burgers",
        widths=(2, 20, 20, 20, 20, 1),
        activation=lambda xp, z: xp.tanh(z),
        derivatives=tanh,
        dtype="float64",
        tolerance=1e-10,
    ),
    "navier_stokes": Case(
        equation="navier_stokes",
        widths=(3, 128, 128, 128, 2),
        activation=lambda xp, z: xp.exp(-0.5 / FLOW_WIDTH**2 * xp.square(z)),
        derivatives=partial(gaussian, FLOW_WIDTH),
        dtype="float32",
        tolerance=1e-4,
    ),
    "operator": tanh_case("operator", (2, 48, 48, 48, 48), (100, 48, 48, 48)),
    "separable": tanh_case("separable", *4 * [(1, 32, 32, 16)]),
    "high_dimensions": tanh_case("high_dimensions", (1000, 32, 32, 1)),
}


@dataclass(frozen=True)
class Problem:
    """A case with its network and points, as arrays of one framework."""

    case: Case
    xp: Namespace
    layers: Layers
    interior: Array
    data_points: Array
    data_values: Array

    @staticmethod
    def load(
        case: Case, folder: Path, xp: Namespace, convert: Callable[[Array], Array]
    ) -> "Problem":
        """Reads what pinnjet's step program wrote."""

        def read(name: str) -> Array:
            return np.ascontiguousarray(np.load(folder / f"{name}.npy"), dtype=case.dtype)

        rest = read("parameters").ravel()
        layers = []
        for inputs, outputs in zip(case.widths, case.widths[1:]):
            weight, bias, rest = np.split(rest, [outputs * inputs, outputs * (inputs + 1)])
            layers.append((convert(weight.reshape(outputs, inputs)), convert(bias)))
        if rest.size > 0:
            raise ValueError(f"parameters.npy has {rest.size} more values than {case.widths} needs")
        interior, points = convert(read("given/interior")), convert(read("given/data_points"))
        values = convert(read("given/data_values").reshape(len(points), -1))
        return Problem(case, xp, layers, interior, points, values)

    def network(self, layers: Layers, a: Array) -> Array:
        for weight, bias in layers[:-1]:
            a = self.case.activation(self.xp, a @ weight.T + bias)
        weight, bias = layers[-1]
        return a @ weight.T + bias

    def burgers_loss(self, layers: Layers, u: Array, u_x: Array, u_t: Array, u_xx: Array) -> Array:
        residual = u_t + u * u_x - NU * u_xx
        misfit = self.network(layers, self.data_points) - self.data_values
        return (residual**2).mean() + (misfit**2).mean()

    def flow_loss(self, d: Mapping[str, Array]) -> Array:
        """The Navier-Stokes loss from partial derivatives: of psi, unless the name starts with p.

        `lap_x` and `lap_y` are those of psi's Laplacian, which is all that the viscous terms need
        of the third derivatives.
        """
        u, v = d["y"], -d["x"]
        f = d["yt"] + LAMBDA_1 * (u * d["xy"] + v * d["yy"]) + d["p_x"] - LAMBDA_2 * d["lap_y"]
        g = -d["xt"] - LAMBDA_1 * (u * d["xx"] + v * d["xy"]) + d["p_y"] + LAMBDA_2 * d["lap_x"]
        misfit = (u - self.data_values[:, 0]) ** 2 + (v - self.data_values[:, 1]) ** 2
        return (f**2 + g**2 + misfit).mean()

    def taylor_loss(self, layers: Layers, stacked: bool) -> Array:
        """The loss from derivatives that are carried forward by hand, as pinnjet does.

        A layer is one matrix product if `stacked`, or else one for each component. Which is faster
        depends on the compiler and the device.
        """
        if self.case.equation == "navier_stokes":
            return self.flow_taylor_loss(layers, stacked)
        weight, bias = layers[0]
        z, z_x, z_t, z_xx = self.interior @ weight.T + bias, weight[:, 0], weight[:, 1], None
        for weight, bias in layers[1:]:
            a, slope, curvature = self.case.derivatives(self.xp, z)
            a_xx = curvature * (z_x * z_x)
            if z_xx is not None:
                a_xx = a_xx + slope * z_xx
            components = [a, slope * z_x, slope * z_t, a_xx]
            if stacked:
                z, z_x, z_t, z_xx = self.xp.stack(components) @ weight.T
            else:
                z, z_x, z_t, z_xx = [component @ weight.T for component in components]
            z = z + bias
        return self.burgers_loss(layers, z, z_x, z_t, z_xx)

    def flow_taylor_loss(self, layers: Layers, stacked: bool) -> Array:
        """Carries the partials of `flow_loss`, with the third ones summed into two Laplacians."""
        weight, bias = layers[0]
        first = {"": self.interior @ weight.T + bias} | dict(zip("xyt", weight.T))
        z: dict[str, Array] = defaultdict(float, first)  # the first layer has no higher partials
        for weight, bias in layers[1:]:
            value, f1, f2 = self.case.derivatives(self.xp, z[""])
            f3 = -(z[""] * f2 + 2 * f1) / FLOW_WIDTH**2
            a = {"": value} | {i: f1 * z[i] for i in "xyt"}
            a |= {ij: f2 * z[ij[0]] * z[ij[1]] + f1 * z[ij] for ij in SECOND_PARTIALS}
            bend = f3 * (z["x"] * z["x"] + z["y"] * z["y"]) + f2 * (z["xx"] + z["yy"])
            for i, with_x, with_y in [("x", "xx", "xy"), ("y", "xy", "yy")]:
                cross = z["x"] * z[with_x] + z["y"] * z[with_y]
                a[f"lap_{i}"] = bend * z[i] + 2 * f2 * cross + f1 * z[f"lap_{i}"]
            if stacked:
                z.update(zip(a, self.xp.stack(list(a.values())) @ weight.T))
            else:
                z.update({name: component @ weight.T for name, component in a.items()})
            z[""] = z[""] + bias
        psi = {name: component[:, 0] for name, component in z.items()}
        return self.flow_loss(psi | {"p_x": z["x"][:, 1], "p_y": z["y"][:, 1]})
