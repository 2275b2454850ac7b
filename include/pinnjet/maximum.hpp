// The largest value of an expression of a solution, such as a peak temperature or stress.
//
// Each smooth piece of the region, and of a shape's surface, is sampled. A compass search then
// climbs from the best points.
#pragma once

#include <pinnjet/pde/expression.hpp>

#include <algorithm>
#include <cmath>
#include <concepts>
#include <functional>
#include <vector>

namespace pinnjet {

struct Maximum {
  double value = 0;
  /// The solver's error in it, for boxes; 0 for a network. At a singular corner, where the true
  /// value is infinite, it is about as large as `value`.
  double error = 0;
  std::vector<double> place;
};

struct MaximumOptions {
  Index points = 1 << 14;  ///< that are sampled before the search
  Compute compute{};
};

namespace detail {

class Climb {
 public:
  /// A column of values.
  using Heights = std::function<Matrix(const Points&)>;

  /// A shape is searched within its box, which keeps its edges out of the parameters.
  PINNJET_COLD Climb(const geo::Region& region, Heights heights)
      : dimension_(region.dimension), heights_(std::move(heights)) {
    for (const geo::Patch& patch : region.is_boundary ? region.patches : region.outline->surface) {
      for (geo::Patch& piece : geo::smooth_pieces(patch)) {
        surface_ += piece.extent;
        pieces_.push_back(std::move(piece));
      }
    }
    if (region.is_boundary) return;
    outline_ = region.outline;
    const auto is_inside = [outline = outline_](const double*, double* x, double*) {
      return outline->contains(x);
    };
    pieces_.push_back(geo::box_patch(outline_->min, outline_->max).cut(is_inside));
  }

  /// `boxes` has rows of lower and upper corners. Small ones are where narrow peaks can be.
  PINNJET_COLD Maximum run(Index points, const Matrix& boxes, const Heights& second) {
    std::vector<Climber> climbers = starts(points, boxes);
    require(!climbers.empty(), "maximum: the region is so thin that none of ", points,
            " points fell in it; raise MaximumOptions::points");
    for (int round = 0; round < most_rounds; ++round) {
      std::vector<Climber> around;
      for (const Climber& own : climbers) {
        if (own.step > last_step) add_neighbours(own, around);
      }
      if (around.empty()) break;
      for (Climber& own : climbers) own.step /= 2;
      measure(around, heights_);
      for (const Climber& next : around) {
        if (next.height > climbers[next.number].height) climbers[next.number] = next;
      }
    }
    Climber best = *std::min_element(climbers.begin(), climbers.end(), is_higher);
    Maximum found{best.height, 0, probe_of(best).x};
    if (!second) return found;
    // The two solutions may cross just there, so they are compared nearby too.
    std::vector<Climber> near{best};
    for (const double step : {1e-2, 1e-3}) {
      best.step = step;
      add_neighbours(best, near);
    }
    measure(near, [&](const Points& at) -> Matrix { return heights_(at) - second(at); });
    for (const Climber& own : near)
      found.error = std::max(found.error, of_second_solution * std::abs(own.height));
    return found;
  }

 private:
  static constexpr std::size_t most_climbers = 24, on_a_piece = 4;
  static constexpr int most_rounds = 200;
  static constexpr double last_step = 1e-9;  // of a parameter

  struct Climber {
    std::size_t piece;
    std::vector<double> u;
    double step, height = 0;
    std::size_t number = 0;
  };

  static bool is_higher(const Climber& a, const Climber& b) { return a.height > b.height; }

  geo::Probe probe_of(const Climber& own) const {
    geo::Probe probe(pieces_[own.piece], dimension_);
    probe.u = own.u;
    if (!probe.place()) probe.x.clear();
    return probe;
  }

  static void add_neighbours(const Climber& own, std::vector<Climber>& to) {
    for (std::size_t k = 0; k < 2 * own.u.size(); ++k) {
      double& u = to.emplace_back(own).u[k / 2];
      u = std::clamp(u + (k % 2 == 0 ? own.step : -own.step), 0.0, 1.0);
    }
  }

