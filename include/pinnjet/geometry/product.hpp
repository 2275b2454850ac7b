// The Cartesian product of sets of points, some of which may be sets of functions.
//
// A function is a point too: its coordinates are its values at the sensors.
#pragma once

#include <pinnjet/geometry/sampler.hpp>

#include <concepts>
#include <functional>
#include <string>
#include <vector>

namespace pinnjet {

/// Where an operator network sees an input function.
struct Sensors {
  Matrix points;          ///< a row for each sensor
  std::vector<int> axes;  ///< of the solution, on which the function depends

  /// By default the function depends on the first coordinates.
  Sensors(const Sampler& where, std::vector<int> axes = {});

  Index size() const { return points.rows(); }
};

namespace detail::geo {

/// "100 sensors from (0) to (1)".
std::string description_of(const Sensors& sensors);

/// What the points of a sampler of functions stand for. Their `data` say which functions they are.
struct FunctionSpace {
  std::vector<Sensors> sensors;  // of each function that a point holds
  /// Columns of data, with a row for each of the points `at` and each member. The points run
  /// fastest.
  std::function<Matrix(const Points& members, const Matrix& at)> evaluate;
};

/// One draw of each set.
using Sets = std::vector<Points>;

/// The first set runs fastest. Sets of functions come last.
class SetProduct {
 public:
  explicit SetProduct(std::vector<Sampler> samplers);

  const std::vector<Sampler>& samplers() const { return samplers_; }
  Index size() const { return size_; }
  int dimension() const { return first_axes_.back(); }
  int first_axis(int set) const { return first_axes_[set]; }

  /// The axes before the functions' sensors.
  int plain_dimension() const { return first_axes_[plain_sets_]; }

  /// The set that is a boundary; −1 unless exactly one is.
  int boundary_set(const Sets& sets) const;

  /// Throws if it has functions, and a network has sensors, that are not the same.
  void require_sensors(const std::vector<Sensors>& of_network) const;

  /// Of the sets that have regions.
  double measure() const;

  Sets draw(Random& random) const;

  /// The chosen `rows` of the product, or all if there are none, with `dimension` coordinates. The
  /// data are those of each set in turn, and for a function its value at the point.
  Points expand(const Sets& sets, int dimension, const std::vector<Index>& rows = {}) const;

  /// `count` random points of a product of fresh sets.
  Points fresh(Random& random, Index count) const;

 private:
  std::vector<Sampler> samplers_;
  std::vector<int> first_axes_{0};
  int plain_sets_ = 0;
  Index size_ = 1;
};

}  // namespace detail::geo

/// Every point of each set with every point of the others, and their coordinates in this order. A
/// `Separable` or a `DeepOnet` runs each of its factors once on its own set.
Sampler product(const std::vector<Sampler>& sets);

template <std::convertible_to<Sampler>... More>
Sampler product(const Sampler& first, const Sampler& second, const More&... more) {
  return product(std::vector<Sampler>{first, second, more...});
}

}  // namespace pinnjet

#if !defined(PINNJET_COMPILED)
#include <pinnjet/geometry/product.ipp>
#endif
