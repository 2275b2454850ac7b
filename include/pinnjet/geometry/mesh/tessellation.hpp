// Flat facets that stand for the curved faces of a user's shape.
#pragma once

#include <pinnjet/geometry/mesh/enclosure.hpp>

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>
#include <vector>

namespace pinnjet::detail::geo {

/// The point of a face at one or two parameters in [0, 1].
using FaceMap = std::function<Xyz(const double*)>;

/// A face on a lattice of n steps along each parameter.
class FaceLattice {
 public:
  FaceLattice(const FaceMap& face, int dimension, int n) : face_(face), d_(dimension), n_(n) {}

  /// The parameters of each facet's corners.
  void each_facet(const std::function<void(const std::array<Xyz, 3>&)>& take) const {
    const auto at = [&](int i, int j) { return Xyz{1.0 * i / n_, 1.0 * j / n_}; };
    for (int i = 0; i < n_; ++i) {
      if (d_ == 2) take({at(i, 0), at(i + 1, 0)});
      for (int j = 0; d_ == 3 && j < n_; ++j) {
        take({at(i, j), at(i + 1, j), at(i + 1, j + 1)});
        take({at(i, j), at(i + 1, j + 1), at(i, j + 1)});
      }
    }
  }

  /// The most by which the face leaves the middle of an edge, in units of `widths`.
  double sag(const Xyz& widths) const {
    double most = 0;
    each_facet([&](const std::array<Xyz, 3>& s) {
      for (int k = 0; k < (d_ == 2 ? 1 : 3); ++k) {
        const Xyz &from = s[k], &to = s[(k + 1) % d_];
        const Xyz half{(from[0] + to[0]) / 2, (from[1] + to[1]) / 2};
        const Xyz a = face_(from.data()), b = face_(to.data()), middle = face_(half.data());
        Xyz gap{};
        for (int j = 0; j < d_; ++j) gap[j] = (middle[j] - (a[j] + b[j]) / 2) / widths[j];
        most = std::max(most, std::sqrt(inner(gap, gap)));
      }
    });
    return most;
  }

  void append_corners(std::vector<Xyz>& corners) const {
    each_facet([&](const std::array<Xyz, 3>& s) {
      for (int k = 0; k < d_; ++k) corners.push_back(face_(s[k].data()));
    });
  }

 private:
  const FaceMap& face_;
  int d_, n_;
};

/// The sag falls as 1/n², so one coarse lattice tells how fine each face's must be.
inline Csg::Pointer tessellated(const std::vector<FaceMap>& faces, int dimension) {
  constexpr double wanted_sag = 1e-6;  // of the shape's width: below a printed coordinate's error
  // The coarse count is prime, so that no wavy face looks flat. The most keeps a face to 2.4 MB.
  const int coarse = dimension == 2 ? 509 : 31, most = dimension == 2 ? 1 << 16 : 128;
  std::vector<Xyz> corners;
  for (const FaceMap& face : faces) FaceLattice(face, dimension, coarse).append_corners(corners);
  Xyz widths{};
  for (int j = 0; j < dimension; ++j) {
    const auto [least, greatest] = std::minmax_element(
        corners.begin(), corners.end(), [j](const Xyz& a, const Xyz& b) { return a[j] < b[j]; });
    widths[j] = (*greatest)[j] - (*least)[j];
  }
  corners.clear();
  double sag = wanted_sag;
  for (const FaceMap& face : faces) {
    const double at_one_step = FaceLattice(face, dimension, coarse).sag(widths) * coarse * coarse;
    const double n = std::clamp<double>(std::ceil(std::sqrt(at_one_step / wanted_sag)), 1, most);
    FaceLattice(face, dimension, static_cast<int>(n)).append_corners(corners);
    sag = std::max(sag, at_one_step / (n * n));
  }
  // Two faces that meet may each sag, and so leave a gap of twice that.
  return facets_csg(loose_facets(dimension, std::move(corners)), 3 * sag);
}

}  // namespace pinnjet::detail::geo
