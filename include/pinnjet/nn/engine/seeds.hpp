// The jets that the coordinates start as.
#pragma once

#include <pinnjet/backend/backend.hpp>

namespace pinnjet::detail {

/// Where a tile has each point's random directions. Direction k stands for one column of a matrix
/// σ, times a stretch. It lies along the axis of that number, unless all its entries are given.
struct DirectionRows {
  int first = 0;
  int count = 0;
  int dense = 0;  // the entries that each has; 0 if it has one, which is its length

  PINNJET_HD int column(int k) const { return first + k; }
  PINNJET_HD int length(int k) const { return first + count + k; }
  PINNJET_HD int stretch(int k) const { return first + 2 * count + k; }
  PINNJET_HD int entry(int k, int axis) const { return first + 3 * count + k * dense + axis; }
  PINNJET_HD int size() const { return count * (3 + dense); }
};

/// The axes that a set of partials names, and whether it names the normal.
struct AxisUse {
  int highest = -1, count = 0;
  bool normal = false;
};

template <class P>
inline constexpr AxisUse axis_use = [] {
  AxisUse use;
  for (int i = 0; i < P::size; ++i) {
    if (P::components.items[i].order != 1) continue;
    const int axis = P::components.items[i].axes[0];
    use.normal = use.normal || axis == normal;
    const bool is_random = random_directions<P> > 0 && axis >= first_random_axis &&
                           axis < first_random_axis + random_directions<P>;
    if (axis != normal && !is_random) use.highest = axis, ++use.count;
  }
  return use;
}();

/// Whether a set has so many first derivatives along single axes that a first layer does better
/// without the coordinates' jets.
template <class Q>
inline constexpr bool leaves_unmade =
    std::is_same_v<Q, PlainOf<Q>> && !axis_use<PlainOf<Q>>.normal &&
    (random_directions<Q> > 0 || axis_use<PlainOf<Q>>.count >= 8);

/// Along the normal or a random direction, a coordinate moves at the rate of its entry in that.
template <PartialSet P>
struct Seeds {
  int coordinates = 0, normals = 0;  // their first rows in the tile
  int first_axis = 0;                // that the first coordinate is
  DirectionRows directions{};

  template <class V, class T>
  PINNJET_INLINE Jet<V, P> jet(const Block<const T>& tile, Index row, Index point) const {
    constexpr int count = random_directions<P>, no_axis = -2;
    const int axis = first_axis + static_cast<int>(row);
    auto jet = Jet<V, P>::variable(load<V>(tile.at(coordinates + row, point)),
                                   count > 0 && axis >= first_random_axis ? no_axis : axis);
    if constexpr (constexpr int c = position<P, D<normal>>; c >= 0) {
      jet.component(c) = load<V>(tile.at(normals + row, point));
    }
    if constexpr (count > 0) {
      const auto read = [&](int i) { return load<V>(tile.at(i, point)); };
      PINNJET_UNROLL
      for (int k = 0; k < count; ++k) {
        jet.component(position<P, D<first_random_axis>> + k) =
            directions.dense > 0 ? read(directions.entry(k, axis))
                                 : select(read(directions.column(k)) == V(T(axis)),
                                          read(directions.length(k)), V(T(0)));
      }
    }
    return jet;
  }
};

}  // namespace pinnjet::detail
