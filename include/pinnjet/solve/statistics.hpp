// What the noise of readings does to an answer of `solve`.
//
// Let M = JᵀJ be the Gram matrix of a loss in which readings count as χ². A number w·θ then has
// the variance wᵀ v, where v = M⁻¹ w. The readings' share of it is |J v|² over their rows, and each
// row is scaled here by its reading's own variance. The rest is the slack of the equations.
#pragma once

#include <pinnjet/inference/misfits.hpp>
#include <pinnjet/solve/linearisation.hpp>
#include <pinnjet/solve/noise.hpp>

namespace pinnjet::detail {

/// The readings of a loss in one vector: term by term, then equation by equation.
template <Backend B>
class Statistics {
 public:
  using Numbers = std::vector<double>;

  PINNJET_COLD explicit Statistics(Loss<double, B>& loss) : loss_(loss) {
    const std::vector<double> widths = widths_of(points_of(loss, unlimited, false));
    for (int k = 0; k < loss.sampled_terms(); ++k) {
      if (is_reading(loss.points(k).spec())) add(k, widths);
    }
  }

  /// One for each equation of each term, with the smoothness of a field last.
  std::vector<Misfits> misfits;

  /// Finds the degrees of freedom, on which all that follows rests.
  PINNJET_COLD void estimate_noise(Linearisation<B>& linear) {
    constexpr Index probes = 48;  // each costs a gradient and two evaluations of the readings
    linear_ = &linear;
    measure_freedom(
        misfits, [this](const Numbers& r) { return fitted(r); }, std::ssize(roots_), probes,
        static_cast<double>(loss_.unknowns().thetas.size()));
    for (const Misfits& own : misfits) {
      for (const Index row : own.rows)
        deviations_[row] *= own.is_stated ? 1 : own.spread() * own.widening();
    }
  }

  /// J v over the readings' rows, as they are weighed, and times their deviations.
  struct Response {
    Vector weighed, noisy;
  };

  PINNJET_COLD Response response(const Buffer<B, double>& v) {
    Response all{Vector(roots_.size()), Vector(roots_.size())};
    Index row = 0;
    for (const auto& [k, shape] : shapes_) {
      const Matrix change = linear_->change_of(k, v);
      for (Index i = 0; i < change.size(); ++i, ++row) {
        all.weighed[row] = change(i) * roots_[row];
        all.noisy[row] = all.weighed[row] * deviations_[row];
      }
    }
    return all;
  }

  /// The root mean square of each term's noise, where it is known.
  PINNJET_COLD std::vector<std::optional<double>> noise() const {
    std::vector<std::optional<double>> all(loss_.terms().size());
    for (const Misfits& own : misfits) {
      if (own.term == smoothness_term(loss_) || !own.has_noise()) continue;
      const double count = std::sqrt(shapes_.at(own.term).size());
      for (const Index row : own.rows) {
        all[own.term] = std::hypot(all[own.term].value_or(0),
                                   deviations_[row] / own.widening() / roots_[row] / count);
      }
    }
    return all;
  }

  /// Of a term whose misfits are not those of noise, and are above `slight` times its own size.
  PINNJET_COLD std::string misfit(double slight) const {
    for (const Misfits& own : misfits) {
      const double excess = own.term == smoothness_term(loss_) ? 0 : own.excess(slight);
      if (excess > 0) return unexplained_readings(loss_.points(own.term).spec().who(), excess);
    }
    return "";
  }

  /// Of a term whose readings the fit can all meet, whatever their noise.
  std::string unknown_noise() const {
    for (const Misfits& own : misfits) {
      if (!own.has_noise()) return too_few_readings(loss_.points(own.term).spec().who());
    }
    return "";
  }

  /// By how much χ² would still fall in a step of Gauss–Newton.
  PINNJET_COLD double remaining() {
    const Numbers change = misfits.empty() ? Numbers() : fitted(weighed_);
    return std::inner_product(change.begin(), change.end(), change.begin(), 0.0);
  }

 private:
  static Numbers widths_of(const Matrix& points) {
    Numbers widths;
    for (Index a = 0; a < points.cols(); ++a) {
      const auto [least, most] = std::minmax_element(&points(0, a), &points(0, a) + points.rows());
      widths.push_back(*most > *least ? *most - *least : 1);
    }
    return widths;
  }

  PINNJET_COLD void add(int k, const Numbers& widths) {
    const Readings readings(loss_, k);
    const Points& points = loss_.points(k).points();
    const auto count = static_cast<double>(points.size());
    const double size = readings.is_stated() ? 0 : loss_.size_on(k, points) / readings.count();
    for (int e = 0; e < readings.misfits.cols(); ++e) {
      Misfits own{
          .term = k, .equation = e, .is_stated = readings.is_stated(), .size = std::sqrt(size)};
      for (Index i = 0; i < points.size(); ++i) {
        const double root = roots_.emplace_back(std::sqrt(readings.weights(i, e) / count));
        weighed_.push_back(root * readings.misfits(i, e));
        deviations_.push_back(own.is_stated ? root * readings.noise(i, e) : 1);
        if (root == 0) continue;
        own.rows.push_back(std::ssize(roots_) - 1);
        own.residuals.push_back(weighed_.back() / deviations_.back());
        for (Index a = 0; double& x : own.places.emplace_back(widths))
          x = points.coordinates(i, a++) / x;
      }
      if (own.count() > 0) misfits.push_back(std::move(own));
    }
    shapes_[k] = readings.misfits;
  }

  /// The hat matrix times some weighed residuals.
  PINNJET_COLD Numbers fitted(const Numbers& residuals) {
    Numbers entries(linear_->entries());
    const double* next = residuals.data();
    for (auto& [k, own] : shapes_) {
      std::copy_n(std::exchange(next, next + own.size()), own.size(), own.data());
      linear_->place(k, own, entries);
    }
    const Vector change = response(linear_->fitted(entries)).weighed;
    return {change.data(), change.data() + change.size()};
  }

  Loss<double, B>& loss_;
  Linearisation<B>* linear_ = nullptr;
  std::map<int, Matrix> shapes_;  // for each term, room for its points × equations
  Numbers roots_;                 // of the weights: an entry of the loss's vector over its misfit
  Numbers weighed_, deviations_;  // those entries, and their noise
};

}  // namespace pinnjet::detail
