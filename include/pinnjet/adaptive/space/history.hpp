// The answer of the method of lines: slabs of time, each with polynomials on the elements of a mesh
// in space. Slabs share a mesh for as long as it serves.
#pragma once

#include <pinnjet/adaptive/space/derivatives.hpp>
#include <pinnjet/adaptive/space/domain.hpp>

#include <algorithm>
#include <map>
#include <memory>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// For each of some derivatives, a matrix of points × outputs.
using Values = std::vector<Matrix>;

/// Whether Σ mₐ / (degreeₐ − fewer) ≤ 1.
inline bool is_within(const Orders& m, const Orders& degrees, int fewer = 0) {
  double sum = 0;
  for (int a = 0; a < max_dimension; ++a)
    sum += m[a] > 0 ? m[a] / std::max<double>(degrees[a] - fewer, 0.5) : 0;
  return sum <= 1 + threshold::last_digit;
}

/// All such modes, with the last axis fastest.
inline std::vector<Orders> modes_within(const Orders& degrees) {
  std::vector<Orders> modes;
  for (int i = 0; i <= degrees[0]; ++i) {
    for (int j = 0; j <= degrees[1]; ++j) {
      for (int k = 0; k <= degrees[2] && is_within({i, j, k}, degrees); ++k)
        modes.push_back({i, j, k});
    }
  }
  return modes;
}

/// A derivative of the first `count` Legendre polynomials of basis.hpp, on an interval of that
/// width.
inline Line legendre_line(double xi, int count, int order = 0, double width = 2) {
  static const auto factors = [] {
    std::array<std::pair<double, double>, max_modes> all{};
    for (int k = 0; k < max_modes; ++k) all[k] = {recurrence(k), 1 / recurrence(k + 1)};
    return all;
  }();
  Line own{};
  for (int n = 0; n <= order; ++n) {
    const Line lower = own;
    own.at[0] = n == 0 ? 1 : 0;
    for (int k = 0; k + 1 < count; ++k) {
      const auto [back, on] = factors[k];
      own.at[k + 1] = (xi * own.at[k] + (n == 0 ? 0 : 2 * n / width * lower.at[k]) -
                       back * own.at[std::max(k - 1, 0)]) *
                      on;
    }
  }
  return own;
}

/// The elements of a mesh, without their quadrature.
class Frames {
 public:
  struct Frame {
    int tile, material;
    Bounds bounds;  // that its own coordinates span
    Orders degrees;
  };

  /// The tiles are in their tree's order, and the frames in that of their tiles.
  Frames(std::vector<Tile> given, std::vector<Frame> all, int dimension)
      : tiles(std::move(given)),
        frames(std::move(all)),
        tree_(tiles, dimension),
        firsts_(tiles.size() + 1) {
    for (const Frame& frame : frames) {
      if (!sets_.contains(frame.degrees)) sets_[frame.degrees] = modes_within(frame.degrees);
      starts.push_back(starts.back() + std::ssize(modes(frame)));
      ++firsts_[frame.tile + 1];
    }
    for (std::size_t k = 0; k < tiles.size(); ++k) firsts_[k + 1] += firsts_[k];
  }

  std::vector<Tile> tiles;
  std::vector<Frame> frames;
  std::vector<Index> starts{0};  // of each frame's modes

  const Bounds& bounds() const { return tree_.bounds(); }
  const std::vector<Orders>& modes(const Frame& frame) const { return sets_.at(frame.degrees); }

  /// The nearest. A point on a wall may be just outside the shapes of all materials.
  int find(const Place& x, const std::vector<geo::Csg::Pointer>& shapes) const {
    const int tile = tree_.nearest(x, [&](int k) { return firsts_[k] < firsts_[k + 1]; });
    const Place tolerance = moved({}, boundary_tolerance, bounds().widths());
    for (const bool is_exact : {true, false}) {
      for (int k = firsts_[tile]; k < firsts_[tile + 1] && firsts_[tile + 1] > firsts_[tile] + 1;
           ++k) {
        const geo::Membership membership(*shapes[frames[k].material], tolerance.data());
        if (is_exact ? membership.contains(x.data()) : membership.admit(Place(x).data())) return k;
      }
    }
    return firsts_[tile];
  }

