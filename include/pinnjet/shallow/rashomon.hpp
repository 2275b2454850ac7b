// How unlikely a random shallow network is to lie near a target.
//
// Let h = (1/n) Σ a_j σ(w_j · x − b_j) with independent, identically distributed neurons, |a| ≤ A
// and E[a | w, b] = 0. If ‖h − f‖ ≤ ε‖f‖, then ⟨h, f⟩ ≥ (1 − ε)‖f‖². That is a mean of n terms
// within ±Aκ, where κ = sup |⟨f, σ(w · x − b)⟩|, so Hoeffding's inequality bounds its probability.
// For ReLU and f = Δg, with g and ∇g zero on the boundary, κ is g's largest hyperplane integral.
#pragma once

#include <pinnjet/core/random.hpp>
#include <pinnjet/shallow/basis.hpp>
#include <pinnjet/shallow/biases.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <functional>
#include <vector>

namespace pinnjet::shallow {

struct RashomonOptions {
  Index neurons = 50;      ///< n
  double tolerance = 0.5;  ///< ε
  double amplitude = 1;    ///< A
  Index draws = 100'000;   ///< networks in a Monte Carlo estimate
  std::uint64_t seed = 0;
};

/// The fractions of random networks for which each event happened.
struct RashomonEstimate {
  double correlated = 0;  ///< ⟨h, f⟩ ≥ (1 − ε)‖f‖², which is what the bound bounds
  double close = 0;       ///< ‖h − f‖ ≤ ε‖f‖
};

namespace detail {

inline void require_valid(const RashomonOptions& options) {
  require_at_least("neurons", options.neurons, 1);
  require(options.tolerance >= 0 && options.tolerance <= 1, "tolerance is ", options.tolerance,
          "; it must be in [0, 1]");
  require_positive("amplitude", options.amplitude);
  require_at_least("draws", options.draws, 1);
}

/// sup |g| on [−1, 1], by ternary search around the largest of g's equally spaced `samples`.
inline double peak(const Function& g, const Vector& samples) {
  Index best = 0;
  const double largest = samples.cwiseAbs().maxCoeff(&best);
  const double spacing = 2 / static_cast<double>(samples.size() - 1);
  double low = std::max(-1.0, static_cast<double>(best - 1) * spacing - 1);
  double high = std::min(1.0, static_cast<double>(best + 1) * spacing - 1);
  while (high - low > 1e-8) {
    const double third = (high - low) / 3;
    if (std::abs(g(low + third)) < std::abs(g(high - third))) {
      low += third;
    } else {
      high -= third;
    }
  }
  return std::max(largest, std::abs(g(low)));
}

}  // namespace detail

/// exp(−n (1 − ε)² ‖f‖⁴ / (2A²κ²)), in any dimension. `norm` is ‖f‖.
inline double rashomon_bound(double norm, double kappa, const RashomonOptions& options = {}) {
  detail::require_valid(options);
  detail::require_positive("rashomon_bound: norm", norm);
  detail::require_non_negative("rashomon_bound: kappa", kappa);
  if (options.tolerance == 1) return 1;
  const double margin = (1 - options.tolerance) * norm * norm / (options.amplitude * kappa);
  return std::exp(-static_cast<double>(options.neurons) * margin * margin / 2);
}

/// κ for ReLU on the unit disc: the largest absolute integral of g(x, y) along a chord, among
/// `angles` directions. One direction is enough for a radial g.
inline double disc_kappa(const std::function<double(double, double)>& g, Index angles = 32) {
  detail::require_at_least("disc_kappa: angles", angles, 1);
  double kappa = 0;
  for (Index p = 0; p < angles; ++p) {
    const double angle = pi<> * static_cast<double>(p) / static_cast<double>(angles);
    const double c = std::cos(angle);
    const double s = std::sin(angle);
    const Function chord = [&](double b) {
      const double half = std::sqrt(std::max(1 - b * b, 0.0));
      return half *
             integrate([&](double t) { return g(b * c - half * t * s, b * s + half * t * c); });
    };
    kappa = std::max(kappa, detail::peak(chord, detail::sample(chord, uniform_biases(513))));
  }
  return kappa;
}

/// A target on [−1, 1], and random networks with w = ±1, b ∼ U(−1, 1) and a ∼ U(−A, A).
template <Activation Sigma>
class Rashomon {
 public:
  Rashomon(const Sigma& sigma, const Function& f) : sigma_(sigma) {
    rule_ = detail::composite_rule(detail::resolve(f));
    target_ = detail::sample(f, rule_.nodes);
    norm_ = std::sqrt(rule_.weights.dot(target_.cwiseAbs2()));
    detail::require(norm_ > 0, "Rashomon: the target is zero; it must have a positive norm");

    for (int side = 0; side < 2; ++side) {
      const auto overlaps = [&](const Vector& biases) {
        return layer(sigma, biases, Vector::Constant(biases.size(), weight(side))).load(f);
      };
      const auto overlap = [&](double b) { return overlaps(Vector::Constant(1, b))[0]; };
      // Every kink in a layer adds a quadrature cell for all its neurons, so the layers are short.
      overlaps_[side] = uniform_biases(table_cells + 1);
      for (Index first = 0; first <= table_cells; first += 32) {
        auto part = overlaps_[side].segment(first, std::min<Index>(32, table_cells + 1 - first));
        part = overlaps(part);
      }
      kappa_ = std::max(kappa_, detail::peak(overlap, overlaps_[side]));
    }
  }

