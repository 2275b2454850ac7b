#pragma once

#include <pinnjet/ad.hpp>

#include <type_traits>

namespace manual::jets {

namespace pj = pinnjet;
enum { x, y, t };

inline void types() {
  const auto [a, b] = pj::variables<pj::Partials<pj::D<x, x, y>>>(2.0, 3.0);
  const auto f = a * a * sin(b);
  EXPECT(near(pj::d<x, x, y>(f), 2 * std::cos(3.0)) && near(pj::value(f), 4 * std::sin(3.0)));
  EXPECT(f.component(0) == pj::value(f) && f.size == 6 && f.order == 3);

  using Summed = pj::Jet<double, pj::Partials<pj::Laplacian<x, y>>>;
  static_assert(std::is_trivially_copyable_v<Summed> && sizeof(Summed) == 4 * sizeof(double));
  const Summed u = Summed::variable(1.0) * Summed::variable(1.0) + Summed::variable(2.0, y);
  EXPECT(pj::laplacian(u) == 2 && pj::laplacian<x, y>(u) == 2 && pj::d<y>(Summed(5.0)) == 0);
  static_assert(pj::Jet<float, pj::Partials<pj::FullLaplacian<10>>>::size == 12);

  const auto h = pj::HyperDual<double>::variable(2, 0) * pj::HyperDual<double>::variable(3, 1);
  EXPECT(pj::d<0, 1>(h) == 1);
  static_assert(pj::Dual<double, 3>::size == pj::Jet<double, pj::Gradient<3>>::size);
  using Nested = pj::Dual<pj::Dual<double>>;
  const Nested z = Nested::variable(pj::Dual<double>::variable(3));
  EXPECT(pj::d<0>(pj::d<0>(z * z)) == 2);
}

inline void functions() {
  const auto z = pj::Dual<double>::variable(0.5);
  const auto is_z = [](const pj::Dual<double>& f) {
    return near(pj::value(f), 0.5) && near(pj::d<0>(f), 1);
  };
  EXPECT(is_z(log(exp(z))) && is_z(log2(exp2(z))) && is_z(log1p(expm1(z))));
  EXPECT(is_z(log10(pow(10.0, z))) && is_z(sqrt(pow(z, 2))) && is_z(cbrt(z * z * z)));
  EXPECT(is_z(asin(sin(z))) && is_z(acos(cos(z))) && is_z(atan(tan(z))));
  EXPECT(is_z(asinh(sinh(z))) && is_z(acosh(cosh(z))) && is_z(atanh(tanh(z))));
  EXPECT(is_z(atan2(pj::sin(z), pj::cos(z))) && is_z(hypot(3 * z, 4 * z) / 5));
  EXPECT(is_z(z * (erf(z) + erfc(z))) && is_z(abs(-z)) && is_z(fabs(-z)));
  EXPECT(is_z(min(z, z + 1)) && is_z(max(z, z - 1)) && is_z(fmin(z, z + 1)) && is_z(fmax(z, -z)));
  EXPECT(is_z(z + floor(z) + trunc(z)) && is_z(z * ceil(z) * round(z)));
  EXPECT(is_z(select(z > 0, z, -z)) && isfinite(z) && !isnan(z));
}

}  // namespace manual::jets

#include <pinnjet/ad/eigen.hpp>

namespace manual::jets {

inline void run() {
  types();
  functions();
  using Dual = pj::Dual<double>;
  const Eigen::Matrix<Dual, 2, 1> v(Dual::variable(1), Dual(2));
  const Eigen::Matrix<Dual, 2, 1> w = Eigen::Matrix2d{{1, 2}, {3, 4}} * v;
  EXPECT(pj::value(w[1]) == 11 && pj::d<0>(w[1]) == 3);
}

}  // namespace manual::jets
