// How far the answer of `solve` may be from the solution.
//
// The error e meets the linearised equations with the answer's residuals as their source. So it is
// about the largest change of an output that changes no equation by more than is left of it:
//
//   error² ≈ n · max over v of  vᵀ G v / vᵀ (A + λ) v,
//
// where v is a change of the parameters, G is the Gram matrix of the output over its mean square,
// and A is the sum of the n equations' JᵀJ on fresh points, each over its own mean squared
// residual. Neither units nor weights enter. This sees what a small residual hides: growth in time,
// stiffness, and an answer that is not unique, for which only λ, the rounding of A, holds v back.
#pragma once

#include <pinnjet/optim/broyden.hpp>
#include <pinnjet/pde/conditions.hpp>
#include <pinnjet/train/solve_survey.hpp>
#include <pinnjet/train/train.hpp>

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <string>
#include <vector>

namespace pinnjet::detail {

struct Verdict {
  /// An estimate above this is worth a warning.
  static constexpr double alarm = 1e-3;
  /// Short of the tolerance, what is left may be waves that the network cannot form. Neither can v,
  /// so the estimate may then be too low.
  static constexpr double early_alarm = 3e-4;

  double error = std::numeric_limits<double>::infinity();
  std::string doubt{};   // what may be wrong, in words; empty for a good answer
  bool curable = false;  // by more steps
};

/// A number to two digits.
inline double roughly(double value) {
  const double unit = std::pow(10, std::floor(std::log10(value)) - 1);
  return is_finite(value / unit) ? std::round(value / unit) * unit : value;
}

template <Backend B>
class Examination {
 public:
  PINNJET_COLD Examination(const InUnits<B>& net, const Variations<B>& variations,
                           std::uint64_t seed, Index density)
      : net_(net), variations_(variations), seed_(seed), survey_(net, variations, seed, density) {}

  PINNJET_COLD Verdict verdict(double alarm) {
    if (!survey_.judged) return {.doubt = survey_.furthest + " is not finite on fresh points"};
    Jacobian<double, B> jacobian(loss());
    const Index size = loss().size();
    const double bytes = 2 * DenseMatrix<B>::bytes(size, size) + jacobian.work_bytes();
    double lacking = bytes > Algebra<B>(loss().backend()).capacity() ? 1 : 0;
    if (ranks().size > 1) transport.sum(std::span(&lacking, 1));
    if (lacking > 0) return {.doubt = "there is too little memory to estimate its error"};
    gram_ = DenseMatrix<B>(size, size);
    jacobian.parameter_gram(loss().point(), gram_);
    if (!factor()) return {.doubt = "the gradients of its residuals are zero or not finite"};

    Reach worst;
    int output = 0;
    const Matrix domain = points_of(loss(), 256, true);
    for (int j = 0; j < net_.outputs(); ++j) {
      const Reach reach = reach_of_output(j, domain);
      if (is_finite(worst.size) && (!is_finite(reach.size) || reach.size > worst.size)) {
        worst = reach;
        output = j;
      }
    }
    const std::string what = net_.outputs() == 1 ? "it" : text("output ", output);
    if (!is_finite(worst.size)) return {.doubt = what + " cannot be told from zero"};
    if (worst.size <= alarm) return {worst.size, doubt_of_unknowns()};
    if (worst.free) {
      return {.doubt = text(what, " can change while no residual does, so the problem has no ",
                            "unique solution or is too sensitive; look for a missing condition")};
    }
    return {
        worst.size,
        text("the relative error", net_.outputs() == 1 ? "" : " of " + what, " is estimated at ",
             roughly(worst.size), ", and ", survey_.furthest, " is the furthest from being met"),
        true};
  }

 private:
  /// How far something can move, and whether it is λ that stops it.
  struct Reach {
    double size = 0;
    bool free = false;
  };

  Loss<double, B>& loss() { return *survey_.judged->loss; }

  bool factor() {
    B& backend = loss().backend();
    const Buffer<B, double> sum(1);
    backend.add_sum(loss().size(), DiagonalEntry{gram_.block()}, sum.data());
    const double trace = fetch(backend, sum.data());
    cholesky_.emplace(backend, loss().size());
    for (damping_ = rounding * trace; is_finite(trace) && damping_ < trace; damping_ *= 10) {
      if (cholesky_->factor(gram_.block(), damping_)) return true;
    }
    return false;
  }

  /// Of the number w·v.
  Reach reach_along(const Buffer<B, double>& w, const Buffer<B, double>& v) {
    const Vectors<double, B> vectors(loss().backend(), w.size());
    vectors.backend.copy(v.data(), w.data(), w.size());
    cholesky_->solve(v.data());
    const double square = vectors.dot(v.data(), w.data());
    return {std::sqrt(survey_.equations * square),
            damping_ * vectors.dot(v.data(), v.data()) > 0.9 * square};
  }

