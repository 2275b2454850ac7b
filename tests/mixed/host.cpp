// One program of a .cpp and a .cu file. Both train, and each frees what the other allocated.
#include <cstdio>
#include <string>

#include "shared.hpp"

int main() {
  int failures = 0;
  const auto expect = [&](bool holds, const char* what) {
    if (!holds) std::fprintf(stderr, "Failed: %s\n", what);
    failures += holds ? 0 : 1;
  };
  const pj::Box domain({0.0}, {1.0});
  const pj::Matrix at = pj::grid(domain, 33).points().coordinates;
  const pj::Matrix exact = at.array() * (1 - at.array());
  const Result here = train_and_predict<pj::Cpu>(domain, at);
  const Result there = train_under_nvcc(domain, at);
  expect(pj::relative_l2(here.values, exact) < 1e-2, "the .cpp file's solution");
  expect(pj::relative_l2(there.values.topRows(33), exact) < 1e-2, "the .cu file's solution");
  expect(std::abs(there.values(33) - 0.25) < 1e-2, "the point that the .cu file added");
  expect(here.report.description.find(pj::Cpu::instruction_set) != std::string::npos,
         "the .cpp file keeps its SIMD");
  expect(there.report.description.find("scalar") != std::string::npos,
         "the .cu file keeps its own kernels");

  for (const pj::Index n : {1, 7, 67}) {
    const pj::Matrix matrix = pj::Matrix::Random(n, n);
    const pj::Matrix square = matrix * matrix;
    expect(pj::relative_l2(square, matrix.lazyProduct(matrix)) < 1e-13, "the .cpp file's product");
    expect(pj::relative_l2(square_under_nvcc(matrix), square) < 1e-13, "the .cu file's product");
  }
  return failures;
}
