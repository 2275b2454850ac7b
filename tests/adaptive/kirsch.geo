// A quarter of a square plate with a unit hole. `gmsh -2 kirsch.geo` writes kirsch.msh.
DefineConstant[edges = 12, order = 2];
near = Pi / 2 / edges;
far = 3;
Point(1) = {0, 0, 0};
Point(2) = {1, 0, 0, near};
Point(3) = {10, 0, 0, far};
Point(4) = {10, 10, 0, far};
Point(5) = {0, 10, 0, far};
Point(6) = {0, 1, 0, near};

Line(1) = {2, 3};
Line(2) = {3, 4};
Line(3) = {4, 5};
Line(4) = {5, 6};
Circle(5) = {6, 1, 2};
Transfinite Curve{5} = edges + 1;
Curve Loop(1) = {1:5};
Plane Surface(1) = {1};

Physical Surface("plate") = {1};
Physical Curve("bottom") = {1};
Physical Curve("right") = {2};
Physical Curve("top") = {3};
Physical Curve("left") = {4};
Physical Curve("hole") = {5};
Mesh.ElementOrder = order;
