// A chip on copper on FR4, in millimetres. `gmsh -2 board.geo` writes board.msh.
// The underside belongs to "air" as well.
size = 2;
Point(1) = {0, 0, 0, size};
Point(2) = {40, 0, 0, size};
Point(3) = {40, 1.6, 0, size};
Point(4) = {30, 1.6, 0, size};
Point(5) = {30, 2.1, 0, size};
Point(6) = {20, 2.1, 0, size};
Point(7) = {20, 3.1, 0, size};
Point(8) = {16, 3.1, 0, size};
Point(9) = {16, 2.1, 0, size};
Point(10) = {10, 2.1, 0, size};
Point(11) = {10, 1.6, 0, size};
Point(12) = {0, 1.6, 0, size};

For i In {1:12}
  Line(i) = {i, i % 12 + 1};
EndFor
Line(13) = {4, 11};
Line(14) = {6, 9};

Curve Loop(1) = {1, 2, 3, 13, 11, 12};
Curve Loop(2) = {-13, 4, 5, 14, 9, 10};
Curve Loop(3) = {-14, 6, 7, 8};
For i In {1:3}
  Plane Surface(i) = {i};
EndFor

Physical Surface("fr4") = {1};
Physical Surface("copper") = {2};
Physical Surface("chip") = {3};
Physical Curve("air") = {1:12};
Physical Curve("underside") = {1};
