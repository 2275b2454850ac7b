// What the noise of readings does to an answer of `solve`.
//
// Let M = JᵀJ be the Gram matrix of a loss in which readings count as χ². A number w·θ then has
// the variance wᵀ v, where v = M⁻¹ w. The readings' share of it is |J v|² over their rows, and each
// row is scaled here by its reading's own variance. The rest is the slack of the equations.
#pragma once

#include <pinnjet/core/student.hpp>
#include <pinnjet/solve/linearisation.hpp>
#include <pinnjet/solve/noise.hpp>

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <vector>

namespace pinnjet::detail {

/// How many standard deviations the likeness of neighbouring misfits exceeds chance by, or 0 if it
/// is slight. Noise has none; a model that does not suit the readings has.
PINNJET_LAZY PINNJET_COLD double pattern_in(const Matrix& points, const pinnjet::Vector& misfits) {
  const Vector extent = points.colwise().maxCoeff() - points.colwise().minCoeff();
  const Index stride = 1 + points.rows() / 1000;
  double products = 0, squares = 0, count = 0;
  for (Index i = 0; i < points.rows(); i += stride) {
    Vector distances = Vector::Zero(points.rows());
    for (Index j = 0; j < points.cols(); ++j) {
      if (extent[j] == 0) continue;
      distances.array() += ((points.col(j).array() - points(i, j)) / extent[j]).square();
    }
    distances[i] = static_cast<double>(1 + points.cols());
    Index nearest = 0;
    distances.minCoeff(&nearest);
    products += misfits[i] * misfits[nearest];
    squares += (misfits[i] * misfits[i] + misfits[nearest] * misfits[nearest]) / 2;
    count += 1;
  }
  return products > squares / 2 ? products / squares * std::sqrt(count) : 0;
}

template <Backend B, class Matrix = pinnjet::Matrix, class Vector = pinnjet::Vector>
class Statistics {
 public:
  PINNJET_COLD explicit Statistics(Linearisation<B>& linear) : linear_(linear) {
    for (int k = 0; k < loss().sampled_terms(); ++k) {
      if (is_reading(loss().points(k).spec())) terms_.push_back({k, Readings(loss(), k)});
    }
    for (Observed& term : terms_) estimate_noise(term);
  }

  /// J v over the readings' rows, as they are weighed, and scaled by their variances.
  struct Response {
    Vector weighed, noisy;
  };

  PINNJET_COLD Response response(const Buffer<B, double>& v) {
    Response all;
    for (const Observed& term : terms_) {
      const Matrix change = change_of(term, v);
      const Matrix noisy =
          term.widening() * change.cwiseProduct(term.roots).cwiseProduct(term.noise);
      const Index first = all.noisy.size();
      all.weighed.conservativeResize(first + change.size());
      all.noisy.conservativeResize(first + change.size());
      for (Index i = 0; i < change.size(); ++i) {
        all.weighed[first + i] = change(i);
        all.noisy[first + i] = noisy(i);
      }
    }
    return all;
  }

  /// The root mean square of each term's noise, where it is known.
  std::vector<std::optional<double>> noise() const {
    std::vector<std::optional<double>> all(loss().terms().size());
    for (const Observed& term : terms_) {
      if (term.k == smoothness_term(loss())) continue;
      if (!term.has_noise()) continue;
      all[term.k] = term.noise.norm() / std::sqrt(static_cast<double>(term.noise.size()));
    }
    return all;
  }

