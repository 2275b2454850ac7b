// Sets of functions on [−1, 1]: the neurons of a layer, or finite-element hats.
#pragma once

#include <pinnjet/shallow/quadrature.hpp>
#include <pinnjet/shallow/ramps.hpp>

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>
#include <vector>

namespace pinnjet::shallow {

/// Functions φ₀, φ₁, … on [−1, 1]. `layer` and `hats` make the usual ones.
class Basis {
 public:
  /// `values(x)` gives every φ_i(x). `kinks` are the points where some φ_i is not smooth.
  /// `closed_form`, if given, returns the Gram matrix, and promises that each φ_i is a polynomial
  /// of low degree between kinks.
  explicit Basis(std::function<Vector(double)> values, const std::vector<double>& kinks = {},
                 std::function<Matrix()> closed_form = {})
      : values_(std::move(values)), closed_form_(std::move(closed_form)) {
    detail::require(static_cast<bool>(values_), "Basis: values is an empty function");
    size_ = values_(0).size();
    detail::require(size_ > 0, "Basis: the basis is empty; it needs at least one function");
    mesh_ = detail::make_mesh(16, kinks);
    if (!closed_form_) mesh_ = detail::refine(mesh_, [this](double x) { return (*this)(x); });
  }

  Index size() const { return size_; }

  /// Every φ_i(x).
  Vector operator()(double x) const {
    Vector values = values_(x);
    detail::require_same_size("the basis at a point", values.size(), "the basis at 0", size_);
    detail::require(detail::is_finite(values.sum()), "a basis function is not finite at x = ", x);
    return values;
  }

  /// The design matrix A_ji = φ_i(x_j).
  Matrix design(const Vector& x) const {
    detail::require_entries("Basis::design: x", x);
    Matrix values(x.size(), size_);
    for (Index j = 0; j < x.size(); ++j) values.row(j) = (*this)(x[j]).transpose();
    return values;
  }

  /// G_ij = ∫ φ_i φ_j, in closed form where there is one and by adaptive quadrature otherwise.
  Matrix gram() const {
    if (closed_form_) return closed_form_();
    const Matrix root = factor();
    return root.transpose() * root;
  }

  /// A matrix F with FᵀF = G: the design matrix at Gauss points, times the roots of their weights.
  Matrix factor() const {
    const detail::GaussRule rule = detail::composite_rule(mesh_);
    Matrix root = design(rule.nodes);
    root.array().colwise() *= rule.weights.array().sqrt();
    return root;
  }

  /// r_i = ∫ f φ_i.
  Vector load(const Function& f) const {
    const detail::GaussRule rule = detail::composite_rule(detail::resolve(f, mesh_));
    Vector sum = Vector::Zero(size_);
    for (Index j = 0; j < rule.nodes.size(); ++j) {
      sum += rule.weights[j] * f(rule.nodes[j]) * (*this)(rule.nodes[j]);
    }
    return sum;
  }

