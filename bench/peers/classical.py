"""Times classical solvers to the errors that `solve_adaptive` reached.

It reads the table that bench/adaptive prints. Each solver is made for its one problem, and is timed
at the fastest of its settings that is as accurate. Neither side's time includes evaluating the
answer, and the search for those settings is not counted.
"""

import argparse
import functools
import itertools
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.integrate import odeint
from scipy.interpolate import BarycentricInterpolator
from scipy.linalg import lstsq

Array = NDArray[np.float64]
Complex = NDArray[np.complex128]
Solution = Callable[[], Array]  # evaluates it at the problem's test points

NU = 0.01 / np.pi
TIMES = np.linspace(0, 1, 101)
PLACES = (np.arange(512) + 0.5) / 512
CENTRES = 0.3 * np.array([1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j])
RADIUS = 0.1


def chebyshev(n: int) -> tuple[Array, Array]:
    """The n + 1 Chebyshev points of [0, 1], and the matrix that differentiates there."""
    x = (1 - np.cos(np.pi * np.arange(n + 1) / n)) / 2
    weights = (-1.0) ** np.arange(n + 1)
    weights[[0, n]] /= 2
    d = weights / weights[:, None] / (x[:, None] - x + np.eye(n + 1))
    return x, d - np.diag(d.sum(axis=1))


def interpolation(nodes: Array, places: Array) -> Array:
    return np.asarray(BarycentricInterpolator(nodes, np.eye(len(nodes)))(places), np.float64)


def burgers(points: int, stretch: float, tolerance: float) -> Solution:
    """u is odd, so this solves on [0, 1], with x = sinh(a s) / sinh(a) crowding the shock at 0."""
    s, d = chebyshev(points)
    x = np.sinh(stretch * s) / np.sinh(stretch)
    d *= (np.sinh(stretch) / (stretch * np.cosh(stretch * s)))[:, None]
    slope, diffusion = d[1:-1, 1:-1].copy(), NU * (d @ d)[1:-1, 1:-1]
    inner = odeint(
        lambda u, _: diffusion @ u - u * (slope @ u),
        -np.sin(np.pi * x[1:-1]),
        TIMES,
        Dfun=lambda u, _: diffusion - u[:, None] * slope - np.diag(slope @ u),
        rtol=tolerance,
        atol=tolerance,
        mxstep=10_000,
    )
    places = np.arcsinh(PLACES * np.sinh(stretch)) / stretch
    return lambda: np.asarray(inner @ interpolation(s, places)[:, 1:-1].T)


def cole_hopf() -> Array:
    """As in examples/support/cole_hopf.hpp."""
    eta = np.linspace(-12, 12, 241)
    rows = []
    for t in TIMES:
        y = PLACES[:, None] - np.sqrt(4 * NU * t) * eta
        weights = np.exp(-(eta**2) - np.cos(np.pi * y) / (2 * np.pi * NU))
        rows.append(-(weights * np.sin(np.pi * y)).sum(axis=1) / weights.sum(axis=1))
    return np.array(rows)


def waves(axis: Array = PLACES) -> Array:
    x, y = axis[:, None], axis[None, :]
    return np.asarray(np.sin(60 * x + 80 * y) + np.cos(100 * x))


def helmholtz(points: int) -> Solution:
    """With D² = V Λ V⁻¹ inside, D² U + U D²ᵀ + k² U = F is diagonal in V⁻¹ U V⁻ᵀ."""
    x, d = chebyshev(points)
    second = d @ d
    u = waves(x)
    u[1:-1, 1:-1] = 0  # leaves the boundary values
    load = -(second @ u + u @ second.T)[1:-1, 1:-1]
    values, vectors = np.linalg.eig(second[1:-1, 1:-1])
    inverse = np.linalg.inv(vectors)
    modes = inverse @ load @ inverse.T / (values[:, None] + values + 100**2)
    u[1:-1, 1:-1] = (vectors @ modes @ vectors.T).real

    def evaluate() -> Array:
        along = interpolation(x, PLACES)
        return along @ u @ along.T

    return evaluate


def harmonics(z: Complex, terms: int, degree: int) -> Array:
    """A polynomial, and a logarithm and a Laurent series about each hole."""
    powers = [np.vander(z * np.sqrt(2), degree + 1, increasing=True)[:, 1:]]
    powers += [np.vander(RADIUS / (z - c), terms + 1, increasing=True)[:, 1:] for c in CENTRES]
    series = np.hstack(powers)
    logarithms = np.log(np.abs(z[:, None] - CENTRES))
    return np.hstack([np.ones((len(z), 1)), logarithms, series.real, series.imag])


