"""The steps that the peers compute, and the parts that read the same in any framework.

Each loss is the mean squared residual plus the mean squared data misfit. Burgers' residual is
u_t + u u_x - nu u_xx. For Navier-Stokes the network maps (x, y, t) to (psi, p), the velocity is
(u, v) = (psi_y, -psi_x), and both momentum equations and the data are at the same points.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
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


def gaussian(xp: Namespace, z: Array) -> tuple[Array, Array, Array]:
    """exp(-z^2 / 2 s^2) and its first two derivatives."""
    c = 1 / BURGERS_WIDTH**2
    a = xp.exp(-0.5 * c * z * z)
    cz = c * z
    return a, -cz * a, (cz * cz - c) * a


def tanh(xp: Namespace, z: Array) -> tuple[Array, Array, Array]:
    """tanh z and its first two derivatives."""
    a = xp.tanh(z)
    slope = 1 - a * a
    return a, slope, -2 * a * slope


@dataclass(frozen=True)
class Case:
    equation: Literal["burgers", "navier_stokes"]
    widths: tuple[int, ...]
    activation: Callable[[Namespace, Array], Array]
    dtype: str
    tolerance: float  # on the loss and the gradient, relative
    # The activation and its first two derivatives, where peers carry them by hand.
    derivatives: Callable[[Namespace, Array], tuple[Array, Array, Array]] | None = None


CASES = {
    "burgers": Case(
        equation="burgers",
        widths=(2, 128, 128, 128, 1),
        activation=lambda xp, z: xp.exp(-0.5 / BURGERS_WIDTH**2 * z * z),
        derivatives=gaussian,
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
        dtype="float32",
        tolerance=1e-4,
    ),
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
        interior, points = convert(read("interior")), convert(read("data_points"))
        values = convert(read("data_values").reshape(len(points), -1))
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
        """Burgers' loss from (u, u_x, u_t, u_xx) carried forward by hand, as pinnjet does.

        A layer is one matrix product if `stacked`, or else one for each component. Which is faster
        depends on the compiler and the device.
        """
        assert self.case.derivatives is not None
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
