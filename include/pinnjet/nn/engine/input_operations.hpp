// Operations on the coordinates alone. They have no adjoint.
#pragma once

#include <pinnjet/ad/functions.hpp>
#include <pinnjet/nn/engine/program.hpp>
#include <pinnjet/nn/inputs.hpp>

#include <utility>

namespace pinnjet::detail {

/// The highest axis that a set of partials names, and whether it names the normal.
struct AxisUse {
  int highest = -1;
  bool normal = false;
};

template <class P>
inline constexpr AxisUse axis_use = [] {
  AxisUse use;
  for (int i = 0; i < P::size; ++i) {
    if (P::components.items[i].order != 1) continue;
    const int axis = P::components.items[i].axes[0];
    use.normal = use.normal || axis == normal;
    if (axis != normal && axis > use.highest) use.highest = axis;
  }
  return use;
}();

/// Coordinates as jets. Along the normal, each moves at the rate of its component of the normal.
template <class T, class P>
struct SeedKernel {
  Block<const T> coordinates, normals;
  Block<T> out;

  template <class V>
  PINNJET_INLINE void run(Index row, Index point) const {
    auto x = Jet<V, P>::variable(load<V>(coordinates.at(row, point)), static_cast<int>(row));
    if constexpr (constexpr int c = position<P, D<normal>>; c >= 0) {
      x.component(c) = load<V>(normals.at(row, point));
    }
    out.set(row, point, x);
  }
};

template <class T, class B, class P>
class Seed final : public Operation<T, B> {
 public:
  Seed(Index coordinate_row, Index normal_row, Slot out)
      : coordinates_(coordinate_row), normals_(normal_row), out_(out) {}

  void forward(const Frame<T, B>& f) const override {
    f.backend.for_each_pack(f[out_].values(),
                            SeedKernel<T, P>{f.tile.slice(coordinates_, out_.rows),
                                             f.tile.slice(normals_, out_.rows), f[out_]});
  }

 private:
  Index coordinates_, normals_;
  Slot out_;
};

template <class T, class P>
struct FeatureKernel {
  const Feature* features;
  Block<T> in, out;

  template <class V>
  PINNJET_INLINE void run(Index row, Index point) const {
    const Feature feature = features[row];
    Jet<V, P> z = feature.scale * in.template jet<V, P>(feature.axis, point) + feature.shift;
    if (feature.kind != Feature::linear) {
      const Pair<V> turn = sin_and_cos(value(z));
      const bool sine = feature.kind == Feature::sine;
      z = apply(harmonic_series<P::order>(sine ? turn.first : turn.second,
                                          sine ? turn.second : -turn.first, -1),
                z);
    }
    out.set(row, point, z);
  }
};

template <class T, class B, class P>
class Embed final : public Operation<T, B> {
 public:
  Embed(Buffer<B, Feature> features, Slot in, Slot out)
      : features_(std::move(features)), in_(in), out_(out) {}

  void forward(const Frame<T, B>& f) const override {
    f.backend.for_each_pack(f[out_].values(),
                            FeatureKernel<T, P>{features_.data(), f[in_], f[out_]});
  }

 private:
  Buffer<B, Feature> features_;
  Slot in_, out_;
};

}  // namespace pinnjet::detail
