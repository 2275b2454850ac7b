"""Writes fin.msh and sensors.csv, and prints what finite elements make of those readings.

It needs `pip install gmsh meshio scikit-fem`. The readings are made up: a finite-element solution
for a conductivity of 16 W/(m K), with Gaussian noise. The other numbers are those of ../fin.cpp.
"""

from pathlib import Path

import gmsh
import numpy as np
import skfem
from numpy.typing import NDArray
from scipy.optimize import least_squares
from skfem.models import laplace, mass, unit_load

HERE = Path(__file__).parent
CONDUCTIVITY, TRANSFER, ROOT, AIR, NOISE = 16.0, 60.0, 80.0, 20.0, 0.2
SENSORS = np.array([(x, y) for x in (8, 16, 32, 40, 48, 56) for y in (-5, 5)], np.float64)  # mm


def write_mesh() -> None:
    """A tapered fin, in millimetres."""
    gmsh.initialize()
    occ = gmsh.model.occ
    corners = [occ.addPoint(x, y, 0) for x, y in ((0, 15), (0, -15), (60, -7), (60, 7))]
    edges = [occ.addLine(a, b) for a, b in zip(corners, corners[1:] + corners[:1])]
    face = occ.addPlaneSurface([occ.addCurveLoop(edges)])
    occ.synchronize()
    gmsh.model.addPhysicalGroup(1, edges[:1], name="root")
    gmsh.model.addPhysicalGroup(1, edges[1::2], name="air")
    gmsh.model.addPhysicalGroup(1, edges[2:3], name="tip")
    gmsh.model.addPhysicalGroup(2, [face], name="steel")
    gmsh.option.setNumber("Mesh.MeshSizeMax", 6)
    gmsh.model.mesh.generate(2)
    gmsh.write(str(HERE / "fin.msh"))
    gmsh.finalize()


def main() -> None:
    write_mesh()
    mesh = skfem.Mesh.load(HERE / "fin.msh").refined(3).scaled([1e-3, 1e-3])
    basis = skfem.Basis(mesh, skfem.ElementTriP2())
    root = basis.get_dofs(lambda x: x[0] < 1e-9)
    air = basis.boundary(
        mesh.facets_satisfying(lambda x: np.abs(x[0] - 0.03) < 0.03 - 1e-9, boundaries_only=True)
    )
    stiffness, cooling = laplace.assemble(basis), TRANSFER * mass.assemble(air)
    probes = basis.probes(SENSORS.T / 1000)

    def excess(k: float) -> NDArray[np.float64]:
        system = skfem.condense(k * stiffness + cooling, x=basis.ones() * (ROOT - AIR), D=root)
        return np.asarray(skfem.solve(*system))

    noise = np.random.default_rng(0).normal(0, NOISE, len(SENSORS))
    readings = np.round(AIR + probes @ excess(CONDUCTIVITY) + noise, 2)
    rows = np.column_stack([SENSORS, readings])
    np.savetxt(HERE / "sensors.csv", rows, "%g", ",", header="x_mm,y_mm,celsius", comments="")

    fit = least_squares(
        lambda k: (AIR + probes @ excess(k[0]) - readings) / NOISE, [CONDUCTIVITY], diff_step=1e-5
    )
    heat = TRANSFER * unit_load.assemble(air) @ excess(fit.x[0])
    print(f"k = {fit.x[0]:.4f} ± {1 / np.linalg.norm(fit.jac):.4f}, and the heat is {heat:.3f} W/m")


if __name__ == "__main__":
    main()
