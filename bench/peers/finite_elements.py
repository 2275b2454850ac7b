"""Times scikit-fem on problems with corners and materials, beside `solve_adaptive`.

It uses biquadratic elements, on the mesh with the fewest unknowns that meets the tolerance, out of
a family graded towards the singular corners. The error is the relative L2 error of the worst
output, against elements of degree 8. The time is that of meshing, assembly and solving on that one
mesh; the search is not counted, and no symmetry is used. Given the table that bench/adaptive
prints, it runs the problems that are in it, and compares the times.
"""

import argparse
import itertools
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import skfem
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.sparse import bmat
from scipy.sparse.linalg import splu
from scipy.spatial import KDTree
from scipy.stats.qmc import Halton

Array = NDArray[np.float64]
Indices = NDArray[np.int64]
Mask = NDArray[np.bool_]
Point = tuple[float, float]
Rectangle = tuple[float, float, float, float]  # left, right, bottom, top

POISSON = 0.3
MM = 1e-3
FILM, AIR, CHIP_POWER = 20.0, 25.0, 1e7  # W/m²K, °C, W/m³
CONDUCTIVITIES = (0.3, 400.0, 150.0)  # FR4, copper and the chip, in W/mK
NEWTON_STEPS = 6
SAMPLES = 20_000
MOST_UNKNOWNS = 300_000


@dataclass(frozen=True)
class Shape:
    parts: Sequence[Rectangle]
    corners: Sequence[Point]  # where the solution is singular, strongest first
    reach: float  # half the side of a square about each corner that holds no other feature

    def part_at(self, points: Array) -> Indices:
        """The number of the part that holds each point, or -1."""
        x, y = points
        found = np.full(x.shape, -1, np.int64)
        for number, (left, right, bottom, top) in enumerate(self.parts):
            found[(left <= x) & (x <= right) & (bottom <= y) & (y <= top)] = number
        return found

    def samples(self) -> Array:
        """Points that fill the shape evenly."""
        parts = np.array(self.parts)
        low, sides = parts[:, ::2], parts[:, 1::2] - parts[:, ::2]
        counts = np.rint(SAMPLES * sides.prod(axis=1) / sides.prod(axis=1).sum()).astype(int)
        halton = Halton(2, seed=0)
        return np.vstack([a + b * halton.random(n) for a, b, n in zip(low, sides, counts)]).T


@dataclass(frozen=True)
class Grading:
    corners: int  # how many of the shape's corners are refined
    stretch: float  # how many times longer the cells may be far from them
    core: float  # the share of the cells within reach of a corner that are shrunk towards it
    rings: float  # how many rings fill the gap that this leaves, for each cell within reach
    power: float  # the rings' radii are this power of evenly spaced numbers


def grid_lines(shape: Shape, axis: int, cells: int, stretch: float) -> Array:
    """Evenly spaced, with `cells` cells, within reach of each corner, and wider apart beyond."""
    corners = np.array(shape.corners)[:, axis]
    sides = np.array(shape.parts)[:, 2 * axis : 2 * axis + 2].ravel()
    breaks = np.concatenate([sides, corners - shape.reach, corners + shape.reach])
    breaks = np.unique(np.clip(breaks, sides.min(), sides.max()).round(12))
    lines = [breaks[:1]]
    for start, end in itertools.pairwise(breaks):
        x = np.linspace(start, end, 65)
        distance = np.abs((x[1:] + x[:-1])[:, None] / 2 - corners).min(axis=1)
        width = np.clip(distance, shape.reach, stretch * shape.reach) / cells
        count = np.append(0, np.cumsum(np.diff(x) / width))
        steps = np.linspace(0, count[-1], math.ceil(count[-1] - 1e-6) + 1)
        lines.append(np.interp(steps[1:], count, x))
    return np.concatenate(lines)


