// Union, intersection, difference and Cartesian product.
//
// A point on the surface of one operand is judged by what the other operand holds just behind it
// and just ahead of it, along the normal. The two answers differ only where the surfaces coincide,
// and there the first operand alone supplies the points, so that none counts twice:
//
//            a's surface stays where b is    b's surface stays where a is
//   a | b    not ahead                       on neither side
//   a & b    behind                          on both sides
//   a - b    not behind                      on both sides, with its normal reversed
#pragma once

#include <pinnjet/geometry/ball.hpp>
#include <pinnjet/geometry/shape.hpp>

namespace pinnjet {

/// The points in either shape.
Shape operator|(const Shape& a, const Shape& b);

/// The points in both shapes.
Shape operator&(const Shape& a, const Shape& b);

/// The points of `a` that are not in `b`.
Shape operator-(const Shape& a, const Shape& b);

/// Every point of `a` with every point of `b`, whose coordinates come last: `product(disc, time)`.
Shape product(const Shape& a, const Shape& b);

Box product(const Box& a, const Box& b);

/// The walls at all times: `product(disc.boundary(), time)`. The normal is 0 along `b`'s axes.
Boundary product(const Boundary& a, const Shape& b);

/// The whole shape at one instant: `product(disc, time.lower(0))`.
Boundary product(const Shape& a, const Boundary& b);

}  // namespace pinnjet

#if !defined(PINNJET_COMPILED)
#include <pinnjet/geometry/operations.ipp>
#endif
