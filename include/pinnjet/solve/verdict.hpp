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

#include <pinnjet/pde/conditions.hpp>
#include <pinnjet/solve/statistics.hpp>
#include <pinnjet/solve/survey.hpp>
#include <pinnjet/solve/trail.hpp>
#include <pinnjet/train/train.hpp>

#include <algorithm>
#include <cmath>
#include <concepts>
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
  std::string doubt{};     // what may be wrong, in words; empty for a good answer
  bool curable = false;    // by more steps
  std::string noisiest{};  // the output or unknown whose error that is, if noise explains it

  std::vector<std::optional<double>> noise{};  // of each term
  std::vector<double> covariance{};            // see `estimate_unknowns`

  static Verdict too_late() {
    return {.doubt = "there was too little time to estimate its error; allow more seconds"};
  }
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

  PINNJET_COLD Verdict verdict(double alarm, const Trail<B>* trail) {
    if (!survey_.judged) return {.doubt = survey_.furthest + " is not finite on fresh points"};
    Jacobian<double, B>& jacobian = jacobian_.emplace(loss());
    const Index size = loss().size();
    const double bytes = 2 * DenseMatrix<B>::bytes(size, size) + jacobian.work_bytes();
    if (on_any_rank(bytes > Algebra<B>(loss().backend()).capacity()))
      return {.doubt = "there is too little memory to estimate its error"};
    if (!loss().unknowns().thetas.empty()) jacobian.equalise_units(loss().point());
    if (!linear_.emplace(loss(), jacobian).factor())
      return {.doubt = "the gradients of its residuals are zero or not finite"};

    statistics_.emplace(loss()).estimate_noise(*linear_);
    Reach worst;
    int output = 0;
    const Matrix domain = points_of(loss(), domain_points, true);
    for (int j = 0; j < net_.outputs(); ++j) {
      const Reach reach = reach_of_output(j, domain);
      if (is_finite(worst.size()) && (!is_finite(reach.size()) || reach.size() > worst.size())) {
        worst = reach;
        output = j;
      }
    }
    if (trail != nullptr && !worst.free && is_finite(worst.size()) && worst.slack > alarm) {
      if (const auto sharper =
              trail->estimate(*survey_.judged, survey_.even_points, variations_.compute)) {
        worst.slack = std::clamp(*sharper, worst.slack / most_sharpening, worst.slack);
        alarm = Verdict::alarm;
      }
    }
    Verdict verdict{.noise = statistics_->noise()};
    judge(verdict, worst, output, alarm);
    const std::string loose = find_covariance(verdict);
    const std::string unmeasured = statistics_->unknown_noise();
    if (!unmeasured.empty() && !verdict.covariance.empty()) {
      verdict.covariance.clear();
      verdict.error = infinity;
      if (verdict.doubt.empty()) verdict.doubt = unmeasured;
    }
    if (!loose.empty() && !verdict.curable) {
      const bool many = loose.find("', '") != std::string::npos;
      verdict.doubt = text("the terms do not determine unknown", many ? "s " : " ", loose,
                           "; add readings that ", many ? "tell them apart" : "depend on it",
                           verdict.doubt.empty() ? "" : "; and ", verdict.doubt);
    }
    return verdict;
  }

 private:
  /// How far an output or an unknown can move. It is `free` if only λ stops it.
  struct Reach {
    double slack = 0;  // by what is left of the equations
    double noise = 0;  // by the noise of the readings
    bool free = false;
    typename Statistics<B>::Response response{};

    double size() const { return std::hypot(slack, noise); }
  };

  PINNJET_COLD void judge(Verdict& verdict, const Reach& worst, int output, double alarm) {
    const std::string what = net_.outputs() == 1 ? "it" : text("output ", output);
    const std::string estimate =
        text("the relative error", net_.outputs() == 1 ? "" : " of " + what, " is estimated at ",
             roughly(worst.size()));
    if (!is_finite(worst.size())) {
      verdict.doubt = what + " cannot be told from zero";
      return;
    }
    if (worst.free && worst.size() > alarm) {
      verdict.doubt =
          text(what, " can change while no residual does, so the problem has no unique ",
               "solution or is too sensitive; look for a missing condition");
      return;
    }
    verdict.error = worst.size();
    verdict.curable = worst.slack > std::max(alarm, 2 * worst.noise);
    if (verdict.curable) {
      verdict.doubt = text(estimate, ", and ", survey_.furthest, " is the furthest from being met");
      return;
    }
    if (worst.noise > worst.slack) verdict.noisiest = net_.outputs() == 1 ? "the solution" : what;
    const double remaining = worst.noise > worst.slack ? statistics_->remaining() : 0;
    verdict.curable = remaining > settled;
    verdict.doubt = statistics_->misfit(Verdict::alarm);
    if (!verdict.doubt.empty()) {
      verdict.error = infinity;
    } else if (remaining > 1 && worst.size() > alarm) {
      verdict.doubt = "the fit to the readings has not settled";
    }
  }

  Loss<double, B>& loss() { return *survey_.judged->loss; }

  /// Of the number w·v.
  Reach reach_along(const Buffer<B, double>& w, const Buffer<B, double>& v) {
    const Vectors<double, B> vectors(loss().backend(), w.size());
    vectors.backend.copy(v.data(), w.data(), w.size());
    linear_->divide(v);
    const double square = vectors.dot(v.data(), w.data());
    const auto response = statistics_->response(v);
    const double rest = std::abs(square - response.weighed.squaredNorm());
    return {std::sqrt(survey_.equations * rest), response.noisy.norm(),
            linear_->damping() * vectors.dot(v.data(), v.data()) > mostly * square, response};
  }

  /// By the power method. With vᵀ G v = 1, the number (G v)·v is the output's change along v.
  Reach reach_of_output(int j, const Matrix& domain) {
    InUnits<B> net = net_;
    Problem values(dirichlet("values", domain, 0.0).on_outputs({j}));
    unknowns_of(values) = loss().unknowns();
    Loss<double, B> squares(net, values, 0, variations_.compute);
    squares.deadline = variations_.deadline;
    squares.refresh();
    const double norm = std::sqrt(squares.collect());
    Jacobian<double, B>(squares).parameter_gram(squares.point(), linear_->gram());

    const auto [w, v] = linear_->dominant_change(seed_, rounds);
    const Reach reach = reach_along(w, v);
    return {reach.slack / norm, reach.noise / norm, reach.free};
  }

  /// Fills in the covariance, and raises the error to cover the unknowns. Returns the
  /// names of the unknowns that can move by a tenth of their value while no reading notices.
  PINNJET_COLD std::string find_covariance(Verdict& verdict) {
    const UnknownSet& unknowns = loss().unknowns();
    const Index count = std::ssize(unknowns.thetas), first = loss().size() - count;
    Matrix covariance(count, count);
    std::vector<Reach> reaches;
    for (Index k = 0; k < count; ++k) {
      std::vector<double> unit(loss().size());
      unit[first + k] = 1;
      const Buffer<B, double> v(loss().size());
      reaches.push_back(reach_along(to_backend(loss().backend(), unit), v));
      const std::vector<double> column = to_host(loss().backend(), v.data() + first, count);
      for (Index j = 0; j <= k; ++j) {
        const auto &a = reaches[j].response, &b = reaches[k].response;
        covariance(j, k) = covariance(k, j) =
            column[j] - a.weighed.dot(b.weighed) + a.noisy.dot(b.noisy);
      }
    }
    std::string loose;
    std::vector<double> factors;  // from the units of the Jacobian to those of the values
    for (Index k = 0; k < count; ++k) {
      const auto [value, slope] = UnknownMap(unknowns.declared[k], 0)(unknowns.thetas[k]);
      const double unit = std::abs(slope) * loss().units[k], error = std::sqrt(covariance(k, k));
      const Reach& reach = reaches[k];
      const double bar = std::max({looseness * std::abs(value) / unit, near_zero, reach.noise});
      const bool determined = !reach.free && reach.slack <= bar && is_finite(error);
      if (!determined) loose += text(loose.empty() ? "'" : ", '", unknowns.declared[k].name, "'");
      if (!determined) covariance(k, k) = infinity;
      const double relative = reach.noise / std::max(std::abs(value) / unit, near_zero);
      if (determined && relative > verdict.error) {
        verdict.error = relative;
        verdict.noisiest = text("unknown '", unknowns.declared[k].name, "'");
      }
      factors.push_back(determined ? std::copysign(unit, slope) : 1);
    }
    for (Index i = 0; i < covariance.size(); ++i)
      verdict.covariance.push_back(covariance(i) * factors[i / count] * factors[i % count]);
    return loose;
  }

  static constexpr Index domain_points = 256;
  static constexpr int rounds = 8;         // of the power method, whose value need only be rough
  static constexpr double settled = 0.01;  // a χ² left to gain: a tenth of a standard error
  /// A trail cannot show an error that never moved, so the bound keeps some say.
  static constexpr double most_sharpening = 300;
  static constexpr double mostly = 0.9, looseness = 0.1;
  static constexpr double near_zero = 1e-3;  // of its unit, an unknown has no size of its own
  static constexpr double infinity = std::numeric_limits<double>::infinity();

  const InUnits<B>& net_;
  const Variations<B>& variations_;
  std::uint64_t seed_;
  Survey<B> survey_;
  std::optional<Jacobian<double, B>> jacobian_;
  std::optional<Linearisation<B>> linear_;
  std::optional<Statistics<B>> statistics_;
};

/// Too few points let the network move unseen between them, and so can only raise the estimate.
/// More are used where that may be the cause of a doubt, if there is time for that density.
template <Backend B, std::predicate<Index> Affords>
PINNJET_COLD Verdict examine(const InUnits<B>& net, const Variations<B>& variations,
                             std::uint64_t seed, double alarm, const Trail<B>* trail,
                             Affords affords) {
  Verdict verdict = Verdict::too_late();
  try {
    for (const Index density : {Index{1}, dense_survey}) {
      if (!affords(density)) break;
      verdict = Examination<B>(net, variations, seed, density).verdict(alarm, trail);
      if (verdict.doubt.empty() || (verdict.curable && verdict.error > 1)) break;
    }
  } catch (const Overdue&) {  // the last verdict stands
  }
  return verdict;
}

}  // namespace pinnjet::detail
