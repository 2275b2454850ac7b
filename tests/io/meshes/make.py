"""Writes the meshes in this folder with Gmsh and meshio (`pip install gmsh meshio`).

The plate is [0, 2] x [0, 1] less the square [0.25, 0.75]^2. The block is that plate from z = 0 to
0.5. Both have the parts "steel" (x < 1) and "soft foam" (x > 1). Their boundaries are "inlet"
(x = 0), "ends" (x = 0 and 2), "joint" (x = 1), and the hole's wall, which has only the number 77.
"""

from pathlib import Path

import gmsh
import meshio

HERE = Path(__file__).parent


def within(dimension: int, x: tuple[float, float], y: tuple[float, float] = (0, 1)) -> list[int]:
    found = gmsh.model.getEntitiesInBoundingBox(
        x[0] - 0.01, y[0] - 0.01, -1, x[1] + 0.01, y[1] + 0.01, 1, dimension
    )
    return [tag for _, tag in found]


def build(d: int, joined: bool = True) -> None:
    gmsh.clear()
    occ = gmsh.model.occ

    def box(x: float, y: float, side: float) -> list[tuple[int, int]]:
        if d == 2:
            return [(2, occ.addRectangle(x, y, 0, side, side))]
        return [(3, occ.addBox(x, y, 0, side, side, 0.5))]

    steel, _ = occ.cut(box(0, 0, 1), box(0.25, 0.25, 0.5))
    (occ.fragment if joined else occ.fuse)(steel, box(1, 0, 1))
    occ.synchronize()
    if joined:
        group = gmsh.model.addPhysicalGroup
        group(d - 1, within(d - 1, (0.25, 0.75), (0.25, 0.75)), 77)
        group(d - 1, within(d - 1, (0, 0)), name="inlet")
        group(d - 1, within(d - 1, (0, 0)) + within(d - 1, (2, 2)), name="ends")
        group(d - 1, within(d - 1, (1, 1)), name="joint")
        group(d, within(d, (0, 1)), name="steel")
        group(d, within(d, (1, 2)), name="soft foam")
    gmsh.model.mesh.generate(d if joined else 2)


def write(name: str, version: float = 4.1, binary: bool = False) -> None:
    gmsh.option.setNumber("Mesh.MshFileVersion", version)
    gmsh.option.setNumber("Mesh.Binary", binary)
    gmsh.write(str(HERE / name))


def main() -> None:
    gmsh.initialize()
    gmsh.option.setNumber("General.Verbosity", 2)
    gmsh.option.setNumber("Mesh.MeshSizeMin", 2)
    gmsh.option.setNumber("Mesh.MeshSizeMax", 2)
    for d, name in ((3, "block"), (2, "plate")):
        build(d)
        write(f"{name}-41.msh")
        write(f"{name}-22.msh", 2.2)
        write(f"{name}-41-binary.msh", binary=True)
        write(f"{name}-22-binary.msh", 2.2, binary=True)
    gmsh.model.mesh.setOrder(2)
    write("plate-second-order.msh")
    gmsh.model.mesh.setOrder(1)
    gmsh.model.mesh.refine()  # so that every entity has a node of its own, which meshio needs
    write("plate-meshio-41.msh")

    build(3, joined=False)
    write("skin.stl")
    write("skin-binary.stl", binary=True)
    gmsh.option.setNumber("Mesh.SaveParametric", 1)
    write("skin-parametric.msh")
    gmsh.finalize()

    skin = meshio.read(HERE / "skin.stl")
    meshio.write(HERE / "skin-meshio.stl", skin, binary=False)
    meshio.write(HERE / "skin-meshio-binary.stl", skin, binary=True)
    meshio.write(HERE / "skin-meshio.msh", skin, "gmsh")
    meshio.write(HERE / "block-meshio-22.msh", meshio.read(HERE / "block-22.msh"), "gmsh22")
    meshio.write(HERE / "plate-meshio-41.msh", meshio.read(HERE / "plate-meshio-41.msh"), "gmsh")
    coarse = meshio.read(HERE / "plate-41.msh")
    meshio.write(HERE / "plate-meshio-coarse.msh", coarse, "gmsh", binary=False)


if __name__ == "__main__":
    main()