def cut_rings(
    nodes: Array, quads: Indices, corner: Point, core: Mask, scales: Array
) -> tuple[Array, Indices]:
    """Shrinks the square of cells whose nodes are all in `core` towards its centre, `corner`, by
    each of the falling `scales`, and fills each gap with a ring of trapezia."""
    inside = core[quads].all(axis=0)
    block, places = np.unique(quads[:, inside], return_inverse=True)
    cells = places.reshape(4, -1)
    centre = np.array(corner)[:, None]
    offsets = nodes[:, block] - centre
    distance = np.abs(offsets).max(axis=0)
    rim = distance > (1 - 1e-6) * distance.max()
    far_x, far_y = (cells[edge][:, rim[cells[edge]].all(axis=0)] for edge in ([1, 2], [3, 2]))

    all_nodes, pieces, outer, count = [nodes], [quads[:, ~inside]], block, nodes.shape[1]
    for scale in scales:
        copied = rim | (scale == scales[-1])
        all_nodes.append(centre + scale * offsets[:, copied])
        inner = count + np.cumsum(copied) - 1
        pieces.append(np.array([inner[far_x[0]], *outer[far_x], inner[far_x[1]]]))
        pieces.append(np.array([*inner[far_y], *outer[far_y[::-1]]]))
        outer, count = inner, count + int(copied.sum())
    return np.hstack(all_nodes), np.hstack([*pieces, outer[cells]])


def graded_mesh(shape: Shape, cells: int, grading: Grading) -> Any:
    """A grid with `cells` cells, two or more, within reach of each corner, and rings about it."""
    shape = replace(shape, corners=shape.corners[: grading.corners])
    x, y = (grid_lines(shape, axis, cells, grading.stretch) for axis in (0, 1))

    def ends(lines: Array, axis: int) -> tuple[Indices, Indices]:
        # Each interval points away from its nearest corner. Neighbours then agree on the direction
        # of their common edge, even in the rings, as scikit-fem's elements of high degree require.
        offsets = (lines[1:] + lines[:-1])[:, None] / 2 - np.array(shape.corners)[:, axis]
        index = np.arange(len(offsets))
        backwards = offsets[index, np.abs(offsets).argmin(axis=1)] < 0
        return index + backwards, index + ~backwards

    (i0, i1), (j0, j1) = ends(x, 0), ends(y, 1)
    around = ((i0, j0), (i1, j0), (i1, j1), (i0, j1))
    quads = np.array([(i[:, None] * len(y) + j).ravel() for i, j in around])
    nodes = np.array(np.meshgrid(x, y, indexing="ij")).reshape(2, -1)
    quads = quads[:, shape.part_at(nodes[:, quads].mean(axis=1)) >= 0]

    core = min(max(round(grading.core * cells), 1), cells - 1)
    scales = np.linspace(1, 0, round(grading.rings * cells) + 2)[1:-1] ** grading.power
    for corner in shape.corners:
        offsets = nodes - np.array(corner)[:, None]
        distance = np.abs(offsets).max(axis=0) / shape.reach
        near = distance < 1
        # d²(2 - d) crowds the nodes at the corner, and meets the even cells with no jump in size.
        nodes[:, near] -= (1 - distance[near]) ** 2 * offsets[:, near]
        nodes, quads = cut_rings(nodes, quads, corner, distance < (core + 0.5) / cells, scales)
    used, kept = np.unique(quads, return_inverse=True)
    return skfem.MeshQuad(np.ascontiguousarray(nodes[:, used]), kept.reshape(4, -1))


def locate(mesh: Any, points: Array) -> tuple[Indices, Array]:
    """The cell of each point, and its coordinates there. scikit-fem's own search falls back on
    trying every cell for every point when the mesh is graded."""
    vertices = mesh.p[:, mesh.t]
    edges = np.roll(vertices, -1, axis=1) - vertices
    turn = np.sign(edges[0, 0] * edges[1, 1] - edges[1, 0] * edges[0, 1])
    inwards = turn * np.array([-edges[1], edges[0]]) / np.hypot(*edges)
    tree = KDTree(vertices.mean(axis=1).T)
    cells, lost, tried = np.zeros(points.shape[1], np.int64), np.arange(points.shape[1]), 0
    while len(lost):
        if tried == mesh.nelements:
            raise ValueError(f"{points[:, lost[0]]} is outside the mesh")
        ranks = np.arange(tried, min(4 * tried + 2, mesh.nelements)) + 1
        near = np.asarray(tree.query(points[:, lost].T, ranks)[1])
        offsets = points[:, None, lost, None] - vertices[:, :, near]
        inside = (offsets * inwards[:, :, near]).sum(axis=0).min(axis=0) > -1e-14
        cells[lost] = near[np.arange(len(lost)), inside.argmax(axis=1)]
        lost, tried = lost[~inside.any(axis=1)], int(ranks[-1])

    a, b, c, d = (vertices[:, k, cells] - points for k in range(4))
    s, t = np.full((2, len(cells)), 0.5)
    for _ in range(NEWTON_STEPS):  # on the bilinear map
        ds, dt = b - a + t * (a - b + c - d), d - a + s * (a - b + c - d)
        miss = a + s * ds + t * (d - a)
        determinant = ds[0] * dt[1] - ds[1] * dt[0]
        s = s - (miss[0] * dt[1] - miss[1] * dt[0]) / determinant
        t = t - (ds[0] * miss[1] - ds[1] * miss[0]) / determinant
    return cells, np.array([s, t])


