// The networks and problems of the autograd reference, with the data term first as in its kernels.
#pragma once

#include <nlohmann/json.hpp>

#include <array>
#include <fstream>
#include <string>

#include "support/backend.hpp"

namespace reference {

using Json = nlohmann::json;

inline const Json& cases() {
  static const Json all =
      Json::parse(std::ifstream(PINNJET_SOURCE_DIR "/tests/conformance/autograd-reference.json"));
  return all;
}

/// A list of rows; a flat list is a column.
inline pj::Matrix matrix(const Json& rows) {
  const bool flat = !rows[0].is_array();
  pj::Matrix result(rows.size(), flat ? 1 : rows[0].size());
  for (int i = 0; i < result.rows(); ++i) {
    for (int j = 0; j < result.cols(); ++j) result(i, j) = flat ? rows[i] : rows[i][j];
  }
  return result;
}

enum { x, y, t };

struct Momentum {
  using Needs = pj::Partials<pj::D<x, x, x>, pj::D<x, x, y>, pj::D<x, y, y>, pj::D<y, y, y>,
                             pj::D<x, t>, pj::D<y, t>>;
  static constexpr int outputs = 2;

  PINNJET_HD auto operator()(const auto& at, const auto& out) const {
    using pj::d;
    const auto& psi = out[0];
    const auto u = d<y>(psi);
    const auto v = -d<x>(psi);
    return std::array{d<y, t>(psi) + at.unknown(0) * (u * d<x, y>(psi) + v * d<y, y>(psi)) +
                          d<x>(out[1]) - at.unknown(1) * (d<x, x, y>(psi) + d<y, y, y>(psi)),
                      -d<x, t>(psi) - at.unknown(0) * (u * d<x, x>(psi) + v * d<x, y>(psi)) +
                          d<y>(out[1]) + at.unknown(1) * (d<x, x, x>(psi) + d<x, y, y>(psi))};
  }
};

struct Velocity {
  using Needs = pj::Partials<pj::D<x>, pj::D<y>>;
  PINNJET_HD auto operator()(const auto& at, const auto& psi) const {
    return std::array{pj::d<y>(psi) - at.data(0), -pj::d<x>(psi) - at.data(1)};
  }
};

inline auto measured(const Json& c) {
  return pj::observations("data", matrix(c["data_points"]), matrix(c["data_values"]));
}

inline auto burgers(const Json& c) {
  return pj::Problem(measured(c),
                     pj::interior("pde", matrix(c["interior_points"]), equations::Burgers{}));
}

inline auto poisson(const Json& c) {
  const auto forcing = [](pj::Point at) {
    return 25 * pj::pi<> * pj::pi<> * std::sin(5 * pj::pi<> * at[0]);
  };
  return pj::Problem(
      measured(c),
      pj::interior("pde", matrix(c["interior_points"]), equations::Poisson{}).with_data(forcing));
}

inline auto navier_stokes(const Json& c) {
  const Json& lambda = c["parameters"]["lambda"];
  const pj::Points data(matrix(c["data_points"]), {}, matrix(c["data_values"]));
  return pj::Problem(pj::condition("data", data, Velocity{}).on_outputs({0}),
                     pj::interior("pde", matrix(c["interior_points"]), Momentum{})
                         .learning(pj::Unknown{"l1", lambda[0]}, pj::Unknown{"l2", lambda[1]}));
}

/// Calls `check(net, problem, entry)` for every entry of the reference.
template <class Check>
void for_each_case(Check check) {
  auto next = cases().begin();
  const auto visit = [&]<class A, class Pre = pj::NoPreconditioner>(
      auto make_problem, const A& activation, Pre /*policy*/ = {}) {
    const Json& c = *next++;
    INFO(c["pde"] << ", " << c["activation"] << ", " << c["preconditioner"]);
    REQUIRE(c["activation"] == activation.name());
    REQUIRE(c["preconditioner"] == Pre::name());
    TestMlp<A, Pre> net(c["widths"].get<std::vector<int>>(), activation);
    for (const pj::ParameterBlock& block : net.parameters().blocks()) {
      net.parameters()[block.name] = matrix(c["parameters"][block.name]);
    }
    auto problem = make_problem(c);
    check(net, problem, c);
  };
  const pj::Gaussian gaussian{0.4};
  visit(burgers, pj::Tanh{});
  visit(burgers, gaussian);
  visit(burgers, pj::Sine{2});
  visit(burgers, pj::Wavelet{});
  visit(burgers, pj::AdaptiveSlope<pj::Gaussian>{.inner = gaussian, .recovery = 0});
  visit(burgers, gaussian, pj::RowEquilibrated{});
  visit(burgers, gaussian, pj::RowDetached{});
  visit(burgers, gaussian, pj::ColumnEquilibrated{});
  visit(poisson, gaussian);
  visit(poisson, gaussian, pj::RowEquilibrated{});
  visit(poisson, gaussian, pj::Jacobi{});
  visit(navier_stokes, pj::Tanh{});
  visit(navier_stokes, gaussian, pj::RowEquilibrated{});
  CHECK(next == cases().end());
}

}  // namespace reference
