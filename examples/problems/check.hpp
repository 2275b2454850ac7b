// What the programs in this folder share: each ends by comparing itself with the exact answer.
#pragma once

#include <pinnjet/pinnjet.hpp>

#include <array>
#include <cmath>
#include <cstdio>

namespace pj = pinnjet;

/// Prints the relative L2 error at `where`, and says whether it is within 1e-3.
template <pj::Network Net, pj::PointFunction Exact>
bool is_accurate(const Net& net, const pj::Sampler& where, const Exact& exact) {
  const pj::Points points = where.points(/*seed=*/77);
  const double error = pj::relative_l2(net.predict(points), pj::field(exact).evaluate(points));
  std::printf("relative L2 error %.2e\n", error);
  return error <= 1e-3;
}
