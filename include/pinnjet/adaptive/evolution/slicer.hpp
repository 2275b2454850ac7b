// Regions of space and time that stand still, as the regions of space that they are at any instant.
#pragma once

#include <pinnjet/adaptive/galerkin/formulation.hpp>

#include <array>
#include <optional>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

class Slicer {
 public:
  /// Where a patch of a boundary lies: along time, on one end of the span, or elsewhere.
  enum Kind { wall, lower_end, upper_end, other };

  int dimension;  // of space and time
  int axis;
  double lower, upper;

  double span() const { return upper - lower; }
  double time_at(double share) const { return geo::between(lower, upper, share); }

  /// Of a row of points of space and time.
  Place place_in(const Matrix& points, Index row) const {
    Place x{};
    for (int a = 0; a + 1 < dimension; ++a) x[a] = points(row, a < axis ? a : a + 1);
    return x;
  }

  /// Makes such a row of a place and a time.
  void set_row(Matrix& points, Index row, const Place& x, double t) const {
    for (int a = 0; a < dimension; ++a) points(row, a) = a == axis ? t : x[a < axis ? a : a - 1];
  }

  Kind kind_of(const geo::Patch& patch) const {
    constexpr int tries = 8;
    std::optional<Kind> kind;
    Random random;
    for (int k = 0; k < tries && patch.parameters < dimension; ++k) {
      scan::Tuple x{}, normal{};
      (*patch.map)(drawn(random).data(), x.data(), normal.data());
      const bool is_across = std::abs(normal[axis]) == 1;
      const Kind own = normal[axis] == 0                    ? wall
                       : is_across && is_at(x[axis], lower) ? lower_end
                       : is_across && is_at(x[axis], upper) ? upper_end
                                                            : other;
      kind = kind.value_or(own) == own ? own : other;
    }
    return kind.value_or(other);
  }

  /// Of a shape, or of the walls among a boundary. It throws `Unsuitable` if they move.
  PINNJET_COLD Sampler sliced(const TermSpec& term) const {
    constexpr Index points = 64;
    const geo::Region& whole = region_of(term.sampler);
    geo::Region region{dimension - 1, whole.is_boundary,
                       sliced(whole.patches, whole.is_boundary, term)};
    if (const auto& outline = whole.outline) {
      const auto contains = [*this, outline](const double* x) {
        scan::Tuple y{};
        for (int a = 0; a < dimension; ++a)
          y[a] = a == axis ? time_at(0.5) : x[a < axis ? a : a - 1];
        return outline->contains(y.data());
      };
      const auto shape = geo::section_of(outline->csg, axis, lower + slack(), upper - slack());
      if (!shape) refuse(term);
      region.outline = std::make_shared<const geo::Outline>(
          geo::Outline{without(outline->min, axis), without(outline->max, axis), contains,
                       sliced(outline->surface, true, term), *shape});
    }
    return Sampler(geo::random_plan("uniform", region, points + std::ssize(region.patches),
                                    geo::independent_points));
  }

 private:
  static scan::Tuple drawn(Random& random) {
    return {random.uniform(), random.uniform(), random.uniform(), random.uniform()};
  }

  static Numbers without(Numbers all, int k) {
    all.erase(all.begin() + k);
    return all;
  }

  [[noreturn]] static void refuse(const TermSpec& term) {
    throw Unsuitable{"the region of " + term.who() + " is not the same at all times"};
  }

  double slack() const { return 4 * threshold::last_digit * (std::abs(lower) + std::abs(upper)); }
  bool is_at(double t, double end) const { return std::abs(t - end) <= slack(); }
  bool spans(double from, double to) const {
    return from <= lower + slack() && to >= upper - slack();
  }

  PINNJET_COLD std::vector<geo::Patch> sliced(const std::vector<geo::Patch>& patches,
                                              bool is_boundary, const TermSpec& term) const {
    std::vector<geo::Patch> all;
    for (const geo::Patch& patch : patches) {
      if (is_boundary && kind_of(patch) != wall) continue;
      const Clock clock = clock_of(patch);
      if (clock.parameter < 0 || !spans(clock.from, clock.to) || moves(patch, clock)) refuse(term);
      all.push_back(sliced(patch));
    }
    return all;
  }

  /// The parameter of a patch that is time, and the times at its ends.
  struct Clock {
    int parameter = -1;
    double from = 0, to = 0;

    double parameter_at(double t) const { return (t - from) / (to - from); }
  };

  Clock clock_of(const geo::Patch& patch) const {
    for (int k = 0; k < patch.parameters && patch.parameters <= dimension; ++k) {
      std::array<scan::Tuple, 2> x{};
      for (const int end : {0, 1}) {
        scan::Tuple u{0.5, 0.5, 0.5, 0.5}, normal{};
        u[k] = end;
        (*patch.map)(u.data(), x[end].data(), normal.data());
      }
      if (x[0][axis] != x[1][axis]) return {k, x[0][axis], x[1][axis]};
    }
    return {};
  }

  PINNJET_COLD bool moves(const geo::Patch& patch, const Clock& clock) const {
    const int tries = patch.map == patch.uncut ? 4 : 512;
    Random random;
    for (int k = 0; k < tries; ++k) {
      scan::Tuple u = drawn(random);
      std::array<scan::Tuple, 2> x{}, normal{};
      std::array<bool, 2> kept{};
      for (const int n : {0, 1}) {
        u[clock.parameter] = clock.parameter_at(time_at(random.uniform()));
        kept[n] = (*patch.map)(u.data(), x[n].data(), normal[n].data());
        x[n][axis] = 0;
      }
      if (kept[0] != kept[1] || x[0] != x[1]) return true;
    }
    return false;
  }

  PINNJET_COLD geo::Patch sliced(const geo::Patch& whole) const {
    const Clock clock = clock_of(whole);
    const int k = clock.parameter, count = whole.parameters;
    const auto frozen = [&](const std::shared_ptr<const geo::Map>& map) -> geo::Map {
      return [*this, map, k, count, middle = clock.parameter_at(time_at(0.5))](
                 const double* u, double* x, double* normal) {
        scan::Tuple v{}, y{}, m{};
        for (int i = 0; i < count; ++i) v[i] = i == k ? middle : u[i < k ? i : i - 1];
        const bool is_kept = (*map)(v.data(), y.data(), m.data());
        for (int a = 0; a + 1 < dimension; ++a) {
          x[a] = y[a < axis ? a : a + 1];
          normal[a] = m[a < axis ? a : a + 1];
        }
        return is_kept;
      };
    };
    geo::Patch patch(count - 1, whole.extent / (clock.to - clock.from), frozen(whole.map));
    if (whole.map != whole.uncut)
      patch.uncut = std::make_shared<const geo::Map>(frozen(whole.uncut));
    patch.kept = is_at(clock.from, lower) && is_at(clock.to, upper) ? whole.kept : std::nullopt;
    patch.is_box = whole.is_box;
    if (!whole.pieces) return patch;
    patch.pieces = [*this, list = whole.pieces, k] {
      std::vector<geo::SmoothPiece> all;
      for (const geo::SmoothPiece& piece : list())
        all.push_back({sliced(piece.patch), without(piece.lower, k), without(piece.upper, k)});
      return all;
    };
    return patch;
  }
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