 private:
  Tree tree_;
  std::vector<int> firsts_;  // of each tile's frames
  std::map<Orders, std::vector<Orders>> sets_;
};

struct History {
  struct Slab {
    std::shared_ptr<const Frames> space;
    double from, to;
    int count;          // of its modes in time
    Numbers weights{};  // by frame, then by output, by mode in time and by mode in space
  };

  int inputs = 0, outputs = 0;
  int time = 0;                             // its place among the inputs
  std::vector<geo::Csg::Pointer> shapes{};  // of the materials, in space
  std::vector<Slab> slabs{};                // in the order of time
  Numbers thetas{};
  std::shared_ptr<const History> second{};  // that the error estimate compared it with

  /// The input that an axis of space is.
  int input_of(int axis) const { return axis < time ? axis : axis + 1; }

  /// The corners of a box in space, over some time.
  std::array<Numbers, 2> corners(const Bounds& box, double from, double to) const {
    std::array both{Numbers(inputs, from), Numbers(inputs, to)};
    for (int a = 0; a + 1 < inputs; ++a)
      std::tie(both[0][input_of(a)], both[1][input_of(a)]) = std::pair(box.lower[a], box.upper[a]);
    return both;
  }

  /// Each component of a jet. `normals` may be empty if none needs them.
  Values at(const Matrix& points, const Eigen::Ref<const Matrix>& normals,
            const std::vector<Partial>& components, const Workers& workers) const {
    constexpr Index batch = 1024;
    const std::vector<std::vector<Derivative>> sums =
        summands_of(components, inputs, time, normals.cols());
    Values values(components.size(), Matrix(Matrix::Zero(points.rows(), outputs)));
    workers.share(ceil_div(points.rows(), batch), [&](int /*worker*/, Index job) {
      Numbers products;
      for (Index i = job * batch; i < std::min(points.rows(), (job + 1) * batch); ++i) {
        const double t = points(i, time);
        Place x{};
        for (int a = 0; a + 1 < inputs; ++a) x[a] = points(i, input_of(a));
        const Slab& slab = *std::partition_point(slabs.begin(), slabs.end() - 1,
                                                 [t](const Slab& own) { return own.to < t; });
        const int k = slab.space->find(x, shapes);
        for (std::size_t c = 0; c < sums.size(); ++c) {
          for (const Derivative& summand : sums[c]) {
            double factor = 1;
            for (const int axis : summand.normals) factor *= normals(i, axis);
            add(slab, k, x, t, summand, factor, &values[c](i, 0), points.rows(), products);
          }
        }
      }
    });
    return values;
  }

  Matrix at(const Matrix& points, const Workers& workers) const {
    return std::move(at(points, Matrix(), {{}}, workers)[0]);
  }

 private:
  void add(const Slab& slab, int k, const Place& x, double t, const Derivative& derivative,
           double factor, double* values, Index stride, Numbers& products) const {
    const Frames::Frame& frame = slab.space->frames[k];
    std::array<Line, max_dimension> lines{};
    for (int a = 0; a < max_dimension; ++a) {
      lines[a] = legendre_line(a + 1 < inputs ? frame.bounds.xi(a, x[a]) : 0, frame.degrees[a] + 1,
                               derivative.orders[a], frame.bounds.width(a));
    }
    products.clear();
    for (const Orders& m : slab.space->modes(frame))
      products.push_back(lines[0].at[m[0]] * lines[1].at[m[1]] * lines[2].at[m[2]]);
    const double length = slab.to - slab.from;
    const Line along =
        legendre_line(2 * (t - slab.from) / length - 1, slab.count, derivative.in_time, length);
    const double* own = &slab.weights[slab.space->starts[k] * outputs * slab.count];
    for (int j = 0; j < outputs; ++j) {
      for (int n = 0; n < slab.count; ++n, own += products.size())
        values[j * stride] +=
            factor * along.at[n] * dot(own, products.data(), std::ssize(products));
    }
  }
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
