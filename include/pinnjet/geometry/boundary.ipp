// The definitions for boundary.hpp.
#pragma once

#include <pinnjet/geometry/boundary.hpp>

namespace pinnjet {

PINNJET_API Boundary::Boundary(detail::geo::Region region)
    : region_(std::make_shared<const detail::geo::Region>(std::move(region))) {}

PINNJET_API Boundary Boundary::where(std::function<bool(Point)> predicate) const {
  const detail::geo::Map test = [predicate = std::move(predicate), d = dimension()](
                                    const double*, double* x, double* normal) {
    Points one(Matrix(1, d), Matrix(1, d));
    std::copy_n(x, d, one.coordinates.data());
    std::copy_n(normal, d, one.normals.data());
    return predicate(Point(one, 0));
  };
  detail::geo::Region part = *region_;
  for (detail::geo::Patch& patch : part.patches) patch = patch.cut(test);
  part = detail::geo::surveyed(part);
  detail::require(!part.patches.empty(),
                  "Boundary::where: the predicate matches no point of the boundary. Check the "
                  "axis and the value, compare with a tolerance on curved or slanted parts, and "
                  "give an isolated point as fixed coordinates instead");
  return Boundary(std::move(part));
}

PINNJET_API Boundary operator|(const Boundary& a, const Boundary& b) {
  using detail::geo::Patch;
  detail::require(a.dimension() == b.dimension(), "boundary | boundary: the dimensions are ",
                  a.dimension(), " and ", b.dimension(), "; they must be equal");
  detail::geo::Region both = *a.region_;
  for (Patch patch : b.region_->patches) {
    bool covered = false;
    for (const Patch& earlier : a.region_->patches) {
      if (earlier.uncut != patch.uncut) continue;
      covered = covered || earlier.map == earlier.uncut || earlier.map == patch.map;
      patch = patch.cut([earlier, d = a.dimension()](const double* u, double*, double*) {
        detail::geo::Probe probe(earlier, d);
        std::copy_n(u, earlier.parameters, probe.u.data());
        return !probe.place();
      });
    }
    if (!covered) both.patches.push_back(std::move(patch));
  }
  return Boundary(std::move(both));
}

}  // namespace pinnjet
