// Diagnostics of networks, against finite differences and closed forms.
#include <pinnjet/analysis.hpp>

#include "support/backend.hpp"

namespace networks {

namespace an = pj::analysis;
using pj::Index;
using pj::Matrix;
using pj::Vector;
using Plain = TestMlp<pj::Gaussian>;
using Equilibrated = TestMlp<pj::Gaussian, pj::RowEquilibrated>;

constexpr pj::Gaussian gaussian{0.7};

Matrix normal_points(Index count, Index dimension) {
  pj::Random random(5);
  Matrix points(count, dimension);
  for (Index i = 0; i < points.size(); ++i) points(i) = random.normal();
  return points;
}

/// The largest norm of the Jacobian of f, which maps rows to rows, from central differences.
double largest_slope(const std::function<Matrix(const Matrix&)>& f, const Matrix& points) {
  constexpr double h = 1e-5;
  const Index dimension = points.cols();
  double largest = 0;
  for (Index i = 0; i < points.rows(); ++i) {
    const Matrix here = points.row(i).replicate(dimension, 1);
    const Matrix step = h * Matrix::Identity(dimension, dimension);
    const Matrix slopes = (f(here + step) - f(here - step)) / (2 * h);
    largest = std::max(largest, std::sqrt(an::eigenvalues(slopes * slopes.transpose())[0]));
  }
  return largest;
}

TEST_CASE("weights are judged as stored and as used") {
  Equilibrated net({1, 2, 2, 1}, gaussian);
  net.parameters()["1.weight"] = Matrix{{1, 0}, {4, 3}};
  const auto all = an::weight_conditioning(net);
  REQUIRE(all.size() == 3);
  CHECK(all[1].name == "1.weight");
  CHECK_THAT(all[1].stored.condition_number, WithinRel((13 + std::sqrt(160.0)) / 3, 1e-13));
  CHECK_THAT(all[1].used.condition_number, WithinRel(3, 1e-13));
  net.parameters()["2.weight"](0, 1) = NAN;
  CHECK_THROWS_WITH(an::weight_conditioning(net), says("'2.weight'"));
}

TEST_CASE("the Lipschitz constant of a network matches finite differences") {
  const pj::Inputs periodic = pj::Inputs(3).periodic(1, 2.0);
  const Equilibrated net({4, 3, 6, 2}, gaussian, {.inputs = periodic});
  const Matrix points = normal_points(9, 3);
  const double expected = largest_slope([&](const Matrix& x) { return net.predict(x); }, points);
  CHECK_THAT(an::lipschitz_constant(net, points), WithinRel(expected, 1e-7));
  CHECK_THAT(an::layer_lipschitz_constant(net, 3, points), WithinRel(expected, 1e-7));

  CHECK_THROWS_WITH(an::lipschitz_constant(net, normal_points(2, 4)), says("have 4 coordinates"));
  CHECK_THROWS_WITH(an::lipschitz_constant(net, Matrix(0, 3)), says("no points"));
  CHECK_THROWS_WITH(an::layer_lipschitz_constant(net, 4, points), says("from 1 to 3"));
  Equilibrated broken = net;
  broken.parameters()["1.weight"](0, 0) = NAN;
  CHECK_THROWS_WITH(an::lipschitz_constant(broken, points), says("point 0 is not finite"));
}

TEST_CASE("the Lipschitz constant of a hidden layer with 400 inputs") {
  const Plain net({400, 5, 7, 1}, gaussian);
  const Matrix points = normal_points(9, 400);  // more than one chunk of the general path
  const auto hidden = [&](Matrix h) {
    for (const std::string k : {"0", "1"}) {
      const Matrix w = net.parameters()[k + ".weight"];
      h = h * w.transpose();
      for (Index i = 0; i < h.size(); ++i) {
        const double z = h(i) + net.parameters()[k + ".bias"](i / h.rows(), 0);
        h(i) = std::exp(-z * z / (2 * gaussian.s * gaussian.s));
      }
    }
    return h;
  };
  CHECK_THAT(an::layer_lipschitz_constant(net, 2, points.topRows(2).eval()),
             WithinRel(largest_slope(hidden, points.topRows(2)), 1e-7));
  CHECK_THAT(an::lipschitz_constant(net, points),
             WithinRel(an::layer_lipschitz_constant(net, 3, points), 1e-12));
}

TEST_CASE("the layer-wise kernel is the Gram matrix of the gradients") {
  Plain net({3, 6, 4, 2}, gaussian, {.inputs = pj::Inputs(2).periodic(0, 3.0)});
  net.parameters().freeze("1.bias");
  net.parameters().freeze("2.weight");
  const Matrix points = normal_points(5, 2);
  Matrix jacobian = Matrix::Zero(points.rows(), net.parameters().size());
  for (const pj::ParameterBlock& block : net.parameters().blocks()) {
    for (Index k = block.offset; !block.frozen && k < block.offset + block.size(); ++k) {
      for (const double h : {1e-5, -1e-5}) {
        Plain moved = net;
        moved.parameters().values()[k] += h;
        jacobian.col(k) += moved.predict(points).col(1) / (2 * h);
      }
    }
  }
  CHECK(distance(an::layerwise_ntk(net, points, 1), jacobian * jacobian.transpose()) < 1e-8);
  CHECK_THROWS_WITH(an::layerwise_ntk(net, points, 2), says("no output 2"));
}

TEST_CASE("a slice of a linear model's loss is its parabola, and leaves the weights alone") {
  Plain net({1, 1}, gaussian);  // u = w x + b
  pj::Problem problem(pj::observations("data", Matrix{{-1}, {1}}, Matrix{{0}, {4}}));
  pj::Objective objective(net, problem);
  const Vector centre{{0.3, -0.1}};
  objective.set_parameters(centre);
  const Vector first{{-1, 0, 2}};
  const Vector second{{0.5, 1}};
  const Matrix losses = an::loss_slice(objective, Vector{{2, 0}}, first, Vector{{0, 1}}, second);
  Matrix expected(3, 2);
  for (Index j = 0; j < 2; ++j) {
    for (Index i = 0; i < 3; ++i) {
      expected(i, j) = std::pow(0.3 + 2 * first[i] - 2, 2) + std::pow(second[j] - 0.1 - 2, 2);
    }
  }
  CHECK(distance(losses, expected) < 1e-14);
  CHECK(distance(an::loss_slice(objective, Vector{{0, 1}}, second), expected.row(1).transpose()) <
        1e-14);
  CHECK(distance(objective.parameters(), centre) == 0);
  CHECK_THROWS_WITH(an::loss_slice(objective, first, first), says("there are 2 parameters"));
  CHECK_THROWS_WITH(an::loss_slice(objective, second, Vector{{NAN}}), says("must be finite"));
}

TEST_CASE("a monitor records on schedule and at the end, and does not disturb training") {
  Plain net({1, 6, 1}, gaussian);
  Plain unwatched = net;
  auto problem = equations::poisson();
  const Matrix points = normal_points(4, 1);
  const double at_first = an::lipschitz_constant(net, points);

  pj::Objective objective(net, problem);
  an::Monitor slope(4, [&] { return an::lipschitz_constant(net, points); });
  an::Monitor gap(5, [&](pj::Training& training) {
    const Vector ones = Vector::Ones(objective.size());
    return an::loss_slice(objective, ones, Vector{{0, 1}})[0] / training.loss() - 1;
  });
  pj::train(net, problem, pj::Adam{}, {.steps = 10, .quiet = true}, slope, gap);
  CHECK(slope.steps() == std::vector<Index>{0, 4, 8, 10});
  CHECK(slope.values().front() == at_first);
  CHECK(slope.values().back() == an::lipschitz_constant(net, points));
  CHECK(gap.steps() == std::vector<Index>{0, 5, 10});
  for (const double value : gap.values()) CHECK(std::abs(value) < 1e-12);

  pj::train(unwatched, problem, pj::Adam{}, {.steps = 10, .quiet = true});
  CHECK(distance(weights_of(net), weights_of(unwatched)) == 0);
  CHECK_THROWS_WITH(an::Monitor(0, [] { return 1; }), says("period is 0"));
}

}  // namespace networks
