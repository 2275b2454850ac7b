"""Times classical solvers on three problems in (x, y, t), as classical.py does on its own.

Each gives its values at ten evenly spaced times, and its error is against its own finest run.
"""

import functools
import itertools
from collections.abc import Callable
from typing import Any

import finite_elements as steady
import numpy as np
import skfem
from classical import Array, Peer, Solution, main
from scipy.fft import irfft2, rfft2
from scipy.sparse.linalg import splu
from scipy.spatial import Delaunay
from scipy.stats.qmc import Halton
from skfem.models.poisson import laplace, mass

FRAMES = 10
PLACES = Halton(2, seed=0).random(2000)

CAPACITIES = (1.9e6, 3.45e6, 1.65e6)  # of FR4, copper and the chip, in J/m³K

# The centre, the radius and the temperature of the fluid in it.
HOLES = np.array(
    [(0, y, 1, 5) for y in (-6, 0, 6)]
    + [(x, y, 1, 5) for x in (-4, 4) for y in (-9, -3, 3, 9)]
    + [(x, y, 0.4, 1) for x in (-3.2, 3.2) for y in (-6, 0, 6)]
)


def marched(storage: Any, stiffness: Any, load: Array, span: float, steps: int) -> Array:
    """M u' + K u = f from zero, by the L-stable SDIRK method of second order, on one factor."""
    gamma, step = 1 - np.sqrt(0.5), span / FRAMES / steps
    factor = splu(
        (storage + gamma * step * stiffness).tocsc(),
        permc_spec="MMD_AT_PLUS_A",
        diag_pivot_thresh=0,
        options={"SymmetricMode": True},
    )
    u, frames = np.zeros(len(load)), []
    for _ in range(FRAMES):
        for _ in range(steps):
            inner = factor.solve(storage @ u + gamma * step * load)
            u = factor.solve(storage @ (u + (1 / gamma - 1) * (inner - u)) + gamma * step * load)
        frames.append(u)
    return np.array(frames).T


def warming_board(cells: int, stretch: float, rings: float, steps: int) -> Solution:
    """Biquadratic elements, on the graded meshes of the steady board."""
    shape = steady.board().shape
    mesh = steady.graded_mesh(shape, cells, steady.Grading(2, stretch, 0.5, rings, 3))
    basis = steady.basis_on(mesh, 2)
    own = shape.part_at(basis.global_coordinates().value)
    k, capacity = np.array([steady.CONDUCTIVITIES, CAPACITIES])[:, own]
    conduction = skfem.BilinearForm(lambda u, v, _: k * (u.grad * v.grad).sum(axis=0))
    air = mass.assemble(steady.side_of(basis, mesh.boundary_facets()))
    rise = marched(
        skfem.BilinearForm(lambda u, v, _: capacity * u * v).assemble(basis),
        conduction.assemble(basis) + steady.FILM * air,
        steady.integrals(basis, steady.CHIP_POWER * (own == 2)),
        60,
        steps,
    )
    return lambda: steady.AIR + steady.Solution(basis, rise.T)(shape.samples())


def gaps(points: Array) -> Array:
    """From each point to each hole."""
    return np.asarray(np.linalg.norm(points[:, None] - HOLES[:, :2], axis=2) - HOLES[:, 2])