  /// By the power method. With vᵀ G v = 1, the number (G v)·v is the output's change along v.
  Reach reach_of_output(int j, const Matrix& domain) {
    InUnits<B> net = net_;
    Problem values(dirichlet("values", domain, 0.0).on_outputs({j}));
    unknowns_of(values) = loss().unknowns();
    Loss<double, B> squares(net, values, 0, variations_.compute);
    squares.refresh();
    const double norm = std::sqrt(squares.collect());
    Jacobian<double, B>(squares).parameter_gram(squares.point(), gram_);

    B& backend = squares.backend();
    Algebra<B> algebra(backend);
    const Vectors<double, B> vectors(backend, squares.size());
    std::vector<double> start(squares.size());
    Random random(seed_);
    for (double& entry : start) entry = random.uniform(-1, 1);
    const Buffer<B, double> v = to_backend(backend, start), w(squares.size());
    Reach reach;
    for (int round = 0; round < 8; ++round) {
      algebra.multiply_symmetric(gram_.block(), v.data(), w.data());
      vectors.combine(1 / std::sqrt(vectors.dot(v.data(), w.data())), w.data(), 0, w.data(),
                      w.data());
      reach = reach_along(w, v);
    }
    return {reach.size / norm, reach.free};
  }

  /// Names an unknown that can move by a tenth of its value, and of its expected size.
  std::string doubt_of_unknowns() {
    const UnknownSet& unknowns = loss().unknowns();
    for (std::size_t k = 0; k < unknowns.thetas.size(); ++k) {
      std::vector<double> unit(loss().size());
      unit[net_.parameters().size() + k] = 1;
      const Reach reach =
          reach_along(to_backend(loss().backend(), unit), Buffer<B, double>(loss().size()));
      const Pair<double> mapped = UnknownMap(unknowns.declared[k], 0)(unknowns.thetas[k]);
      const double slope = std::abs(mapped.second);
      if (reach.size * slope <= 0.1 * std::max(std::abs(mapped.first), slope)) continue;
      return text("the terms do not determine unknown '", unknowns.declared[k].name,
                  "'; add readings that depend on it");
    }
    return "";
  }

  static constexpr double rounding = 1e-14;  // of a Gram matrix, over its trace

  const InUnits<B>& net_;
  const Variations<B>& variations_;
  std::uint64_t seed_;
  Survey<B> survey_;
  DenseMatrix<B> gram_;
  std::optional<Cholesky<B>> cholesky_;
  double damping_ = 0;
};

/// Too few points let the network move unseen between them, and so can only raise the estimate.
/// More are used where that may be the cause of a doubt.
template <Backend B>
PINNJET_COLD Verdict examine(const InUnits<B>& net, const Variations<B>& variations,
                             std::uint64_t seed, double alarm) {
  Verdict first = Examination<B>(net, variations, seed, 1).verdict(alarm);
  if (first.doubt.empty() || (first.curable && first.error > 1)) return first;
  return Examination<B>(net, variations, seed, 4).verdict(alarm);
}

/// An energy leaves no residual to go by. So a second network is fitted from `other`, on another
/// draw, with conditions that weigh ten times as much, since a penalty lets them give way.
template <Backend B>
PINNJET_COLD Verdict compare_with_second_fit(const InUnits<B>& net, const InUnits<B>& other,
                                             const Variations<B>& variations,
                                             const TrainOptions& budget) {
  const auto second = variations.make(other, budget.seed + 1, [](int /*k*/, TermSpec& spec) {
    if (spec.reduction != Reduction::energy) spec.weight *= 10;
  });
  run_aside(*second->loss, SelfScaledBroyden{}, budget, [](Training& training) {
    if (interrupted()) training.stop();
  });
  const Matrix domain = points_of(*second->loss, 2000, true);
  const Matrix u = net.predict(domain, variations.compute);
  const Matrix v = second->net.predict(domain, variations.compute);
  double error = 0;
  for (Index j = 0; j < u.cols(); ++j) {
    const double distance = (u.col(j) - v.col(j)).norm() / u.col(j).norm();
    if (!is_finite(distance)) return {.doubt = "it cannot be compared with a second fit"};
    error = std::max(error, distance);
  }
  if (error <= Verdict::alarm) return {error};
  return {error,
          text("a second fit, with conditions that weigh ten times as much, differs from it by ",
               roughly(error), " of its size; raise their weights, or use more points")};
}

}  // namespace pinnjet::detail
