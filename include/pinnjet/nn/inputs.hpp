// What a network makes of the coordinates before its first layer.
#pragma once

#include <pinnjet/core/error.hpp>

#include <algorithm>
#include <concepts>
#include <numbers>
#include <string>
#include <utility>
#include <vector>

namespace pinnjet {

class Inputs;

namespace detail {

/// scale · coordinate + shift, or the sine or cosine of that.
struct Feature {
  enum Kind { linear, sine, cosine };
  int axis = 0;
  Kind kind = linear;
  double scale = 1;
  double shift = 0;
};

template <class B>
concept HasBounds = requires(const B& box) {
  { box.dimension() } -> std::convertible_to<int>;
  { box.max(0) - box.min(0) } -> std::convertible_to<double>;
};

inline Inputs inputs_from(int dimension, std::vector<Feature> features);

}  // namespace detail

/// The features that the first layer sees. Derivatives are always in the original coordinates.
///
///   Inputs(domain).periodic(x, 2.0)   // cos πx, sin πx, and t scaled to [−1, 1]
class Inputs {
 public:
  /// The coordinates as they are, as many as the first width.
  Inputs() = default;

  /// `dimension` coordinates as they are.
  explicit Inputs(int dimension) : dimension_(dimension) {
    detail::require_at_least("Inputs: dimension", dimension, 1);
    for (int axis = 0; axis < dimension; ++axis) features_.push_back({.axis = axis});
  }

  /// Each axis of a box, mapped to [−1, 1].
  template <detail::HasBounds Box>
  explicit Inputs(const Box& box) : Inputs(box.dimension()) {
    for (detail::Feature& feature : features_) {
      const double length = box.max(feature.axis) - box.min(feature.axis);
      detail::require_positive(detail::text("Inputs: the length of axis ", feature.axis), length);
      feature.scale = 2 / length;
      feature.shift = -1 - feature.scale * box.min(feature.axis);
    }
  }

  /// Each axis of a box, mapped so that uniform points have mean 0 and variance 1.
  template <detail::HasBounds Box>
  static Inputs standardized(const Box& box) {
    Inputs result(box);
    for (detail::Feature& feature : result.features_) {
      feature.scale *= std::numbers::sqrt3;
      feature.shift *= std::numbers::sqrt3;
    }
    return result;
  }

  /// Without the other axes: the network is then constant along them.
  [[nodiscard]] Inputs only(const std::vector<int>& axes) const {
    detail::require(!axes.empty(), "Inputs::only: no axis is named");
    Inputs result = *this;
    result.features_.clear();
    for (const int axis : axes) {
      check(axis);
      for (const detail::Feature& feature : features_) {
        if (feature.axis == axis) result.features_.push_back(feature);
      }
    }
    return result;
  }

  /// With `axis` replaced by cos and sin of 2πk·x/period, for k = 1 … harmonics. The network is
  /// then exactly periodic, in all its derivatives.
  [[nodiscard]] Inputs periodic(int axis, double period, int harmonics = 1) const {
    check(axis);
    detail::require_positive("Inputs::periodic: period", period);
    detail::require_at_least("Inputs::periodic: harmonics", harmonics, 1);
    Inputs result = *this;
    result.features_.clear();
    for (int k = 1; k <= harmonics; ++k) {
      result.features_.push_back({axis, detail::Feature::cosine, 2 * pi<> * k / period});
      result.features_.push_back({axis, detail::Feature::sine, 2 * pi<> * k / period});
    }
    for (const detail::Feature& feature : features_) {
      if (feature.axis != axis) result.features_.push_back(feature);
    }
    return result;
  }

  /// The same features, of the point that lies `distance` further along `axis`.
  [[nodiscard]] Inputs shifted(int axis, double distance) const {
    check(axis);
    detail::require_finite("Inputs::shifted: distance", distance);
    Inputs result = *this;
    for (detail::Feature& feature : result.features_) {
      if (feature.axis == axis) feature.shift += feature.scale * distance;
    }
    return result;
  }

  /// The number of coordinates; 0 for the default.
  int dimension() const { return dimension_; }

  /// The number of features, which is the network's first width; 0 for the default.
  int size() const { return static_cast<int>(features_.size()); }

  /// Whether any feature depends on `axis`.
  bool uses(int axis) const {
    return std::any_of(features_.begin(), features_.end(),
                       [&](const detail::Feature& f) { return f.axis == axis; });
  }

  /// Whether the features are the coordinates in order, each scaled and shifted.
  bool only_scales() const {
    for (int k = 0; k < size(); ++k) {
      if (features_[k].axis != k || features_[k].kind != detail::Feature::linear) return false;
    }
    return size() == dimension_;
  }

  /// Each feature as a formula in x0, x1, …; empty for the default.
  PINNJET_ONCE std::string name() const {
    std::ostringstream out;
    out.imbue(std::locale::classic());
    out.precision(12);
    for (const detail::Feature& f : features_) {
      constexpr const char* functions[] = {"", "sin", "cos"};
      out << (&f == features_.data() ? "" : ", ") << functions[f.kind] << '(' << f.scale << "*x"
          << f.axis << (f.shift < 0 ? "" : "+") << f.shift << ')';
    }
    return out.str();
  }

  const std::vector<detail::Feature>& features() const& { return features_; }
  std::vector<detail::Feature> features() const&& { return features_; }

 private:
  friend Inputs detail::inputs_from(int dimension, std::vector<detail::Feature> features);

  void check(int axis) const {
    detail::require(uses(axis), "Inputs: axis ", axis, " is not among the inputs (", name(),
                    "); start from Inputs(box) or Inputs(dimension)");
  }

  int dimension_ = 0;
  std::vector<detail::Feature> features_;
};

inline Inputs detail::inputs_from(int dimension, std::vector<Feature> features) {
  Inputs result;
  result.dimension_ = dimension;
  result.features_ = std::move(features);
  return result;
}

}  // namespace pinnjet
