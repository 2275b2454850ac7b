// Regular grids, with the trapezoid rule's weights on boxes and their faces.
#pragma once

#include <pinnjet/geometry/sampler.hpp>

#include <initializer_list>
#include <vector>

namespace pinnjet {

/// `counts[axis]` evenly spaced values along each axis, ends included, with the first axis slowest.
/// Of a shape that is not a box, the nodes of its bounds' grid that it contains.
Sampler grid(const Shape& shape, const std::vector<Index>& counts);

Sampler grid(const Shape& shape, std::initializer_list<Index> counts);

/// About `count` points in all; exactly that many on an interval. A box's grid includes its ends;
/// that of another shape has the centres of equal cells.
Sampler grid(const Shape& shape, Index count);

/// About `count` evenly spaced points, shared among the faces by measure. Each face of a box
/// includes its ends, so a corner appears once for each of its faces, with that face's normal.
Sampler grid(const Boundary& boundary, Index count);

}  // namespace pinnjet

#if !defined(PINNJET_COMPILED)
#include <pinnjet/geometry/grid.ipp>
#endif