  /// ‖f‖.
  double norm() const { return norm_; }

  /// sup |⟨f, σ(wx − b)⟩|.
  double kappa() const { return kappa_; }

  double bound(const RashomonOptions& options = {}) const {
    return rashomon_bound(norm_, kappa_, options);
  }

  RashomonEstimate estimate(const RashomonOptions& options = {}) const {
    detail::require_valid(options);
    Random random(options.seed);
    std::vector<Neuron> network(options.neurons);
    const double largest = options.amplitude / static_cast<double>(options.neurons);
    Index correlated = 0;
    Index close = 0;
    for (Index draw = 0; draw < options.draws; ++draw) {
      double overlap = 0;
      for (Neuron& neuron : network) {
        neuron = {random.uniform(-largest, largest), random.uniform(-1, 1),
                  static_cast<int>(random.bits() >> 63)};
        overlap += neuron.amplitude * tabulated_overlap(neuron);
      }
      if (overlap < (1 - options.tolerance) * norm_ * norm_)
        continue;  // then it is not close either
      ++correlated;
      if (distance(network) <= options.tolerance * norm_) ++close;
    }
    const auto draws = static_cast<double>(options.draws);
    return {static_cast<double>(correlated) / draws, static_cast<double>(close) / draws};
  }

 private:
  static constexpr Index table_cells = 1024;

  struct Neuron {
    double amplitude;
    double bias;
    int side;
  };

  static double weight(int side) { return side == 0 ? 1 : -1; }

  double tabulated_overlap(const Neuron& neuron) const {
    const Vector& table = overlaps_[neuron.side];
    const double position = (neuron.bias + 1) / 2 * table_cells;
    const Index cell = std::min(static_cast<Index>(position), table_cells - 1);
    return table[cell] + (position - static_cast<double>(cell)) * (table[cell + 1] - table[cell]);
  }

  /// ‖h − f‖, by the target's own quadrature rule.
  double distance(const std::vector<Neuron>& network) const {
    Vector error = -target_;
    for (const auto& [amplitude, bias, side] : network) {
      for (Index j = 0; j < error.size(); ++j) {
        error[j] += amplitude * detail::activate(sigma_, weight(side) * rule_.nodes[j] - bias);
      }
    }
    return std::sqrt(rule_.weights.dot(error.cwiseAbs2()));
  }

  Sigma sigma_;
  detail::GaussRule rule_;
  Vector target_;                   ///< f at the rule's nodes
  std::array<Vector, 2> overlaps_;  ///< ⟨f, σ(wx − b)⟩ at equally spaced b, for each w
  double norm_ = 0;
  double kappa_ = 0;
};

}  // namespace pinnjet::shallow