@dataclass(frozen=True)
class Solution:
    basis: Any
    weights: Array  # a row for each output

    def __call__(self, points: Array) -> Array:
        cells, local = locate(self.basis.mesh, points)
        values = np.zeros((len(self.weights), len(cells)))
        for k, dofs in enumerate(self.basis.element_dofs):
            values += self.weights[:, dofs[cells]] * self.basis.elem.lbasis(local, k)[0]
        return values

    def at(self, x: float, y: float) -> Array:
        return self(np.array([[x], [y]], np.float64))[:, 0]


def basis_on(mesh: Any, degree: int) -> Any:
    element = skfem.ElementQuad2() if degree == 2 else skfem.ElementQuadP(degree)
    return skfem.Basis(mesh, element, intorder=2 * degree)


class TinyCellMapping(skfem.MappingIsoparametric):  # type: ignore[misc]
    """Inverts in a fixed number of steps, since rounding keeps the smallest cells from reaching
    scikit-fem's tolerance."""

    def invF(self, x: Array, tind: Indices) -> Array:
        local = np.full(x.shape, 0.5)
        for _ in range(NEWTON_STEPS):
            local = local + np.einsum(
                "ijkl,jkl->ikl", self.invDF(local, tind), x - self.F(local, tind)
            )
        return local


def side_of(basis: Any, facets: Indices) -> Any:
    mesh = basis.mesh
    mapping = TinyCellMapping(mesh, mesh.elem(), mesh.bndelem)
    order = 2 * math.isqrt(basis.Nbfun)
    return skfem.FacetBasis(mesh, basis.elem, mapping, order, facets=facets, dofs=basis.dofs)


def facets_on(mesh: Any, axis: int, place: float) -> Indices:
    outer = mesh.boundary_facets()
    on_line = np.abs(mesh.p[axis, mesh.facets[:, outer]] - place) < 1e-14
    return np.asarray(outer[on_line.all(axis=0)], np.int64)


def integrals(basis: Any, weight: Array | float = 1.0) -> Array:
    return np.asarray(skfem.LinearForm(lambda v, _: weight * v).assemble(basis))


def solve_definite(matrix: Any, load: Array) -> Array:
    """SuperLU, told that the matrix is symmetric and needs no pivoting."""
    options = {"SymmetricMode": True}
    factors = splu(matrix.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options=options)
    return np.asarray(factors.solve(load))


def plane_stress(basis: Any, clamped: Indices, loaded: Indices) -> Solution:
    """E = 1, with the traction (0, -1). Three scalar forms cost less than one vector form."""

    def slopes(i: int, j: int) -> Any:
        return skfem.BilinearForm(lambda u, v, _: v.grad[i] * u.grad[j]).assemble(basis)

    free = basis.complement_dofs(basis.get_dofs(clamped))
    xx, yy, xy = (slopes(i, j)[free][:, free] for i, j in ((0, 0), (1, 1), (0, 1)))
    normal, shear = 1 / (1 - POISSON**2), 1 / (2 + 2 * POISSON)
    mixed = POISSON * normal * xy + shear * xy.T
    matrix = bmat([[normal * xx + shear * yy, mixed], [mixed.T, normal * yy + shear * xx]])
    load = np.append(np.zeros(len(free)), -integrals(side_of(basis, loaded))[free])
    weights = np.zeros((2, basis.N))
    weights[:, free] = solve_definite(matrix, load).reshape(2, -1)
    return Solution(basis, weights)


@dataclass(frozen=True)
class Problem:
    shape: Shape
    equations: Callable[[Any], Solution]  # solves them in a basis
    gradings: Sequence[Grading]

    def solve(self, cells: int, grading: Grading, degree: int = 2) -> Solution:
        return self.equations(basis_on(graded_mesh(self.shape, cells, grading), degree))

    def reference(self, degree: int = 8) -> Solution:
        grading = Grading(len(self.shape.corners), stretch=8, core=0.5, rings=degree + 1, power=7)
        return self.solve(2, grading, degree)


