// The exact Gram matrix of powers of ReLU on the unit disc.
//
// The neurons are σ(w_p · x − b_i), with M equally spaced directions w_p. An entry depends on the
// directions only through the angle Δ between them, so the matrix is block circulant, with
// symmetric blocks B_Δ that are even in Δ. Its eigenvectors are cos or sin(l · angle) times those
// of the harmonic blocks Σ_q B_{2πq/M} cos(2πlq/M), and the whole matrix is never formed.
#pragma once

#include <pinnjet/shallow/ramps.hpp>
#include <pinnjet/shallow/spectrum.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

namespace pinnjet::shallow {

/// `Relu` or a `ReluPower`.
template <class Sigma>
concept PowerOfRelu = (detail::relu_power<Sigma> > 0);

namespace detail {

/// ∫ u^M v^M over the disc, with u = max(x₁ − b, 0) and v = max(x₁ cos Δ + x₂ sin Δ − b′, 0).
///
/// With c = cos Δ, integrating by parts along x₁ leaves boundary integrals only. One runs over
/// the arcs where u, v > 0, of cos t · Σ_r (−c)^r u^(M+1+r) v^(M−r) M!² / ((M+1+r)! (M−r)!).
/// The other runs along the chord v = 0, of (−c)^(M+1) u^(2M+1) M!² / (2M+1)!.
template <int M>
class DiscProduct {
 public:
  /// `delta` is in [0, π].
  explicit DiscProduct(double delta) : delta_(delta), c_(std::cos(delta)), s_(std::sin(delta)) {
    for (int r = 0; r <= M; ++r) {
      terms_[r] = std::pow(-c_, r) * factorial(M) * factorial(M) /
                  (factorial(M + 1 + r) * factorial(M - r));
    }
  }

  double operator()(double b, double other) const {
    const double reach = std::acos(b);
    const double other_reach = std::acos(other);
    const double half_chord = std::sqrt((1 - other) * (1 + other));
    const Ramp along_chord{s_, b - c_ * other};
    double sum =
        -c_ * terms_[M] * ramp_product<M + 1, M>(along_chord, along_chord, -half_chord, half_chord);
    for (const double centre : {delta_, delta_ - 2 * pi<>}) {
      const double from = std::max(-reach, centre - other_reach);
      const double to = std::min(reach, centre + other_reach);
      if (from < to) sum += arc(from, to, b, other);
    }
    return sum;
  }

 private:
  /// The nodes come in pairs about the middle of the arc, which share one sine and cosine.
  double arc(double from, double to, double b, double other) const {
    static const GaussRule gauss = gauss_rule(20 + 4 * M);
    const double half = (to - from) / 2;
    const double cos_middle = std::cos(from + half);
    const double sin_middle = std::sin(from + half);
    double sum = 0;
    for (Index j = 0; j < gauss.nodes.size() / 2; ++j) {
      const double cosine = std::cos(half * gauss.nodes[j]);
      const double sine = std::sin(half * gauss.nodes[j]);
      for (const double turn : {-sine, sine}) {
        const double x1 = cos_middle * cosine - sin_middle * turn;
        const double x2 = sin_middle * cosine + cos_middle * turn;
        sum += gauss.weights[j] * x1 * antiderivative(x1 - b, c_ * x1 + s_ * x2 - other);
      }
    }
    return half * sum;
  }

  double antiderivative(double u, double v) const {
    double power = 1;
    double sum = 0;
    for (int r = 0; r <= M; ++r) {
      sum = sum * v + terms_[r] * power;
      power *= u;
    }
    return sum * power;
  }

