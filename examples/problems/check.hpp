// What the programs in this folder share: each ends by comparing itself with the exact answer.
#pragma once

#include <pinnjet/pinnjet.hpp>

#include <array>
#include <cmath>
#include <cstdio>
#include <cstdlib>

namespace pj = pinnjet;

/// Writes a row for each point: its coordinates, then the first output and its exact value.
inline void write_samples(const char* path, const pj::Points& points, const pj::Matrix& found,
                          const pj::Matrix& exact) {
  std::FILE* file = std::fopen(path, "w");
  if (file == nullptr) return std::perror(path);
  for (pj::Index i = 0; i < points.size(); ++i) {
    for (const double coordinate : points.coordinates.row(i)) std::fprintf(file, "%g ", coordinate);
    std::fprintf(file, "%.17g %.17g\n", found(i, 0), exact(i, 0));
  }
  std::fclose(file);
}

/// Prints the relative L2 error at `where`, and says whether it is within 1e-3.
/// If the environment variable PINNJET_SAMPLES names a file, writes data for scripts/gallery there.
template <pj::Network Net, pj::PointFunction Exact>
bool is_accurate(const Net& net, const pj::Sampler& where, const Exact& exact) {
  const pj::Points points = where.points(/*seed=*/77);
  const double error = pj::relative_l2(net.predict(points), pj::field(exact).evaluate(points));
  std::printf("relative L2 error %.2e\n", error);
  if (const char* path = std::getenv("PINNJET_SAMPLES")) {
    pj::Random random(0);
    const pj::Points many = where.fresh(random, 50'000);
    write_samples(path, many, net.predict(many), pj::field(exact).evaluate(many));
  }
  return error <= 1e-3;
}
