// An L-shaped bracket in plane stress, clamped at its foot and loaded at the end of its arm. A
// fillet keeps the von Mises stress finite in the inner corner, but not at the ends of the clamp.
#include <pinnjet/adaptive.hpp>
#include <pinnjet/io/paraview.hpp>
#include <pinnjet/maximum.hpp>

#include <array>
#include <cstdio>
#include <string>

#include "support/command_line.hpp"
#include "support/figure.hpp"
#include "support/files.hpp"

namespace {

namespace pj = pinnjet;
using pj::d;
enum { x, y };

constexpr double young = 1, poisson = 0.3;

/// σxx, σyy and σxy, at one point or at many.
template <class Derivative>
std::array<Derivative, 3> stress(const Derivative& ux, const Derivative& uy, const Derivative& vx,
                                 const Derivative& vy) {
  constexpr double modulus = young / (1 - poisson * poisson), shear = young / (2 + 2 * poisson);
  return {modulus * (ux + poisson * vy), modulus * (vy + poisson * ux), shear * (uy + vx)};
}

template <class Stress>
Stress von_mises(const std::array<Stress, 3>& components) {
  const auto& [xx, yy, xy] = components;
  return sqrt(xx * xx - xx * yy + yy * yy + 3 * xy * xy);
}

/// The flux of momentum is minus the stress.
struct Sheet {
  using Needs = pj::Gradient<2>;
  static constexpr int outputs = 2;
  auto flux(auto /*at*/, auto w) const {
    const auto [xx, yy, xy] = stress(d<x>(w[0]), d<y>(w[0]), d<x>(w[1]), d<y>(w[1]));
    return std::array{std::array{-xx, -xy}, std::array{-xy, -yy}};
  }
};

void analyse(examples::CommandLine& line) {
  std::string out = "results/bracket";
  line.option("--out", out, "The folder for bracket.vtk and the picture");
  line.parse();
  examples::prepare_directory(out);

  const pj::Box post({0, 0}, {1, 4}), arm({0, 3}, {4, 4});
  const pj::Shape bracket = post | arm | (pj::Box({1, 2.5}, {1.5, 3}) - pj::Ball({1.5, 2.5}, 0.5));
  pj::Problem problem(pj::conservation_law("sheet", bracket, Sheet{}),
                      pj::dirichlet("clamp", pj::sobol(post.lower(y), 64), std::array{0.0, 0.0}),
                      pj::traction("load", arm.upper(x), std::array{0.0, -1.0}));
  const auto [field, report] = pj::solve_adaptive(problem, {.tolerance = 1e-6, .seconds = 120});

  const auto equivalent = pj::equation<pj::Gradient<2>, 2>([](auto /*at*/, auto w) {
    return von_mises(stress(d<x>(w[0]), d<y>(w[0]), d<x>(w[1]), d<y>(w[1])));
  });
  const pj::Maximum peak = pj::maximum(field, bracket & pj::Box({0, 1}, {4, 4}), equivalent);
  std::printf("Above the clamp, the peak is %.3f +- %.0e, at (%.3f, %.3f).\n", peak.value,
              peak.error, peak.place[x], peak.place[y]);
  pj::io::write_vtk(examples::path_in(out, "bracket.vtk"), field, {{"von_mises", equivalent}});

  const pj::Matrix grid = pj::grid(pj::Box({0, 0}, {4, 4}), {401, 401}).points().coordinates;
  const auto w = field.predict<pj::Gradient<2>>(grid);
  const Eigen::ArrayXd map = von_mises(
      stress<Eigen::ArrayXd>(d<x>(w).col(0), d<y>(w).col(0), d<x>(w).col(1), d<y>(w).col(1)));
  examples::Figure figure("bracket");
  figure
      .panel({.title = "The von Mises stress in a bracket",
              .x = {"x"},
              .y = {"y"},
              .equal_scales = true})
      .heat_map(grid.col(x), grid.col(y), map, {.max = peak.value});
  figure.save(out);
}

}  // namespace

int main(int argc, char** argv) {
  return examples::run_main(argc, argv, "Finds the von Mises stress in a bracket.", analyse);
}