def heated_holes(size: float, steps: int) -> Solution:
    """Quadratic triangles. Each hole is a polygon of its own area, within a ring of points."""
    x, y = np.meshgrid(*(np.linspace(-a, a, round(2 * a / size) + 1) for a in (8, 12)))
    lattice = np.column_stack([x.ravel(), y.ravel()])
    points = [lattice[gaps(lattice).min(axis=1) > 0.7 * size]]
    for *centre, radius, _ in HOLES:
        count = round(16 * np.sqrt(radius) / size)
        angle = 2 * np.pi / count
        turns = np.exp(1j * angle * np.arange(count))
        reach = radius * np.sqrt(angle / np.sin(angle))
        for ring in (reach * turns, (reach + size / 3) * turns * np.exp(0.5j * angle)):
            points.append(centre + np.column_stack([ring.real, ring.imag]))
    nodes = np.concatenate(points)
    cells = Delaunay(nodes).simplices
    is_solid = gaps(nodes[cells].mean(axis=1)).min(axis=1) > 0
    mesh = skfem.MeshTri(nodes.T.copy(), cells[is_solid].T.copy())
    basis = skfem.Basis(mesh, skfem.ElementTriP2())
    walls = basis.boundary()
    away = gaps(walls.global_coordinates().value.mean(axis=2).T)
    fluid = np.where(away.min(axis=1) < 0.2, HOLES[away.argmin(axis=1), 3], 0.1)[:, None]
    u = marched(
        mass.assemble(basis),
        laplace.assemble(basis) + mass.assemble(walls),
        skfem.LinearForm(lambda v, _: fluid * v).assemble(walls),
        3,
        steps,
    )

    def evaluate() -> Array:
        places = (2 * PLACES - 1) * [8, 12]
        return np.asarray(basis.probes(places[gaps(places).min(axis=1) > 0.03].T) @ u)

    return evaluate


def gray_scott(points: int, steps: int) -> Solution:
    """Fourier's method, with Runge and Kutta's of fourth order on an integrating factor."""
    x = np.linspace(-1, 1, points, endpoint=False)
    waves = np.pi * np.fft.fftfreq(points, 1 / points)
    squares = waves[:, None] ** 2 + waves[: points // 2 + 1] ** 2
    step = 200 / FRAMES / steps
    half = np.exp(-step / 2 * np.array([1e-5 * squares + 0.04, 5e-6 * squares + 0.1]))

    def spot(side: int) -> Array:
        return np.asarray(np.exp(-80 * ((x[:, None] - side / 20) ** 2 + (x - side / 50) ** 2)))

    def rate(modes: Any) -> Any:  # of 1 - u, and of v
        lack, v = irfft2(modes)
        return step * rfft2((1 - lack) * v * v)

    modes, frames = rfft2(np.array([spot(-1), spot(1)])), []
    for _ in range(FRAMES):
        for _ in range(steps):
            a = half * rate(modes)
            modes = half * modes
            b = rate(modes + a / 2)
            c = rate(modes + b / 2)
            modes = half * (modes + (a + 2 * b + 2 * c) / 6) + rate(half * (modes + c)) / 6
        frames.append(modes)

    def evaluate() -> Array:
        along = np.exp(2j * (np.arange(97) / 97)[:, None] * waves)
        lack, v = (along @ np.fft.fft2(irfft2(np.stack(frames, 1))) @ along.T).real / points**2
        return np.array([1 - lack, v])

    return evaluate


def peer(method: str, solver: Callable[..., Solution], finest: Any, **settings: Any) -> Peer:
    choices = [dict(zip(settings, values)) for values in itertools.product(*settings.values())]
    runs = [functools.partial(solver, **choice) for choice in choices]
    return Peer(method, lambda: solver(*finest)(), runs, has_outputs=solver is gray_scott)


ELEMENTS = "scikit-fem's quadratic elements, with SDIRK on one factor"
PEERS = {
    "warming_board": peer(
        ELEMENTS,
        warming_board,
        (6, 3, 3, 32),
        cells=(2, 3),
        
        stretch=(4, 8, 16),
        rings=(1, 2),
        steps=(1, 2, 3, 4, 6),


    ),
    "heated_holes": peer(
        ELEMENTS, heated_holes, (0.12, 32), size=(0.5, 0.35, 0.3, 0.25, 0.2), steps=(4, 6, 8)
    ),
    "gray_scott": peer(
        "Fourier, with Runge-Kutta on an integrating factor",
        gray_scott,
        (432, 40),
        points=(160, 192, 256, 288, 320),
        steps=(12, 16, 20, 24),
    ),
}

if __name__ == "__main__":
    main(PEERS, __doc__)
