// Answers that owe nothing to pinnjet's solvers: formulas on points, and classical integrators.
#pragma once

#include <pinnjet/core/matrix.hpp>
#include <pinnjet/geometry.hpp>
#include <pinnjet/pde/field.hpp>

#include <unsupported/Eigen/FFT>

#include <array>
#include <complex>
#include <functional>
#include <string>
#include <vector>

namespace bench {

namespace pj = pinnjet;

/// The leading outputs at some points.
struct Answer {
  pj::Matrix points, values;
  double offset = 0;      // errors are relative to the values less this
  bool is_rough = false;  // or missing, so that only a tighter run shows a small error
  std::string file{};     // that holds the points and the values, if they are not here
};

template <pj::PointFunction F>
Answer exactly(const pj::Shape& region, const F& formula) {
  const pj::Points points = pj::sobol(region, 16'384).points(/*seed=*/77);
  return {points.coordinates, pj::field(formula).evaluate(points)};
}

/// y′ = rate(y) from t = 0, by the classical Runge–Kutta method, at 1000 evenly spaced times.
template <std::size_t N, class Rate>
Answer integrated(std::array<double, N> start, double end, int substeps, Rate rate) {
  using State = Eigen::Array<long double, N, 1>;
  const auto slope = [&](const State& y) {
    std::array<long double, N> in;
    std::copy_n(y.data(), N, in.begin());
    return State(rate(in).data());
  };
  State y = Eigen::Array<double, N, 1>(start.data()).template cast<long double>();
  Answer answer{pj::Matrix(1000, 1), pj::Matrix(1000, N)};
  const long double h = end / 1000.0L / substeps;
  for (int i = 0; i < 1000; ++i) {
    for (int step = 0; step < substeps; ++step) {
      const State a = slope(y), b = slope(y + h / 2 * a), c = slope(y + h / 2 * b);
      y += h / 6 * (a + 2 * b + 2 * c + slope(y + h * c));
    }
    answer.points(i) = end * (i + 1) / 1000;
    answer.values.row(i) = y.template cast<double>();
  }
  return answer;
}

/// u_t = linear(k) u + factor(k) uᵖ in Fourier space, periodic on [lower, upper], up to t = 1.
struct Evolution {
  double lower, upper;
  std::function<double(double)> start;
  std::function<std::complex<double>(double)> linear, factor;
  int power, modes, steps;
};

/// By Cox and Matthews' exponential Runge–Kutta method of order four, with Kassam and Trefethen's
/// contour means for its coefficients. The answer is at 256 places and 100 times.
inline Answer evolved(const Evolution& e) {
  using Complex = std::complex<double>;
  using Spectrum = Eigen::ArrayXcd;
  const int n = e.modes, half = n / 2 + 1;
  const double h = 1.0 / e.steps, length = e.upper - e.lower;
  Eigen::FFT<double> fft;
  fft.SetFlag(Eigen::FFT<double>::HalfSpectrum);
  Spectrum whole(half), part(half), q(half), f1(half), f2(half), f3(half), factor(half);
  for (int j = 0; j < half; ++j) {
    const double k = 2 * pj::pi<> * j / length;
    whole[j] = std::exp(h * e.linear(k)), part[j] = std::exp(h / 2 * e.linear(k));
    factor[j] = j < half - 1 ? e.factor(k) : 0;
    q[j] = f1[j] = f2[j] = f3[j] = 0;
    for (int i = 0; i < 64; ++i) {
      const Complex z = h * e.linear(k) + std::polar(2.0, pj::pi<> * (i + 0.5) / 32);
      const Complex share = h / 64 / (z * z * z);
      q[j] += share * z * z * (std::exp(z / 2.0) - 1.0);
      f1[j] += share * (std::exp(z) * (4.0 - 3.0 * z + z * z) - 4.0 - z);
      f2[j] += share * (std::exp(z) * (z - 2.0) + 2.0 + z);
      f3[j] += share * (std::exp(z) * (4.0 - z) - 4.0 - 3.0 * z - z * z);
    }
  }
  // A kink in the start would alias, so its coefficients come from a much finer grid.
  constexpr int finer = 256;
  Eigen::ArrayXd u(n * finer);
  for (int i = 0; i < u.size(); ++i) u[i] = e.start(e.lower + length * i / (n * finer)) / finer;
  Spectrum v(u.size() / 2 + 1);
  fft.fwd(v.data(), u.data(), u.size());
  v.conservativeResize(half);
  u.resize(n);
  const auto rest = [&](Spectrum of) -> Spectrum {
    fft.inv(u.data(), of.data(), n);
    u *= e.power == 2 ? u : u.square().eval();
    fft.fwd(of.data(), u.data(), n);
    return factor * of;
  };
  Answer answer{pj::Matrix(256 * 100, 2), pj::Matrix(256 * 100, 1)};
  for (int step = 1, row = 0; step <= e.steps; ++step) {
    const Spectrum nv = rest(v), a = part * v + q * nv, na = rest(a), nb = rest(part * v + q * na);
    v = whole * v + f1 * nv + 2 * f2 * (na + nb) + f3 * rest(part * a + q * (2 * nb - nv));
    if (step % (e.steps / 100) != 0) continue;
    fft.inv(u.data(), v.data(), n);
    for (int i = 0; i < 256; ++i, ++row) {
      answer.points.row(row) << e.lower + length * i / 256, 1.0 * step / e.steps;
      answer.values(row) = u[i * (n / 256)];
    }
  }
  return answer;
}

}  // namespace bench
