// What an answer of `solve` leaves of each equation on fresh points, and a loss in those units.
#pragma once

#include <pinnjet/pde/scan/lattice.hpp>
#include <pinnjet/solve/noise.hpp>
#include <pinnjet/solve/plan.hpp>
#include <pinnjet/solve/variation.hpp>

#include <algorithm>
#include <cmath>
#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace pinnjet::detail {

/// Other points of a term's region. There are none if the term has fixed points, or a target that
/// is known only at its own; the loop warns of that.
PINNJET_COLD inline std::optional<Points> other_points(const TermPoints& term, Index count) {
  if (!term.spec().sampler.has_others()) return {};
  Random random = term.random(TermPoints::validating, 1);
  try {
    Points points = term.spec().sampler.fresh(random, count);
    term.table_for(points);
    return points;
  } catch (const std::exception&) {
    return {};
  }
}

/// Of each column of residuals, with the points' weights from the table.
inline std::vector<double> mean_squares(const Matrix& r, const Matrix& table) {
  std::vector<double> means(r.cols());
  for (Index e = 0; e < r.cols(); ++e) {
    for (Index i = 0; i < r.rows(); ++i) means[e] += table(i, table.cols() - 1) * r(i, e) * r(i, e);
    means[e] /= static_cast<double>(r.rows());
  }
  return means;
}

/// An integral's squared excess, after `collect`. Many random points show the error of its own
/// points, and that of a grid where it exceeds their noise.
PINNJET_COLD inline double squared_excess(LossBase& loss, int k) {
  constexpr Index count = 40'000;
  constexpr double sigmas = 4;
  const TermSpec& spec = loss.points(k).spec();
  const std::optional<Points> points = other_points(loss.points(k), count);
  if (!points) return loss.terms()[k].loss;
  const Vector parts = Vector(loss.point_losses(k, *points)) * spec.sampler.measure();
  const double noise = (parts.array() - parts.mean()).matrix().norm() / count;
  const double beyond = std::abs(parts.mean() - spec.integral) - sigmas * noise;
  return std::max(loss.terms()[k].loss, beyond > 0 ? beyond * beyond : 0);
}

