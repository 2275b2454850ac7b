"""Writes the round meshes in this folder (`pip install gmsh meshio vtk`).

The disc has radius 1, and the rod is that disc from z = 0 to 0.5. Both have the parts "core"
(r < 0.5, number 1) and "outer shell" (2), and the boundaries "rim" (r = 1, number 3) and "joint"
(r = 0.5, number 4). Each circle has 8 equal edges. The ball has radius 1 and no groups.
"""

from pathlib import Path

import gmsh
import meshio
import vtk

HERE = Path(__file__).parent


def build(d: int, recombined: tuple[str, ...] = (), layered: bool = True) -> None:
    gmsh.clear()
    geo = gmsh.model.geo
    centre = geo.addPoint(0, 0, 0)
    circles = []
    for r in (0.5, 1):
        ends = [geo.addPoint(r * x, r * y, 0) for x, y in ((1, 0), (0, 1), (-1, 0), (0, -1))]
        circles.append([geo.addCircleArc(ends[k - 1], centre, ends[k]) for k in range(4)])
    for arc in circles[0] + circles[1]:
        geo.mesh.setTransfiniteCurve(arc, 3)
    inner, outer = (geo.addCurveLoop(arcs) for arcs in circles)
    core, shell = geo.addPlaneSurface([inner]), geo.addPlaneSurface([outer, inner])
    for name, surface in (("core", core), ("shell", shell)):
        if name in recombined:
            geo.mesh.setRecombine(2, surface)
    joint, rim = circles
    if d == 3:
        layers = [1] if layered else []
        made = geo.extrude([(2, core), (2, shell)], 0, 0, 0.5, layers, recombine=layered)
        tags = [tag for _, tag in made]
        core, joint, shell, rim = tags[1], tags[2:6], tags[7], tags[8:12]
    geo.synchronize()
    if not layered:  # quadrangles on tetrahedra make pyramids
        for _, curve in gmsh.model.getEntities(1):
            is_arc = gmsh.model.getType(1, curve) == "Circle"
            gmsh.model.mesh.setTransfiniteCurve(curve, 3 if is_arc else 2)
        for surface in rim:
            gmsh.model.mesh.setTransfiniteSurface(surface)
            gmsh.model.mesh.setRecombine(2, surface)
    gmsh.model.addPhysicalGroup(d, [core], 1, "core")
    gmsh.model.addPhysicalGroup(d, [shell], 2, "outer shell")
    gmsh.model.addPhysicalGroup(d - 1, rim, 3, "rim")
    gmsh.model.addPhysicalGroup(d - 1, joint, 4, "joint")
    gmsh.model.mesh.generate(d)


def write(name: str, order: int = 2, complete: bool = True, version: float = 4.1) -> None:
    gmsh.option.setNumber("Mesh.SecondOrderIncomplete", not complete)
    gmsh.option.setNumber("Mesh.MshFileVersion", version)
    gmsh.option.setNumber("Mesh.Binary", name.startswith(("rod", "ball")))
    gmsh.model.mesh.setOrder(1)
    gmsh.model.mesh.setOrder(order)
    gmsh.write(str(HERE / name))


def with_gmsh() -> None:
    gmsh.initialize()
    gmsh.option.setNumber("General.Verbosity", 2)
    gmsh.option.setNumber("Mesh.MeshSizeMin", 1)
    gmsh.option.setNumber("Mesh.MeshSizeMax", 1)
    build(2)
    write("disc-6.msh")
    write("disc-10.msh", order=3, version=2.2)
    build(2, ("shell",))
    write("disc-3-4.msh", order=1)
    write("disc-6-8.msh", complete=False, version=2.2)
    write("disc-6-9.msh")
    write("disc-gmsh.vtk")
    build(3, ("shell",))
    write("rod-6-8.msh", order=1)
    write("rod-15-20.msh", complete=False, version=2.2)
    write("rod-18-27.msh")
    build(3, ("core", "shell"))
    write("rod-27.msh", version=2.2)
    build(3, layered=False)
    write("rod-4-5.msh", order=1, version=2.2)
    write("rod-10-13.msh", complete=False, version=2.2)
    write("rod-10-14.msh", version=2.2)

    gmsh.clear()
    gmsh.model.occ.addSphere(0, 0, 0, 1)
    gmsh.model.occ.synchronize()
    gmsh.model.mesh.generate(3)
    write("ball-10.msh", version=2.2)
    gmsh.finalize()


def with_meshio() -> None:
    def disc() -> meshio.Mesh:
        # meshio takes the tags of a 4.1 file's bounding entities for cells, and fails if a block
        # has fewer cells than that.
        mesh = meshio.read(HERE / "disc-6-9.msh")
        bounding = mesh.cell_sets["gmsh:bounding_entities"]
        bounding[:] = [tags[abs(tags) < len(block)] for tags, block in zip(bounding, mesh.cells)]
        return mesh

    meshio.write(HERE / "disc-meshio.vtu", disc())
    meshio.write(HERE / "disc-meshio-ascii.vtu", disc(), binary=False)
    meshio.write(HERE / "disc-meshio-lzma.vtu", disc(), compression="lzma")
    meshio.write(HERE / "disc-meshio.vtk", disc())
    read = disc()
    sets = {name: cells for name, cells in read.cell_sets.items() if ":" not in name}
    meshio.write(HERE / "disc-sets.vtu", meshio.Mesh(read.points, read.cells, cell_sets=sets))
    meshio.write(HERE / "rod-meshio.vtu", meshio.read(HERE / "rod-27.msh"))
    triangle = meshio.Mesh(read.points[:3], {"triangle": [[0, 1, 2]]})
    meshio.write(HERE / "triangle-ansys.msh", triangle)


def with_vtk() -> None:
    """ParaView saves with these writers."""
    reader = vtk.vtkXMLUnstructuredGridReader()
    reader.SetFileName(str(HERE / "disc-meshio.vtu"))
    writer = vtk.vtkXMLUnstructuredGridWriter()
    writer.SetInputConnection(reader.GetOutputPort())
    writer.SetFileName(str(HERE / "disc-vtk.vtu"))
    writer.Write()
    writer.SetEncodeAppendedData(False)
    writer.SetHeaderTypeToUInt64()
    writer.SetCompressorTypeToNone()
    writer.SetFileName(str(HERE / "disc-vtk-raw.vtu"))
    writer.Write()
    inline = vtk.vtkXMLUnstructuredGridWriter()
    inline.SetInputConnection(reader.GetOutputPort())
    inline.SetDataModeToBinary()
    inline.SetByteOrderToBigEndian()
    inline.SetBlockSize(512)
    inline.SetFileName(str(HERE / "disc-vtk-blocks.vtu"))
    inline.Write()
    legacy = vtk.vtkUnstructuredGridWriter()
    legacy.SetInputConnection(reader.GetOutputPort())
    legacy.SetFileName(str(HERE / "disc-vtk.vtk"))
    legacy.Write()


if __name__ == "__main__":
    with_gmsh()
    with_meshio()
    with_vtk()