  /// Of a term whose misfits are not those of noise. An estimate of noise below `slight` times the
  /// term's own size is let pass: that is the fit's own error.
  PINNJET_COLD std::string misfit(double slight) const {
    for (const Observed& term : terms_) {
      const Readings<Matrix>& readings = term.readings;
      const TermPoints& points = loss().points(term.k);
      if (term.k == smoothness_term(loss())) continue;
      if (readings.is_stated()) {
        const double chi_square = readings.loss() / readings.unit_loss();
        const double spare = std::max(term.spare, 1.0);
        if (chi_square <= std::max(1.5 * spare, spare + 4 * std::sqrt(2 * spare) + 10)) continue;
        return text("the misfit of ", points.spec().who(), " is ",
                    std::round(10 * std::sqrt(chi_square / spare)) / 10,
                    " times its stated noise; check the noise, the model and the first guesses");
      }
      if (readings.loss() <= slight * slight * loss().size_on(term.k, points.points())) continue;
      for (Index e = 0; e < readings.misfits.cols(); ++e) {
        const Vector scaled = readings.misfits.col(e).cwiseProduct(term.roots.col(e));
        if (pattern_in(points.points().coordinates, scaled) < 3.5) continue;
        return text("the misfits of ", points.spec().who(), " follow a pattern, which noise does ",
                    "not; check the model and the first guesses");
      }
    }
    return "";
  }

  /// Of a term whose readings the fit can all meet, whatever their noise.
  std::string unknown_noise() const {
    for (const Observed& term : terms_) {
      if (!term.has_noise()) return too_few_readings(loss().points(term.k).spec().who());
    }
    return "";
  }

  /// By how much χ² would still fall in a step of Gauss–Newton.
  PINNJET_COLD double remaining() {
    if (terms_.empty()) return 0;
    std::vector<double> entries(linear_.entries());
    for (const Observed& term : terms_) {
      linear_.place(term.k, term.readings.misfits.cwiseProduct(term.roots), entries);
    }
    return response(linear_.fitted(entries)).weighed.squaredNorm();
  }

 private:
  struct Observed {
    int k;
    Readings<Matrix> readings;
    Matrix roots{};    // an entry of the loss's vector over its misfit
    Matrix noise{};    // stated or estimated
    double spare = 0;  // the number of readings, less the degrees of freedom that they fix

    bool has_noise() const { return readings.is_stated() || spare >= least_freedom; }
    double widening() const {
      return readings.is_stated() || !has_noise() ? 1 : student_factor(spare);
    }
  };

  Loss<double, B>& loss() const { return linear_.loss(); }

  /// The degrees of freedom are the trace of J M⁻¹ Jᵀ. Reading i joins probe i mod 48, with a
  /// random sign, so the trace is exact for few readings.
  PINNJET_COLD void estimate_noise(Observed& term) {
    const Readings<Matrix>& readings = term.readings;
    const Index points = readings.misfits.rows(), size = readings.misfits.size();
    term.roots = (readings.weights / static_cast<double>(points)).cwiseSqrt();
    term.spare = readings.count();
    Random random(1);
    const Index probes = std::min<Index>(size, 48);
    for (Index first = 0; first < probes; ++first) {
      Matrix probe = Matrix::Zero(points, readings.misfits.cols());
      for (Index i = first; i < size; i += probes) probe(i) = random.uniform() < 0.5 ? -1 : 1;
      std::vector<double> entries(linear_.entries());
      linear_.place(term.k, probe, entries);
      term.spare -= probe.cwiseProduct(change_of(term, linear_.fitted(entries))).sum();
    }
    term.noise = readings.is_stated() ? readings.noise : Matrix::Zero(points, size / points);
    for (Index e = 0; !readings.is_stated() && e < term.noise.cols(); ++e) {
      const auto roots = term.roots.col(e).array();
      const double spare = std::max(term.spare, least_freedom) *
                           static_cast<double>((roots > 0).count()) / readings.count();
      const double squares = (roots * readings.misfits.col(e).array()).square().sum();
      term.noise.col(e) = (roots > 0).select(std::sqrt(squares / spare) / roots, 0);
    }
  }

  /// J v over one term's rows.
  Matrix change_of(const Observed& term, const Buffer<B, double>& v) {
    return linear_.change_of(term.k, v).cwiseProduct(term.roots);
  }

  Linearisation<B>& linear_;
  std::vector<Observed> terms_;
};

}  // namespace pinnjet::detail