/// How many fresh points measure what is left of a term.
inline Index pool_size(bool boundary) { return boundary ? 2000 : 10'000; }

/// How many of a pool's points stand for it, if an equation is to have about `rows` residuals. A
/// boundary needs fewer, and a pool that is not twice as large is taken whole.
inline Index sample_size(Index pool, bool boundary, Index rows) {
  const Index count = boundary ? 64 + rows / 4 : 256 + rows;
  return pool <= 2 * count ? pool : count;
}

/// The `density` of a second, closer survey.
inline constexpr Index dense_survey = 4;

/// A few weighted points that stand for many.
struct Sample {
  Points points;
  Matrix weights;
};

/// About `count` of the pool: half of them evenly, and half where `change` is large, such as in a
/// shock. An even sample would leave the network free to move there unseen.
PINNJET_COLD inline Sample sample_by_change(const Points& pool, const Matrix& table,
                                            const Matrix& change, Index count) {
  const std::vector<double> means = mean_squares(change, table);
  std::vector<double> keys(pool.size());
  double total = 0;
  for (Index i = 0; i < pool.size(); ++i) {
    double square = 0;
    for (Index e = 0; e < change.cols(); ++e) square += change(i, e) * change(i, e) / means[e];
    total += keys[i] = is_finite(square) ? std::sqrt(square) : 0;
  }
  const auto all = static_cast<double>(pool.size());
  std::vector<Index> rows;
  std::vector<double> weights;
  double due = 0.5;
  for (Index i = 0; i < pool.size(); ++i) {
    const double share = (1 / all + (total > 0 ? keys[i] / total : 1 / all)) / 2;
    const double chance =
        pool.size() == count ? 1 : std::min(1.0, static_cast<double>(count) * share);
    if ((due += chance) < 1) continue;
    due -= 1;
    rows.push_back(i);
    weights.push_back(table(i, table.cols() - 1) / chance / all);
  }
  const Index size = std::ssize(rows);
  return {pool.select(rows), Matrix::Map(weights.data(), size, 1) * static_cast<double>(size)};
}

template <Backend B>
class Survey {
 public:
  /// Each equation is divided by its root mean square, and readings count as χ². It is null if a
  /// residual is not finite.
  std::unique_ptr<Variation<B>> judged;
  int equations = 0;
  std::string furthest;  ///< the equation that is the furthest from being met
  Matrix even_points;    ///< some of the terms' own, where those of `judged` crowd at changes

  /// A term of `judged` has about `density` residuals for each parameter; a boundary has fewer.
  PINNJET_COLD Survey(const InUnits<B>& net, const Variations<B>& variations, std::uint64_t seed,
                      Index density) {
    const auto unchanged = [](int /*k*/, TermSpec& /*spec*/) {};
    const auto given = variations.make(net, seed, unchanged);
    Loss<double, B>& loss = *given->loss;
    even_points = points_of(loss, pool_size(true), true);
    for (int k = 0; k < loss.sampled_terms(); ++k)
      measure(*given, k, density, variations.features.empty() ? Points() : variations.features[k]);
    const auto resample = [this](int k, TermSpec& spec) {
      if (spec.reduction != Reduction::squares || is_reading(spec)) return;
      spec.sampler = samples_[k].points;
      spec.point_weights = [w = samples_[k].weights](const Points& /*at*/) { return w; };
    };
    const Table steep = steepness(*variations.make(net, seed, resample)->loss);
    const Table weights = weigh(loss, steep);
    if (weights.empty()) return;
    judged = variations.make(net, seed, [&](int k, TermSpec& spec) {
      resample(k, spec);
      const bool squared = spec.reduction == Reduction::squares;
      spec.weight = squared ? 1 : weights[k][0];
      if (squared) spec.equation_weights = weights[k];
    });
  }

 private:
  using Table = std::vector<std::vector<double>>;  // by term, then by equation

  /// What is left is the mean square on the term's own points, or on many others if that is more.
  /// Points on the data's narrow features count by what they stand for.
  PINNJET_COLD void measure(Variation<B>& given, int k, Index density, const Points& features) {
    Loss<double, B>& loss = *given.loss;
    const TermPoints& term = loss.points(k);
    samples_.emplace_back();
    if (!loss.terms()[k].squared) {
      loss.refresh();
      loss.collect();
      left_.push_back({squared_excess(loss, k)});
      return;
    }
    if (is_reading(term.spec())) {
      const Readings readings(loss, k);
      std::vector<double> left = term.spec().equation_weights;
      left.resize(readings.misfits.cols(), 1);
      for (double& entry : left) entry = readings.unit_loss() / entry;
      left_.push_back(left);
      return;
    }
    const bool boundary = term.rows().normals > 0;
    const Points pool = other_points(term, pool_size(boundary)).value_or(term.points());
    const Matrix table = term.table_for(pool);
    const Matrix own = term.table_for(term.points());
    const Matrix r = loss.residuals(k, table);
    std::vector<double>& left = left_.emplace_back(mean_squares(loss.residuals(k, own), own));
    std::vector<double> fresh = mean_squares(r, table);
    if (features.size() > 0) {
      const Matrix narrow = term.table_for(features);
      const std::vector<double> more = mean_squares(loss.residuals(k, narrow), narrow);
      const double share = static_cast<double>(features.size()) / scan::finest_lattice;
      for (std::size_t e = 0; e < fresh.size(); ++e) fresh[e] += share * more[e];
    }
    for (std::size_t e = 0; e < left.size(); ++e) {
      if (!is_finite(fresh[e]) || fresh[e] > left[e]) left[e] = fresh[e];
    }

    constexpr double nudge = 1e-6;  // of the parameters, to see where the residuals are sensitive
    const Parameters<double> kept = given.net.parameters();
    Random random = term.random(TermPoints::validating, 2);
    for (double& value : given.net.parameters().values())
      value *= 1 + random.uniform(-nudge, nudge);
    loss.absorb();
    const Index rows = density * loss.size() / r.cols();
    samples_[k] = sample_by_change(pool, table, loss.residuals(k, table) - r,
                                   sample_size(pool.size(), boundary, rows));
    given.net.parameters() = kept;
    loss.absorb();
  }

  /// Beside its steepness, no equation counts as met a thousand times better than the worst, nor to
  /// more than seven digits until all are, nor ever to more than eight. Its rounding would drown
  /// the others in a Gram matrix.
  PINNJET_COLD Table weigh(const LossBase& loss, const Table& steep) {
    const auto each_equation = [&](auto visit) {
      for (int k = 0; k < loss.sampled_terms(); ++k) {
        const TermSpec& spec = loss.points(k).spec();
        for (std::size_t e = 0; e < left_[k].size() && spec.weight > 0; ++e) {
          if (spec.equation_weights.empty() || spec.equation_weights[e] > 0) visit(k, e, spec);
        }
      }
    };
    double worst = -1, noise = 0;
    bool finite = true;
    each_equation([&](int k, std::size_t e, const TermSpec& spec) {
      ++equations;
      if (is_reading(spec) && is_finite(left_[k][e])) {
        if (steep[k][e] > 0) noise = std::max(noise, left_[k][e] / steep[k][e]);
        if (furthest.empty()) furthest = spec.who();
        return;
      }
      if (!finite || (is_finite(left_[k][e]) && !(left_[k][e] > worst * steep[k][e]))) return;
      finite = is_finite(left_[k][e]);
      worst = left_[k][e] / steep[k][e];
      furthest = left_[k].size() == 1 ? spec.who() : text("equation ", e, " of ", spec.who());
    });
    if (!finite) return {};
    Table weights;
    for (const std::vector<double>& term : left_) weights.emplace_back(term.size());
    constexpr double of_worst = 1e-6, of_noise = 1e-8, seven_digits = 1e-14, eight_digits = 1e-16;
    const double least = std::max(
        {of_worst * worst, of_noise * noise, std::clamp(worst, eight_digits, seven_digits)});
    each_equation([&](int k, std::size_t e, const TermSpec& /*spec*/) {
      const double weight = 1 / std::max(left_[k][e], least * steep[k][e]);
      if (is_finite(weight)) weights[k][e] = weight;
    });
    return weights;
  }

  Table left_;
  std::vector<Sample> samples_;
};

}  // namespace pinnjet::detail