def holes(terms: int, degree: int) -> Solution:
    """Fits harmonic functions to the boundary values: Trefethen, "Series solution of Laplace
    problems", 2018. It needs no mesh, and its error falls geometrically."""
    side = 0.5 + 0.5j * np.cos(np.pi * (np.arange(degree) + 0.5) / degree)
    square = np.outer(1j ** np.arange(4), side).ravel()
    turns = np.arange(3 * terms + 3) / (3 * terms + 3)
    circles = (CENTRES[:, None] + RADIUS * np.exp(2j * np.pi * turns)).ravel()
    weights = lstsq(
        harmonics(np.concatenate([square, circles]), terms, degree),
        np.concatenate([np.ones(len(square)), np.zeros(len(circles))]),
        lapack_driver="gelsy",
        check_finite=False,
    )[0]

    def evaluate() -> Array:
        axis = PLACES[4::8] - 0.5
        z = (axis[:, None] + 1j * axis).ravel()
        inside = np.abs(z[:, None] - CENTRES).min(axis=1) > RADIUS
        return np.asarray(harmonics(z[inside], terms, degree) @ weights)

    return evaluate


@dataclass(frozen=True)
class Peer:
    method: str
    answer: Solution
    settings: Sequence[functools.partial[Solution]]
    has_outputs: bool = False  # along the first axis of an answer; the worst one counts


PEERS = {
    "burgers": Peer(
        "Mapped Chebyshev on half the domain, with LSODA",
        cole_hopf,
        [
            functools.partial(burgers, points=n, stretch=a, tolerance=10.0**-digits)
            for n, a, digits in itertools.product(range(48, 129, 16), (2, 3, 4, 5), range(9, 14))
        ],
    ),
    "helmholtz": Peer(
        "Chebyshev, with fast diagonalisation",
        waves,
        [functools.partial(helmholtz, points=n) for n in range(60, 112, 2)],
    ),
    "holes": Peer(
        "Least squares on harmonic series",
        lambda: holes(terms=24, degree=120)(),
        [
            functools.partial(holes, terms=terms, degree=degree)
            for terms, degree in itertools.product((3, 4, 6, 8, 12), range(12, 84, 4))
        ],
    ),
}


def seconds_of(solve: Callable[[], Solution]) -> float:
    start = time.perf_counter()
    solve()
    return time.perf_counter() - start


def race(peer: Peer, target: float) -> tuple[float, float, str] | None:
    """The time, the error and the settings of the fastest run whose error is within `target`."""
    answer = peer.answer()
    runs = []
    for solve in peer.settings:
        axes = tuple(range(1 if peer.has_outputs else 0, answer.ndim))
        squares = ((solve()() - answer) ** 2).sum(axis=axes) / (answer**2).sum(axis=axes)
        error = float(np.sqrt(np.max(squares)))
        if error <= target:
            settings = ", ".join(f"{name} {value:g}" for name, value in solve.keywords.items())
            runs.append((min(seconds_of(solve) for _ in range(3)), error, settings))
    return min(runs, default=None)


def main(peers: dict[str, Peer], description: str | None) -> None:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("table", type=Path, help="a file with the output of bench/adaptive")
    table = parser.parse_args().table
    lines = [line.split("|")[1:-1] for line in table.read_text(encoding="utf-8").splitlines()]
    heading, *rest = [[cell.strip() for cell in line] for line in lines if line] or [[]]
    rows = [dict(zip(heading, cells)) for cells in rest if cells[0] in peers]
    if not rows or "Error" not in heading:
        parser.error(f"{table} gives the error of none of {', '.join(peers)}")

    print("| Problem | pinnjet | Classical | Faster | Method | Settings |\n" + "|---" * 6 + "|")
    for row in rows:
        peer, target, ours = peers[row["Problem"]], float(row["Error"]), float(row["Seconds"])
        cells = ["Not reached", "pinnjet", peer.method, ""]
        if best := race(peer, target):
            seconds, error, settings = best
            winner = "Classical" if seconds < ours else "pinnjet"
            lead = f"{winner}, {max(seconds, ours) / min(seconds, ours):.1f} times"
            cells = [f"{error:.1e} in {seconds:.2g} s", lead, peer.method, settings]
        print(f"| {row['Problem']} | {target:.1e} in {ours} s | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(PEERS, __doc__)