  double delta_;
  double c_;
  double s_;
  std::array<double, M + 1> terms_{};
};

}  // namespace detail

/// ∫ σ(w · x − b) σ(w′ · x − b′) over the unit disc, for unit vectors at an angle `delta`.
template <PowerOfRelu Sigma>
double disc_entry(const Sigma& /*sigma*/, double delta, double b, double other_b) {
  detail::require_finite("disc_entry: delta", delta);
  detail::require(std::abs(b) <= 1 && std::abs(other_b) <= 1, "disc_entry: the biases are ", b,
                  " and ", other_b, "; they must be in [-1, 1]");
  const double folded = std::abs(std::remainder(delta, 2 * pi<>));
  return detail::DiscProduct<detail::relu_power<Sigma>>(folded)(b, other_b);
}

/// The spectrum of `angles` × `biases.size()` neurons on the unit disc.
class DiscSpectrum {
 public:
  template <PowerOfRelu Sigma>
  DiscSpectrum(const Sigma& /*sigma*/, Index angles, const Vector& biases) : angles_(angles) {
    detail::require_at_least("DiscSpectrum: angles", angles, 1);
    detail::require_within_domain("DiscSpectrum: biases", biases);
    const Index n = biases.size();
    blocks_.assign(angles / 2 + 1, Matrix::Zero(n, n));
    Matrix block(n, n);
    for (Index q = 0; q <= angles / 2; ++q) {
      const detail::DiscProduct<detail::relu_power<Sigma>> product(angle(q));
      for (Index j = 0; j < n; ++j) {
        for (Index i = 0; i <= j; ++i) block(i, j) = block(j, i) = product(biases[i], biases[j]);
      }
      for (Index l = 0; l <= angles / 2; ++l) {
        blocks_[l] += copies(q) * std::cos(angle(l * q)) * block;
      }
    }
    sort_eigenvalues();
  }

  /// All eigenvalues, descending.
  const Vector& values() const& { return values_; }
  Vector values() const&& { return values_; }

  /// The angular frequency l of the mode of `values()[index]`.
  Index harmonic(Index index) const { return at(index).harmonic; }

  /// The unit eigenvector of `values()[index]`, with a row for each angle and a column for each
  /// bias.
  Matrix mode(Index index) const {
    const Eigenvalue& which = at(index);
    const Vector radial = spectrum(blocks_[which.harmonic]).modes.col(which.rank);
    Matrix mode(angles_, radial.size());
    for (Index p = 0; p < angles_; ++p) {
      const double phase = angle(which.harmonic * p);
      mode.row(p) = (which.sine ? std::sin(phase) : std::cos(phase)) * radial.transpose();
    }
    return mode / mode.norm();
  }

 private:
  struct Eigenvalue {
    double value;
    Index harmonic;
    Index rank;  ///< within its harmonic block
    bool sine;
  };

  double angle(Index steps) const {
    return 2 * pi<> * static_cast<double>(steps % angles_) / static_cast<double>(angles_);
  }

  /// q and M − q give the same block, as do l and M − l.
  int copies(Index q) const { return q == 0 || 2 * q == angles_ ? 1 : 2; }

  void sort_eigenvalues() {
    for (Index l = 0; l <= angles_ / 2; ++l) {
      const Vector values = eigenvalues(blocks_[l]);
      for (Index rank = 0; rank < values.size(); ++rank) {
        for (int copy = 0; copy < copies(l); ++copy) {
          sorted_.push_back({values[rank], l, rank, copy == 1});
        }
      }
    }
    std::stable_sort(sorted_.begin(), sorted_.end(),
                     [](const Eigenvalue& a, const Eigenvalue& b) { return a.value > b.value; });
    values_.resize(std::ssize(sorted_));
    for (Index k = 0; k < values_.size(); ++k) values_[k] = sorted_[k].value;
  }

  const Eigenvalue& at(Index index) const {
    detail::require(index >= 0 && index < values_.size(), "DiscSpectrum: index is ", index,
                    "; it must be from 0 to ", values_.size() - 1);
    return sorted_[index];
  }

  Index angles_;
  std::vector<Matrix> blocks_;
  std::vector<Eigenvalue> sorted_;
  Vector values_;
};

}  // namespace pinnjet::shallow
