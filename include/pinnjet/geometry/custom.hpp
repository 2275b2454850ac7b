// A shape of the user's own, from a test of its inside and maps onto its surface.
#pragma once

#include <pinnjet/geometry/shape.hpp>

#include <concepts>
#include <functional>
#include <memory>
#include <span>
#include <utility>
#include <vector>

namespace pinnjet {

/// A smooth piece of a surface. It sets the point `x` from parameters `u` in [0, 1]: one for a
/// curve in the plane, two for a surface in space. Its speed and its direction do not matter.
using Face = std::function<void(std::span<const double> u, std::span<double> x)>;

/// A region of the plane or of space. Its faces cover its whole surface once.
template <class G>
concept Geometry = std::copy_constructible<G> &&
    requires(const G& geometry, std::span<const double> point) {
  { geometry.bounds() } -> std::convertible_to<Box>;
  { geometry.contains(point) } -> std::convertible_to<bool>;
  { geometry.faces() } -> std::convertible_to<std::vector<Face>>;
};

namespace detail::geo {

Solid custom(const Box& bounds, std::function<bool(std::span<const double>)> contains,
             std::vector<Face> faces);

}  // namespace detail::geo

/// Works out the normals and the measures, and refuses faces that do not enclose what the geometry
/// contains. The shape keeps a copy of the geometry, so the faces may refer to `this`.
template <Geometry G>
Shape make_shape(G geometry) {
  const auto kept = std::make_shared<const G>(std::move(geometry));
  std::vector<Face> faces = kept->faces();
  for (Face& face : faces) {
    detail::require(face != nullptr, "make_shape: a face is empty");
    face = [kept, face](std::span<const double> u, std::span<double> x) { face(u, x); };
  }
  return Shape(detail::geo::custom(
      kept->bounds(), [kept](std::span<const double> x) -> bool { return kept->contains(x); },
      std::move(faces)));
}

}  // namespace pinnjet

#if !defined(PINNJET_COMPILED)
#include <pinnjet/geometry/custom.ipp>
#endif
