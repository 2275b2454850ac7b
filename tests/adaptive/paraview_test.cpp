// Solutions on a curved mesh with an inner boundary, and the files that show them.
#include <pinnjet/io/paraview.hpp>

#include <array>
#include <cmath>
#include <string>

#include "adaptive/vtk.hpp"
#include "io/meshes.hpp"

namespace adaptive::paraview {

using io_tests::meshes::read_sample;

TEST_CASE("a solution on a curved mesh is written with its flux, on the mesh and on its boxes") {
  const pj::Mesh disc = read_sample("disc-6-9.msh"), shell = disc.part("outer shell");
  const Formula exact = [](Point at) { return std::exp(at[x]) * std::cos(at[y]); };
  const pj::AdaptiveField field =
      pj::solve_adaptive(
          pj::Problem(pj::interior("pde", pj::sobol(shell, 256), Operator{laplace}).with_data(0.0),
                      pj::dirichlet("rim", pj::sobol(disc.boundary("rim"), 64), exact),
                      pj::dirichlet("joint", pj::sobol(disc.boundary("joint"), 64), exact)),
          within(1e-7))
          .field;
  const auto gradient = pj::equation<pj::Partials<D<x>, D<y>>>([](auto /*at*/, auto u) {
    return std::array{d<x>(u), d<y>(u)};
  });
  const io_tests::Scratch scratch;
  const auto check_file = [&](const char* name) {
    const std::string bytes = io_tests::contents_of(scratch / name);
    const pj::Index n = std::stol(bytes.substr(bytes.find("POINTS ") + 7, 12));
    const Eigen::ArrayXXd at = field_in(bytes, "\nPOINTS ", n, 3);
    const Eigen::ArrayXd u = field_in(bytes, "\nu 1 " + std::to_string(n), n, 1);
    const Eigen::ArrayXXd slope = field_in(bytes, "\ngradient 3 ", n, 3);
    CHECK(((u - at.col(x).exp() * at.col(y).cos()).abs() < 1e-5).all());
    CHECK(((slope.col(y) + at.col(x).exp() * at.col(y).sin()).abs() < 1e-3).all());
  };
  pj::io::write_vtk(scratch / "mesh.vtk", shell, field, {{"gradient", gradient}});
  check_file("mesh.vtk");
  pj::io::write_vtk(scratch / "boxes.vtk", field, {{"gradient", gradient}}, {.divisions = 40});
  check_file("boxes.vtk");

  // By the divergence theorem, x · n over the inner circle is twice the area within.
  const auto outwards =
      pj::equation([](auto at, auto /*u*/) { return at[x] * at.normal(x) + at[y] * at.normal(y); });
  CHECK_THAT(pj::integrate(field, disc.boundary("joint"), outwards).value,
             WithinRel(2 * disc.part("core").measure(), 1e-8));
  CHECK_THROWS_WITH(pj::io::write_vtk(scratch / "f.vtk", field, {}, {.divisions = -1}),
                    says("divisions is -1"));
}

/// The sum of the signed measures of the cells, which are boxes and simplices.
double measure_of(const pj::detail::geo::CutBoxes& cut) {
  const pj::Matrix nodes = cut.nodes();
  const pj::Index n = nodes.cols();
  double sum = 0;
  for (pj::Index k = 0; k < cut.cells().size(); ++k) {
    const auto [type, corners] = cut.cells()[k];
    std::array<pj::detail::geo::Xyz, 3> edges{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
    for (int i = 0; i < n; ++i) {
      const int end = corners[type->is_simplex() || i == 0 ? i + 1 : i + 2];
      for (int j = 0; j < n; ++j) edges[i][j] = nodes(end, j) - nodes(corners[0], j);
    }
    using namespace pj::detail::geo;
    sum += inner(cross(edges[0], edges[1]), edges[2]) /
           (type->is_simplex() ? std::tgamma(static_cast<double>(n + 1)) : 1);
  }
  return sum;
}

TEST_CASE("cut boxes fill their shapes once") {
  const int n = GENERATE(1, 2, 3);
  const pj::Box box(std::vector(n, -1.0), std::vector(n, 1.0));
  const pj::Ball ball(std::vector(n, 0.0), 0.7);
  const auto drawn = [&](const std::vector<pj::Shape>& shapes) {
    std::vector<pj::detail::geo::Csg::Pointer> trees;
    trees.reserve(shapes.size());
    for (const pj::Shape& shape : shapes) trees.push_back(solid_of(shape).csg);
    pj::detail::geo::CutBoxes cut(n, trees, std::vector(n, 1e-5));
    cut.add({-1, -1, -1}, {1, 1, 1}, n == 3 ? 16 : 32);
    return measure_of(cut);
  };
  CHECK_THAT(drawn({ball}), WithinRel(ball.measure(), n == 3 ? 2e-2 : 2e-3));
  CHECK_THAT(drawn({ball, box - ball}), WithinRel(box.measure(), 1e-8));
  CHECK_THAT(drawn({ball, box}), WithinRel(box.measure(), 1e-8));
}

TEST_CASE("a field that is a network is drawn in a box around its domain") {
  const pj::Shape strip = product(pj::Box({0}, {2}) | pj::Box({2}, {3}), pj::Box({1}, {2}));
  const pj::detail::Domain domain{{solid_of(strip).csg}, {0}, {1e-5, 1e-5}};
  const pj::AdaptiveField field(std::make_shared<const pj::Mlp<>>(pj::Mlp<>({2, 3, 1})),
                                std::make_shared<const pj::detail::Domain>(domain));
  CHECK_THAT(measure_of(pj::detail::formats::drawing_of(field).cut(8, 0)), WithinRel(3, 1e-8));
}

}  // namespace adaptive::paraview
