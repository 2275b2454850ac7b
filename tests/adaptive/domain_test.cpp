// Where a field has values, and where it has none.
#include <pinnjet/adaptive/space/domain_storage.hpp>
#include <pinnjet/integrate.hpp>
#include <pinnjet/io/model.hpp>
#include <pinnjet/mesh.hpp>

#include <cmath>
#include <span>
#include <vector>

#include "io/files.hpp"
#include "problems.hpp"

namespace domains {

using namespace adaptive;
using pj::Ball, pj::Box, pj::Matrix, pj::Polygon, pj::Shape;

const Shape ring = Ball({0, 0}, 1) - Ball({0, 0}, 0.5);
const Formula saddle = [](Point at) { return at[x] * at[y]; };
const auto itself = pj::equation([](auto /*at*/, auto u) { return value(u); });

pj::AdaptiveField harmonic_on(const Shape& shape, const pj::SolveOptions& options = within(1e-6)) {
  return pj::solve_adaptive(planar(shape, laplace, constant(0), shape.boundary(), saddle), options)
      .field;
}

/// An ellipse or an ellipsoid, in two faces whose points do not line up.
struct Oval {
  int dimension;
  static constexpr double axes[] = {1, 0.6, 0.4};

  Box bounds() const { return {std::vector(dimension, -1.0), std::vector(dimension, 1.0)}; }
  bool contains(std::span<const double> at) const {
    double sum = 0;
    for (int a = 0; a < dimension; ++a) sum += std::pow(at[a] / axes[a], 2);
    return sum <= 1;
  }
  std::vector<pj::Face> faces() const {
    const auto face = [](double from, double to, double speed) {
      return [=](std::span<const double> u, std::span<double> at) {
        const double turn = 2 * pi<> * (from + (to - from) * u[0]);
        const double tilt = u.size() == 1 ? pi<> / 2 : pi<> * u[1] * (1 + speed * (1 - u[1]));
        at[0] = axes[0] * std::sin(tilt) * std::cos(turn);
        at[1] = axes[1] * std::sin(tilt) * std::sin(turn);
        if (u.size() == 2) at[2] = axes[2] * std::cos(tilt);
      };
    };
    return {face(0, 0.3, 0), face(0.3, 1, 0.2)};
  }
};

/// The domain of one output, after it was saved and loaded.
pj::detail::Domain stored_domain(const Shape& shape) {
  pj::State state;
  save_domain(pj::StateVisitor::saving_to(state),
              pj::detail::domain_on({{region_of(shape).outline.get()}}, shape.dimension()));
  return *pj::detail::load_domain(pj::StateVisitor::loading_from(state), shape.dimension(), 1);
}

pj::Index admitted(const pj::detail::Domain& domain, const Matrix& points) {
  std::vector<Matrix> values{Matrix::Zero(points.rows(), 1)};
  domain.blank(points, values);
  return (values[0].array() == 0).count();
}

TEST_CASE("a stored domain holds its shape's points and its rounded boundary, and no others") {
  const Shape block = pj::io::read_mesh(PINNJET_SOURCE_DIR "/tests/io/meshes/block-41.msh");
  const Shape wedge = Polygon({{0, 0}, {1, 0.3}, {0.2, 1}});
  const std::vector<std::pair<Shape, double>> shapes{
      {ring, 1e-4},
      {square - Ball({0.5, 0.25}, 0.25) - Box({0.5, 0.7}, {1, 1}), 1e-4},
      {(Ball({0, 0}, 1) & Ball({1.5, 0}, 1)) | wedge, 1e-4},
      {product(wedge - Ball({0.3, 0.3}, 0.1), Box({0}, {1e-9})), 1e-4},
      {Box({1e6, 0}, {1e6 + 1, 1}) - Ball({1e6, 0}, 0.5), 1e-4},
      {block - Ball({2, 1, 0}, 0.3), 1e-4},
      {product(ring, ring), 1e-4},
      {pj::make_shape(Oval{2}) - Box({0, 0}, {1, 1}), 1e-4},
      {pj::make_shape(Oval{3}), 3e-3}};
  for (const auto& [shape, precision] : shapes) {
    CAPTURE(&shape - &shapes[0].first);
    const pj::detail::Domain domain = stored_domain(shape);
    CHECK(admitted(domain, pj::sobol(shape, 2048).points().coordinates) == 2048);

    const pj::Points rim = pj::sobol(shape.boundary(), 512).points();
    const Box bounds = shape.bounds();
    Matrix rounded = rim.coordinates, beyond = rim.coordinates;
    pj::Random random(1);
    for (int a = 0; a < shape.dimension(); ++a) {
      const double width = bounds.max(a) - bounds.min(a);
      for (double& coordinate : rounded.col(a)) coordinate += width * random.uniform(-1e-6, 1e-6);
      beyond.col(a) += width * precision * rim.normals.col(a);
    }
    CHECK(admitted(domain, rim.coordinates) == 512);
    CHECK(admitted(domain, rounded) == 512);
    CHECK(admitted(domain, beyond) <= 4);  // in a cusp, the step lands on the other side

    const pj::Points around = pj::sobol(bounds, 2048).points();
    pj::Index inside = 0;
    for (pj::Index i = 0; i < around.size(); ++i) inside += shape.contains(Point(around, i));
    CHECK(admitted(domain, around.coordinates) - inside <= std::lround(2048 * precision));
  }
}

TEST_CASE("every corner belongs to a domain, and an edge that was cut away does not") {
  const Matrix needle{{0, 0}, {1, 0.37}, {1, 0.3701}};
  CHECK(admitted(stored_domain(Polygon(needle)), needle) == 3);
  CHECK(admitted(stored_domain(square - Ball({0.5, 0.25}, 0.25)), Matrix{{0.5, 0}}) == 1);

  const Matrix corners{{0.3, 0.3}, {1, 0.3}, {0.3, 1}}, cut{{1, 1}, {1, 0.7}, {0.7, 1}, {0.6, 0.6}};
  const Shape halves = Box({0.3, 0.3}, {0.6, 1}) | Box({0.6, 0.3}, {1, 1});
  for (const Shape& notch : {Shape(Box({0.3, 0.3}, {1, 1})), Shape(Box({0.3, 0.3}, {1 - 1e-16, 1})),
                             Shape(Polygon({{0.3, 0.3}, {1, 0.3}, {1, 1}, {0.3, 1}})), halves}) {
    CHECK(admitted(stored_domain(square - notch), corners) == 3);
    CHECK(admitted(stored_domain(square - notch), cut) == 0);
  }
  const Shape tip = Polygon({{0, 0}, {1, 0}, {1, 1}}) - Polygon({{0.5, 0.5}, {1, 0.5}, {1, 1}});
  CHECK(admitted(stored_domain(tip), Matrix{{0.7, 0.7}, {0.9, 0.9}, {1, 1}}) == 0);
  CHECK(admitted(stored_domain(square - Ball({0.5, 0.5}, 1e-7)), Matrix{{0.5, 0.5}}) == 0);
}

TEST_CASE("a field is NaN in its hole and its corners, also from a file") {
  const io_tests::Scratch scratch;
  const pj::AdaptiveField field = harmonic_on(Ball({0, 0}, 1) - Ball({0, 0}, 0.5));
  pj::io::save(scratch / "saved", field);
  const pj::io::Model model = pj::io::read_model(scratch / "saved");
  CHECK(model.warnings().empty());

  const Matrix mixed{{0, 0}, {0.6, 0.5}, {0.9, -0.9}, {0.4999, 0}, {0.353553, 0.353553}};
  for (const auto& u : {field.predict<Second>(mixed), model.predict<Second>(mixed)}) {
    for (const int outside : {0, 2, 3}) {
      for (int c = 0; c < Second::size; ++c) CHECK(std::isnan(u(outside).component(c)));
    }
    CHECK_THAT(value(u(1)), WithinAbs(0.3, 1e-7));
    CHECK_THAT(value(u(4)), WithinAbs(0.125, 1e-7));
    CHECK_THAT((d<x, y>(u(4))), WithinAbs(1, 1e-5));
  }
  CHECK(std::isnan(field.predict(Matrix{{0.1, 0.1}})(0)));
  CHECK_THROWS_WITH(pj::values_of(field).evaluate(pj::Points(mixed)),
                    says("output 0 of the field is not defined at (0, 0)"));

  for (const pj::StartingPoint& start : {pj::starting_from(field), pj::starting_from(model)}) {
    pj::SolveOptions options = within(1e-6);
    options.start = start;
    const Shape wider = Ball({0, 0}, 1) - Ball({0, 0}, 0.45);
    CHECK(error_of(harmonic_on(wider, options), wider, saddle) < 1e-6);
  }
}

TEST_CASE("integrate refuses a region beyond the domain, however little of it is") {
  const Shape plate = square - Ball({0.31, 0.62}, 1e-4);
  const pj::AdaptiveField field = harmonic_on(plate, within(1e-2));
  CHECK_THAT(pj::integrate(field, plate, itself).value, WithinAbs(0.25, 1e-3));
  CHECK_THAT(pj::integrate(field, plate.boundary(), itself).value, WithinAbs(1, 1e-2));
  CHECK_THROWS_WITH(pj::integrate(field, square, itself), says("not defined at (0.31, 0.62)"));
  CHECK_THROWS_WITH(pj::integrate(field, Ball({0.31, 0.62}, 5e-5).boundary(), itself),
                    says("not defined at (0.31"));
  CHECK_THROWS_WITH(pj::integrate(field, Box({0.5, 0}, {1, 2}), itself), says("is at ("));
}

TEST_CASE("a network in place of boxes keeps the domain, where the terms tell it") {
  const io_tests::Scratch scratch;
  const auto solved = [](const pj::Sampler& edge) {
    const pj::Problem problem(
        pj::interior("pde", pj::sobol(ring, 32), Operator{laplace}).with_data(constant(0)),
        pj::robin("edge", edge, 1.0, 0.0, saddle));
    return pj::detail::boxes::fallback_field(pj::Mlp<>({2, 3, 1}),
                                             pj::detail::equations_of(problem), 0);
  };
  const Matrix mixed{{0, 0}, {0.6, 0.5}, {3, 0}};
  const pj::AdaptiveField field = solved(pj::sobol(ring.boundary(), 32));
  pj::io::save(scratch / "saved", field);
  for (const Matrix& u : {field.predict(mixed), d<x>(field.predict<Second>(mixed)),
                          pj::io::read_model(scratch / "saved").predict(mixed)}) {
    CHECK((std::isnan(u(0)) && std::isfinite(u(1)) && std::isnan(u(2))));
  }
  CHECK(solved(pj::sobol(Ball({0, 0}, 2).boundary(), 32)).predict(mixed).allFinite());
}

TEST_CASE("boxes of version 1 open, and say that they have no outline") {
  // Release 0.2.0 saved this answer to Δu = 0 on the ring, with u = xy on its boundary.
  const io_tests::Scratch scratch;
  const pj::io::Model model =
      pj::io::read_model(PINNJET_SOURCE_DIR "/tests/adaptive/boxes-version-1.safetensors");
  pj::io::save(scratch / "again", *field_of(model));
  for (const pj::io::Model& opened : {model, pj::io::read_model(scratch / "again")}) {
    CHECK(error_of(*field_of(opened), ring, saddle) < 1e-12);
    REQUIRE(opened.warnings().size() == 1);
    CHECK_THAT(opened.warnings()[0], says("no outline"));
  }
}

}  // namespace domains