def family(*choices: Sequence[Any]) -> list[Grading]:
    """Every combination of the choices for each of Grading's fields."""
    return [Grading(*each) for each in itertools.product(*choices)]


def cantilever(length: float) -> Problem:
    """Clamped at x = 0, with a uniform shear at the other end."""

    def equations(basis: Any) -> Solution:
        return plane_stress(basis, facets_on(basis.mesh, 0, 0), facets_on(basis.mesh, 0, length))

    corners = [(x, y) for x in (0, length) for y in (-0.5, 0.5)]
    shape = Shape([(0, length, -0.5, 0.5)], corners, 0.5)
    return Problem(shape, equations, family([4], [3, 4], [0.25, 0.4], [0.5, 0.75, 1], [2, 3]))


def bracket() -> Problem:
    """An L, clamped at its foot, with a uniform shear at the end of its arm."""

    def equations(basis: Any) -> Solution:
        return plane_stress(basis, facets_on(basis.mesh, 1, 0), facets_on(basis.mesh, 0, 4))

    shape = Shape([(0, 1, 0, 3), (0, 4, 3, 4)], [(1, 3), (0, 0), (1, 0), (4, 3), (4, 4)], 0.5)
    return Problem(shape, equations, family([3, 5], [2, 1.5], [0.55, 0.4], [1.5, 2], [4]))


def board() -> Problem:
    """A hot chip on copper on FR4, cooled by air all round. Lengths are in metres."""
    parts = [(0, 40, 0, 1.6), (10, 30, 1.6, 2.1), (16, 20, 2.1, 3.1)]
    shape = Shape(
        [(a * MM, b * MM, c * MM, d * MM) for a, b, c, d in parts],
        [(x * MM, y * MM) for x, y in ((10, 1.6), (30, 1.6), (16, 2.1), (20, 2.1))],
        0.5 * MM,
    )

    def equations(basis: Any) -> Solution:
        mesh = basis.mesh
        part = shape.part_at(mesh.p[:, mesh.t].mean(axis=1))[:, None]
        k, surface = np.array(CONDUCTIVITIES)[part], side_of(basis, mesh.boundary_facets())
        conduction = skfem.BilinearForm(
            lambda u, v, _: k * (u.grad[0] * v.grad[0] + u.grad[1] * v.grad[1])
        )
        cooling = skfem.BilinearForm(lambda u, v, _: FILM * u * v)
        matrix = conduction.assemble(basis) + cooling.assemble(surface)
        load = integrals(basis, CHIP_POWER * (part == 2)) + integrals(surface, FILM * AIR)
        return Solution(basis, solve_definite(matrix, load)[None])

    return Problem(shape, equations, family([2], [5, 4, 7], [0.6, 0.8], [2, 3], [4, 3]))


PROBLEMS = {"cantilever": cantilever(10), "board": board(), "bracket": bracket()}


def cheapest(problem: Problem, tolerance: float) -> tuple[int, Grading, float] | None:
    """The cells, the grading and the error of the smallest mesh that is within `tolerance`."""
    points = problem.shape.samples()
    answer = problem.reference()(points)

    def error_of(cells: int, grading: Grading) -> float:
        misses = problem.solve(cells, grading)(points) - answer
        return float(np.max(np.linalg.norm(misses, axis=1) / np.linalg.norm(answer, axis=1)))

    def unknowns(cells: int, grading: Grading) -> int:
        mesh = graded_mesh(problem.shape, cells, grading)
        return len(answer) * int(mesh.nvertices + mesh.nfacets + mesh.nelements)

    best, fewest, cells = None, MOST_UNKNOWNS, 2
    for grading in problem.gradings:
        # Grow until one mesh is good enough. After that, only smaller meshes are worth solving.
        while best is None and unknowns(cells, grading) < fewest:
            error = error_of(cells, grading)
            if error <= tolerance:
                break
            cells = math.ceil(cells * min((error / tolerance) ** 0.25, 2))
        while best is not None and unknowns(cells, grading) < fewest:
            cells += 1
        while cells > 2 and unknowns(cells, grading) >= fewest:
            cells -= 1
        for trial in range(cells, 1, -1):
            size = unknowns(trial, grading)
            if size >= fewest or (error := error_of(trial, grading)) > tolerance:
                break
            best, fewest = (trial, grading, error), size
        if best is None:
            break  # the first grading is a good one, and each failure costs the largest mesh
    return best