  /// Drops those that are outside the region, and finds the others' heights.
  PINNJET_COLD void measure(std::vector<Climber>& all, const Heights& heights) const {
    Points points(Matrix(std::ssize(all), dimension_), Matrix(std::ssize(all), dimension_));
    std::vector<Index> rows;
    std::vector<Climber> kept;
    for (Index i = 0; i < std::ssize(all); ++i) {
      const geo::Probe probe = probe_of(all[i]);
      if (probe.x.empty()) continue;
      probe.store(points, rows.emplace_back(i));
      kept.push_back(std::move(all[i]));
    }
    const Matrix values = rows.empty() ? Matrix() : heights(points.select(rows));
    for (Index i = 0; i < values.rows(); ++i) kept[i].height = values(i, 0);
    all.swap(kept);
  }

  PINNJET_COLD std::vector<Climber> starts(Index points, const Matrix& boxes) const {
    constexpr double fewest = 4;
    std::vector<Climber> all;
    Random random;
    for (std::size_t k = 0; k < pieces_.size(); ++k) {
      const int parameters = pieces_[k].parameters;
      const double share = outline_ && k + 1 == pieces_.size() ? 1 : pieces_[k].extent / surface_;
      const double count =
          parameters == 0 ? 1 : std::max(share * static_cast<double>(points) / 2, fewest);
      for (int i = 0; i < count; ++i) {
        Climber& own = all.emplace_back(Climber{k, std::vector<double>(parameters),
                                                std::pow(count, -1.0 / std::max(parameters, 1))});
        for (double& u : own.u) u = i < 2 ? i : random.uniform();
      }
    }
    for (Index i = 0; outline_ && i < boxes.rows(); ++i) {
      Climber& own = all.emplace_back(Climber{pieces_.size() - 1, {}, 0});
      for (int a = 0; a < dimension_; ++a) {
        const double lower = boxes(i, a), upper = boxes(i, dimension_ + a),
                     width = outline_->max[a] - outline_->min[a];
        own.u.push_back(std::clamp(((lower + upper) / 2 - outline_->min[a]) / width, 0.0, 1.0));
        own.step = std::max(own.step, (upper - lower) / width / 4);
      }
    }
    measure(all, heights_);
    std::stable_sort(all.begin(), all.end(), is_higher);
    std::vector<Climber> best;
    std::vector<std::size_t> taken(pieces_.size());
    for (std::size_t i = 0; i < all.size() && best.size() < most_climbers; ++i) {
      all[i].number = best.size();
      if (++taken[all[i].piece] <= on_a_piece) best.push_back(all[i]);
    }
    return best;
  }

  int dimension_;
  Heights heights_;
  std::vector<geo::Patch> pieces_;
  double surface_ = 0;
  std::shared_ptr<const geo::Outline> outline_;  // null for a boundary
};

}  // namespace detail

/// The largest value of `expression(at, u)` of a network or an `AdaptiveField` on a `Shape`, with
/// its surface, or on a `Boundary`. For the least, negate the expression.
template <Residual R, detail::PredictsFor<R> Model, class Where>
requires std::derived_from<Where, Shape> || std::same_as<Where, Boundary>
[[nodiscard]] Maximum maximum(const Model& model, const Where& where, const R& expression,
                              const MaximumOptions& options = {}) {
  static_assert(detail::Expression<R>::count == 1,
                "maximum: the expression must return one number");
  detail::require_at_least("MaximumOptions: points", options.points, 256);
  detail::require_readable<R>("maximum", model, region_of(where));
  const auto heights_of = [&](const auto& solution) -> detail::Climb::Heights {
    return [&](const Points& at) {
      return detail::table_of("maximum", solution, expression, at, options.compute);
    };
  };
  Matrix boxes;
  if constexpr (requires { model.boxes(); }) boxes = model.boxes();
  if (boxes.cols() != 2 * where.dimension()) boxes = Matrix();
  const auto second = detail::second_solution(model);
  return detail::Climb(region_of(where), heights_of(model))
      .run(options.points, boxes, second ? heights_of(*second) : nullptr);
}

}  // namespace pinnjet
