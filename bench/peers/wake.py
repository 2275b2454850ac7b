"""Simulates a wake whose viscosity is known to be 0.01, as a control for `navier_stokes --data`.

    python wake.py FOLDER

It writes two tables like those of the cylinder wake, over the same region and times. The method is
Fourier's, in a periodic channel. A drag stands for the cylinder, and another restores the inflow.
Both are nil in the region that is sampled, so the plain Navier-Stokes equations hold there.
"""

import sys
from pathlib import Path

import numpy as np
from numpy.fft import irfft2, rfft2
from numpy.typing import NDArray

Array = NDArray[np.float64]
Spectrum = NDArray[np.complex128]

NU, STEP, SETTLING = 0.01, 0.02, 50.0
CELLS = 16  # to a unit of length
X, Y = np.meshgrid(np.arange(-4, 16, 1 / CELLS), np.arange(-6, 6, 1 / CELLS), indexing="ij")
KX = 2 * np.pi * np.fft.fftfreq(X.shape[0], 1 / CELLS)[:, None]
KY = 2 * np.pi * np.fft.rfftfreq(X.shape[1], 1 / CELLS)[None, :]
SQUARES = KX**2 + KY**2
INVERSE = 1 / np.where(SQUARES > 0, SQUARES, np.inf)
KEPT = SQUARES < (2 / 3 * np.pi * CELLS) ** 2
BODY = 15 * (1 - np.tanh((np.hypot(X, Y) - 0.4) / 0.08))
FRINGE = 4 * np.exp(-((X - 13.5) ** 2))


def velocity(vorticity: Spectrum) -> tuple[Array, Array]:
    stream = INVERSE * vorticity
    return 1 + irfft2(1j * KY * stream), irfft2(-1j * KX * stream)


def force(vorticity: Spectrum) -> tuple[Spectrum, Spectrum]:
    """All that accelerates the fluid but viscosity and the gradient of p + |u|²/2."""
    (u, v), spin = velocity(vorticity), irfft2(vorticity)
    along = v * spin - BODY * u - FRINGE * (u - 1)
    across = -u * spin - (BODY + FRINGE) * v
    return KEPT * rfft2(along), KEPT * rfft2(across)


def advance(vorticity: Spectrum) -> Spectrum:
    """One step of the classical Runge-Kutta method."""

    def rate(w: Spectrum) -> Spectrum:
        along, across = force(w)
        return np.asarray(1j * (KX * across - KY * along) - NU * SQUARES * w)

    a = rate(vorticity)
    b = rate(vorticity + STEP / 2 * a)
    c = rate(vorticity + STEP / 2 * b)
    return np.asarray(vorticity + STEP / 6 * (a + 2 * b + 2 * c + rate(vorticity + STEP * c)))


def snapshot(vorticity: Spectrum, time: float) -> Array:
    """The rows x, y, t, u, v, p of the nodes behind the cylinder."""
    (u, v), (along, across) = velocity(vorticity), force(vorticity)
    pressure = irfft2(-1j * INVERSE * (KX * along + KY * across)) - (u**2 + v**2) / 2
    inside = (X >= 1) & (X <= 8) & (np.abs(Y) <= 2)
    return np.column_stack([a[inside] for a in (X, Y, np.full_like(X, time), u, v, pressure)])


def main(folder: Path) -> None:
    vorticity = KEPT * rfft2(3 * np.exp(-((X - 1.5) ** 2 + (Y - 0.3) ** 2) / 0.25))
    frames = []
    for step in range(round(-SETTLING / STEP), round(20 / STEP)):
        if step >= 0 and step % round(0.1 / STEP) == 0:
            frames.append(snapshot(vorticity, step * STEP))
        vorticity = advance(vorticity)
    sample = np.random.default_rng(0).choice(np.concatenate(frames), 5000, replace=False)
    folder.mkdir(parents=True, exist_ok=True)
    for name, rows, suffix in ("sample", sample, ""), ("test", frames[100], "_test"):
        header = ",".join(column + suffix for column in "xytuvp")
        np.savetxt(folder / f"{name}.csv", rows, delimiter=",", header=header, comments="")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