 private:
  std::function<Vector(double)> values_;
  std::function<Matrix()> closed_form_;
  detail::Mesh mesh_;
  Index size_ = 0;
};

namespace detail {

/// Whether σ has a kink or a narrow spike at 0: then cutting a short cell there changes ∫ σ.
template <Activation Sigma>
bool bends_at_zero(const Sigma& sigma) {
  const auto integral = [&](const Mesh& mesh) {
    const GaussRule rule = composite_rule(mesh);
    double sum = 0;
    for (Index j = 0; j < rule.nodes.size(); ++j) {
      sum += rule.weights[j] * activate(sigma, rule.nodes[j]);
    }
    return sum;
  };
  const double cut = integral({-0.01, 0, 0.02});
  return std::abs(integral({-0.01, 0.02}) - cut) > 1e-13 * std::abs(cut);
}

template <MadeOfRamps Sigma>
Matrix closed_form_gram(const Sigma& sigma, const Vector& biases, const Vector& weights) {
  Matrix gram(biases.size(), biases.size());
  for (Index j = 0; j < gram.cols(); ++j) {
    for (Index i = 0; i <= j; ++i) {
      gram(i, j) = gram(j, i) =
          neuron_product(sigma, {weights[i], biases[i]}, {weights[j], biases[j]});
    }
  }
  return gram;
}

/// The hats' Gram matrix: each cell adds width/6 · [2 1; 1 2].
inline Matrix mass_matrix(const std::vector<double>& nodes) {
  const Index n = std::ssize(nodes);
  Matrix mass = Matrix::Zero(n, n);
  mass(0, 0) += nodes.front() + 1;
  mass(n - 1, n - 1) += 1 - nodes.back();
  for (Index i = 0; i + 1 < n; ++i) {
    const double width = nodes[i + 1] - nodes[i];
    mass(i, i) += width / 3;
    mass(i + 1, i + 1) += width / 3;
    mass(i, i + 1) = mass(i + 1, i) = width / 6;
  }
  return mass;
}

}  // namespace detail

/// The neurons σ(w_i x − b_i). The biases may come in any order, repeat, and lie outside [−1, 1].
template <Activation Sigma>
Basis layer(const Sigma& sigma, const Vector& biases, const Vector& weights) {
  detail::validate(sigma);
  detail::require_entries("layer: biases", biases);
  detail::require_same_size("layer: weights", weights.size(), "biases", biases.size());
  detail::require_entries("layer: weights", weights);

  std::vector<double> kinks;
  if (detail::MadeOfRamps<Sigma> || detail::bends_at_zero(sigma)) {
    for (Index i = 0; i < biases.size(); ++i) {
      if (weights[i] != 0) kinks.push_back(biases[i] / weights[i]);
    }
  }
  std::function<Matrix()> closed_form;
  if constexpr (detail::MadeOfRamps<Sigma>) {
    closed_form = [=] { return detail::closed_form_gram(sigma, biases, weights); };
  }
  const auto values = [=](double x) {
    Vector neurons(biases.size());
    for (Index i = 0; i < neurons.size(); ++i) {
      neurons[i] = detail::activate(sigma, weights[i] * x - biases[i]);
    }
    return neurons;
  };
  return Basis(values, kinks, closed_form);
}

/// The neurons σ(x − b_i).
template <Activation Sigma>
Basis layer(const Sigma& sigma, const Vector& biases) {
  return layer(sigma, biases, Vector::Ones(biases.size()));
}

/// The neurons σ(x − b_i), followed by their mirror images σ(b_i − x).
template <Activation Sigma>
Basis two_sided_layer(const Sigma& sigma, const Vector& biases) {
  const Index n = biases.size();
  Vector weights = Vector::Ones(2 * n);
  weights.tail(n).setConstant(-1);
  return layer(sigma, weights.cwiseProduct(biases.replicate(2, 1)), weights);
}

/// The piecewise linear finite elements: one hat for each distinct node, in ascending order.
/// The outer hats stay at 1 between their node and the end of the domain.
inline Basis hats(const Vector& nodes) {
  detail::require_within_domain("hats: nodes", nodes);
  std::vector<double> sorted(nodes.begin(), nodes.end());
  std::sort(sorted.begin(), sorted.end());
  sorted.erase(std::unique(sorted.begin(), sorted.end()), sorted.end());

  const auto values = [sorted](double x) {
    const Index n = std::ssize(sorted);
    const Index right = std::upper_bound(sorted.begin(), sorted.end(), x) - sorted.begin();
    Vector heights = Vector::Zero(n);
    if (right == 0 || right == n) {
      heights[std::min(right, n - 1)] = 1;
    } else {
      heights[right] = (x - sorted[right - 1]) / (sorted[right] - sorted[right - 1]);
      heights[right - 1] = 1 - heights[right];
    }
    return heights;
  };
  return Basis(values, sorted, [sorted] { return detail::mass_matrix(sorted); });
}

}  // namespace pinnjet::shallow