def race(problem: Problem, tolerance: float) -> tuple[float, list[str]] | None:
    """The seconds of the cheapest mesh that is within `tolerance`, and its cells in the table."""
    if not (best := cheapest(problem, tolerance)):
        return None
    cells, grading, error = best
    seconds = math.inf
    for _ in range(3):
        start = time.perf_counter()
        solution = problem.solve(cells, grading)
        seconds = min(seconds, time.perf_counter() - start)
    settings = ", ".join(f"{name} {value:g}" for name, value in asdict(grading).items())
    size = str(solution.weights.size)
    return seconds, [f"{error:.1e} in {seconds:.2g} s", size, f"cells {cells}, {settings}"]


def references(degree: int) -> dict[str, float]:
    values = {}
    for length in (10, 50):  # rounding leaves the longer one seven digits
        tip = cantilever(length).reference(degree).at(length, 0)
        values[f"cantilever: v({length}, 0) for L = {length}"] = tip[1]

    heat = board().reference(degree)
    peak = minimize(
        lambda place: -heat.at(*place * MM)[0],
        (18, 3),
        method="Nelder-Mead",
        bounds=((16, 20), (2.1, 3.1)),
        options={"xatol": 1e-6},
    )
    values["board: the peak"] = -peak.fun
    values["board: its x"], values["board: its y"] = peak.x * MM
    for x, y in ((0.018, 0.0026), (0, 0)):
        values[f"board: T({x}, {y})"] = heat.at(x, y)[0]
    underside = side_of(heat.basis, facets_on(heat.basis.mesh, 1, 0))
    loss = skfem.Functional(lambda w: FILM * (w.t - AIR)).assemble(underside, t=heat.weights[0])
    values["board: W/m through the underside"] = loss

    bent = bracket().reference(degree)
    for x, y in ((4, 3.5), (0.5, 2)):
        values[f"bracket: u({x}, {y})"], values[f"bracket: v({x}, {y})"] = bent.at(x, y)
    return values


def print_references() -> None:
    coarse, fine = references(6), references(8)
    print("| Quantity | Degree 6 | Degree 8 |\n" + "|---" * 3 + "|")
    for name, value in fine.items():
        print(f"| {name} | {coarse[name]:.11g} | {value:.11g} |")


def read_table(table: Path) -> dict[str, tuple[float, float]]:
    """pinnjet's error and seconds on each of these problems that the table has."""
    lines = [line.split("|")[1:-1] for line in table.read_text(encoding="utf-8").splitlines()]
    heading, *rest = [[cell.strip() for cell in line] for line in lines if line] or [[]]
    rows = {cells[0]: dict(zip(heading, cells)) for cells in rest if cells[0] in PROBLEMS}
    if not rows or not all({"Error", "Seconds"} <= row.keys() for row in rows.values()):
        raise ValueError(f"{table} gives the error and seconds of none of {', '.join(PROBLEMS)}")
    return {name: (float(row["Error"]), float(row["Seconds"])) for name, row in rows.items()}


def verdict(ours: float, theirs: float) -> str:
    if ours == 0:  # the table rounds its times, so there is no ratio
        return "pinnjet"
    winner = "scikit-fem" if theirs < ours else "pinnjet"
    return f"{winner}, {max(theirs, ours) / min(theirs, ours):.1f} times"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    task = parser.add_mutually_exclusive_group()
    task.add_argument(
        "table", type=Path, nargs="?", help="a file with the output of bench/adaptive"
    )
    task.add_argument("--references", action="store_true", help="only print converged values")
    parser.add_argument("--tolerance", type=float, default=1e-6, help="the error to reach (1e-6)")
    options = parser.parse_args()
    if not options.tolerance > 0:
        parser.error("--tolerance must be positive")
    if options.references:
        print_references()
        return
    try:
        ours = read_table(options.table) if options.table else {}
    except (OSError, ValueError) as error:
        parser.error(str(error))

    heading = ["Problem", "scikit-fem", "Unknowns", "Settings"]
    heading += ["pinnjet", "Faster"] if ours else []
    print(f"| {' | '.join(heading)} |\n" + "|---" * len(heading) + "|")
    for name in ours or PROBLEMS:
        result = race(PROBLEMS[name], options.tolerance)
        cells = result[1] if result else ["Not reached", f"over {MOST_UNKNOWNS}", ""]
        if ours:
            reached, seconds = ours[name]
            cells.append(f"{reached:.1e} in {seconds:g} s")
            cells.append(verdict(seconds, result[0]) if result else "")
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
