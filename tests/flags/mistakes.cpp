// Each macro makes a first mistake, whose message must name the remedy. With none, this checks the
// complex residual of docs/problems.md on its exact solution.
#include <pinnjet/ad.hpp>
#include <pinnjet/pde/residual.hpp>

#include <array>
#include <complex>

#if defined(ADAPTIVE_LEFT_OUT)
#include <pinnjet/solve/solve.hpp>

void solve_it(pinnjet::Problem<pinnjet::Term<pinnjet::detail::Match<1>>>& problem) {
  const auto [field, report] = pinnjet::solve_adaptive(problem, {.tolerance = 1e-8});
}
#endif

namespace pj = pinnjet;
enum { x };

struct Outlet {
  using Needs = pj::Partials<pj::D<x>>;
#if !defined(OUTPUTS_INDEXED) && !defined(OUTPUTS_UNPACKED)
  static constexpr int outputs = 2;
#endif

  auto operator()(const auto& /*at*/, const auto& u) const {
#if defined(OUTPUTS_UNPACKED)
    const auto& [re, im] = u;
    return std::array{d<x>(re) - 5 * value(im), d<x>(im) + 5 * value(re)};
#elif defined(STD_FUNCTION)
    return d<x>(u[0]) + std::sin(value(u[1])) * std::pow(value(u[0]), 2);
#elif defined(_LIBCPP_VERSION)  // whose std::complex cannot multiply jets
    return std::array{d<x>(u[0]) - 5 * value(u[1]), d<x>(u[1]) + 5 * value(u[0])};
#else
    using Complex = std::complex<decltype(value(u[0]))>;
    const Complex p(value(u[0]), value(u[1])), p_x(d<x>(u[0]), d<x>(u[1])), ik(0, 5);
    const Complex r = p_x + ik * p;
    return std::array{r.real(), r.imag()};
#endif
  }
};

using Kernel = pj::detail::ResidualKernel<double, Outlet, 0>;
template struct pj::detail::ResidualKernel<double, Outlet, 0>;

int main() {
#if !defined(OUTPUTS_INDEXED) && !defined(OUTPUTS_UNPACKED) && !defined(STD_FUNCTION)
  const auto at = Kernel::Jets::value_type::variable(0.3);
  const auto outgoing = Outlet()(at, std::array{-cos(5 * at), sin(5 * at)});  // −exp(−ikx)
  const auto incoming = Outlet()(at, std::array{cos(5 * at), sin(5 * at)});
  return hypot(outgoing[0], outgoing[1]) < 1e-14 &&
                 abs(hypot(incoming[0], incoming[1]) - 10) < 1e-14
             ? 0
             : 1;
#endif
}
