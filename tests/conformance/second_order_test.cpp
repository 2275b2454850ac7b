#include <pinnjet/pde/loss/curvature.hpp>

#include "support/backend.hpp"

namespace second_order {

using namespace equations;
using Dense = pj::detail::DenseMatrix<TestBackend>;

pj::Matrix normal(pj::Index rows, pj::Index columns, std::uint64_t seed) {
  pj::Random random(seed);
  pj::Matrix result(rows, columns);
  for (pj::Index i = 0; i < result.size(); ++i) result(i) = random.normal();
  return result;
}

/// A Bᵀ, as its definition has it.
pj::Matrix products(const pj::Matrix& a, const pj::Matrix& b) {
  pj::Matrix c = pj::Matrix::Zero(a.rows(), b.rows());
  for (pj::Index i = 0; i < c.size(); ++i) {
    for (pj::Index k = 0; k < a.cols(); ++k) c(i) += a(i % c.rows(), k) * b(i / c.rows(), k);
  }
  return c;
}

Dense sent(TestBackend& backend, const pj::Matrix& host) {
  Dense dense(host.rows(), host.cols());
  const pj::Matrix rows = host.transpose();
  for (pj::Index i = 0; i < host.rows(); ++i)
    backend.upload(dense.block().at(i, 0), &rows(0, i), host.cols());
  return dense;
}

pj::Matrix received(TestBackend& backend, const Dense& dense, bool symmetric) {
  const std::vector<double> host = pj::detail::to_host(backend, dense.data(), dense.size());
  pj::Matrix result(dense.block().rows, dense.block().points);
  for (pj::Index i = 0; i < result.rows(); ++i) {
    for (pj::Index j = 0; j < result.cols(); ++j) {
      result(i, j) = symmetric && j > i ? host[j * dense.block().stride + i]
                                        : host[i * dense.block().stride + j];
    }
  }
  return result;
}

TEST_CASE("dense products and Cholesky's factors are right at awkward sizes") {
  TestBackend backend(pj::Compute{.threads = 3});
  pj::detail::Algebra<TestBackend> algebra(backend);
  for (const pj::Index n : {1, 7, 97, 203}) {
    INFO(n);
    const pj::Matrix a = normal(n, n + 61, 1);
    const pj::Matrix b = normal(n / 2 + 1, n + 61, 2);
    Dense gram;
    for (const bool transposed : {false, true}) {
      const Dense left = sent(backend, transposed ? pj::Matrix(a.transpose()) : a);
      const Dense right = sent(backend, transposed ? pj::Matrix(b.transpose()) : b);
      const Dense mixed(n, b.rows());
      algebra.add_products(-2, left.block(), right.block(), mixed.block(), transposed);
      CHECK(distance(received(backend, mixed, false), -2 * products(a, b)) < 1e-13);
      gram = Dense(n, n);
      algebra.add_products(1, left.block(), left.block(), gram.block(), transposed);
      CHECK(distance(received(backend, gram, true), products(a, a)) < 1e-13);
    }
    const pj::Matrix wanted = normal(1, n, 3);
    const Dense given = sent(backend, wanted);
    const Dense found(1, n);
    algebra.multiply_symmetric(gram.block(), given.data(), found.data());
    const pj::Matrix image = products(wanted, products(a, a));
    CHECK(distance(received(backend, found, false), image) < 1e-13);

    const auto check_factors = [&](auto cholesky) {
      CHECK_FALSE(cholesky.factor(gram.block(), -1e4));
      CHECK_FALSE(cholesky.factor(gram.block(), NAN));
      REQUIRE(cholesky.factor(gram.block(), 0.5));
      const Dense solved = sent(backend, image + 0.5 * wanted);
      cholesky.solve(solved.data());
      CHECK(distance(received(backend, solved, false), wanted) < 1e-11);
    };
    check_factors(pj::detail::Cholesky<TestBackend>(backend, n));
#if defined(PINNJET_TEST_CUDA)
    pj::detail::Cholesky<TestBackend> by_blocks(backend, n);
    by_blocks.prefers_cusolver = false;
    check_factors(std::move(by_blocks));
#endif
  }
}

/// Two equations, with an unknown in each.
struct Coupled {
  using Needs = pj::Partials<pj::D<x>>;
  PINNJET_HD auto operator()(const auto& at, const auto& u) const {
    return std::array{pj::d<x>(u) - at.unknown(0) * pj::value(u) * pj::value(u),
                      sin(pj::value(u)) - at.unknown(1) * at[t]};
  }
};

struct Square {
  PINNJET_HD auto operator()(const auto& /*at*/, const auto& u) const { return u * u; }
};

struct Bend {
  PINNJET_HD auto operator()(const auto& at, const auto& u) const { return at[x] * u + u * u; }
};

auto every_kind_of_term(pj::Index points) {
  const pj::Box box({-1.0, 0.0}, {1.0, 1.0});
  return pj::Problem(
      pj::interior("pair", pj::uniform(box, points), Coupled{})
          .with_equation_weights({0.5, 3})
          .with_point_weights([](pj::Point at) { return 1 + at[t]; })
          .learning(pj::Unknown{"a", 0.7, 0.0}, pj::Unknown{"b", 0.2, -1.0, 1.0}),
      pj::integral_condition("mass", pj::uniform(box, 9), Square{}, 0.8).weighted(2));
}

/// It has a gate, a trained activation, slope recovery, a preconditioner and a transform.
auto every_kind_of_layer() {
  using Net =
      pj::ModifiedMlp<double, pj::AdaptiveSlope<pj::Tanh>, pj::RowEquilibrated, TestBackend>;
  auto net = pj::constrained(Net({2, 3, 3, 1}), Bend{});
  net.parameters().freeze(net.parameters().blocks()[1].name);
  return net;
}

TEST_CASE("the Jacobian's products agree with differences of the residuals") {
  auto net = every_kind_of_layer();
  auto problem = every_kind_of_term(GENERATE(5, 530));  // in one panel, and in two
  pj::detail::Loss<double, TestBackend> loss(net, problem, 0, {.threads = 2});
  pj::detail::Jacobian<double, TestBackend> jacobian(loss);
  TestBackend& backend = loss.backend();
  const pj::Index n = jacobian.entries();
  const pj::Index size = loss.size();
  const Dense point(1, size);
  const Dense r(1, n);
  backend.copy(point.data(), loss.point(), size);
  const pj::Matrix start = received(backend, point, false);
  const auto residuals = [&](pj::Index i, double shift) {
    pj::Matrix moved = start;
    moved(i) += shift;
    jacobian.residuals(sent(backend, moved).data(), r.data());
    return received(backend, r, false);
  };
  pj::Matrix turned(size, n);
  for (pj::Index i = 0; i < size; ++i)
    turned.row(i) = (residuals(i, 1e-6) - residuals(i, -1e-6)) / 2e-6;
  const pj::ParameterBlock frozen = net.parameters().blocks()[1];
  turned.middleRows(frozen.offset, frozen.size()).setZero();

  loss.refresh();
  const double total = loss.collect();
  CHECK(residuals(0, 0).squaredNorm() == Approx(total).epsilon(1e-12));
  jacobian.transpose_times(loss.point(), r.data(), point.data());
  CHECK(distance(2 * received(backend, point, false).transpose(), loss.gradient_of(-1)) < 1e-12);
  const Dense small(size, size);
  jacobian.parameter_gram(loss.point(), small);
  CHECK(distance(received(backend, small, true), products(turned, turned)) < 1e-7);
  const Dense kernel(n, n);
  jacobian.residual_gram(loss.point(), kernel);
  const pj::Matrix found = received(backend, kernel, true);
  CHECK(distance(found, products(turned.transpose(), turned.transpose())) < 1e-7);
  jacobian.row_squares(loss.point(), r.data());
  CHECK(distance(received(backend, r, false).transpose(), found.diagonal()) < 1e-12);

  auto free = loss.linearization();
  REQUIRE(free.parameters() == size - frozen.size());
  pj::Matrix kept(free.parameters(), n);
  kept << turned.topRows(frozen.offset), turned.bottomRows(size - frozen.offset - frozen.size());
  const pj::Matrix direction = normal(1, free.parameters(), 3);
  free.times(loss.point(), sent(backend, direction).data(), r.data());
  CHECK(distance(received(backend, r, false), products(direction, kept.transpose())) < 1e-7);
  const Dense smaller(free.parameters(), free.parameters());
  free.parameter_gram(loss.point(), smaller);
  CHECK(distance(received(backend, smaller, true), products(kept, kept)) < 1e-7);

  const double network = turned.topRows(size - 2).squaredNorm();
  CHECK(jacobian.equalise_units(loss.point()) == Approx(network));
  for (const pj::Index k : {size - 2, size - 1})
    turned.row(k) *= std::sqrt(0.1 * network) / turned.row(k).norm();
  jacobian.parameter_gram(loss.point(), small);
  CHECK(distance(received(backend, small, true), products(turned, turned)) < 1e-7);
}

TEST_CASE("the tangent pass agrees with differences of the gradient") {
  auto net = every_kind_of_layer();
  auto problem = every_kind_of_term(70);
  pj::detail::Curvature curvature(net, problem);
  pj::Vector direction = normal(curvature.size(), 1, 5);
  const pj::Vector product = curvature.times(direction);
  const pj::ParameterBlock frozen = net.parameters().blocks()[1];
  direction.segment(frozen.offset, frozen.size()).setZero();
  const pj::Vector start = curvature.objective().parameters();
  const auto gradient_at = [&](double shift) {
    pj::Vector gradient;
    curvature.objective().set_parameters(start + shift * direction);
    curvature.objective().loss_and_gradient(gradient);
    return gradient;
  };
  CHECK(distance(product, (gradient_at(1e-6) - gradient_at(-1e-6)) / 2e-6) < 1e-7);
}

TEST_CASE("Levenberg-Marquardt takes the same steps in both spaces") {
  const int corrections = GENERATE(0, 3);
  const auto run = [=](pj::Space space) {
    auto net = every_kind_of_layer();
    const pj::Report report =
        pj::train(net, every_kind_of_term(12),
                  pj::LevenbergMarquardt{.damping = 1, .space = space, .corrections = corrections},
                  {.steps = 1, .validate = false, .quiet = true});
    REQUIRE(report.steps == 1);
    return pj::Vector(weights_of(net) - weights_of(every_kind_of_layer()));
  };
  CHECK(distance(run(pj::Space::residuals), run(pj::Space::parameters)) < 1e-8);
}

TEST_CASE("the dense optimisers go below L-BFGS in as many steps") {
  const auto loss_after = [](const auto& optimizer) {
    TestMlp<> net({1, 6, 1}, {}, {.inputs = pj::Inputs(pj::Box({0.0}, {1.0}))});
    return pj::train(net, poisson(), optimizer, {.steps = 400, .validate = false, .quiet = true})
        .loss;
  };
  const double limited = loss_after(pj::Lbfgs{.history = 5});
  const double straight = loss_after(pj::LevenbergMarquardt{.geodesic = false, .corrections = 0});
  CHECK(straight < 0.1 * limited);
  CHECK(loss_after(pj::LevenbergMarquardt{.corrections = 0}) < 0.1 * straight);
  CHECK(loss_after(pj::LevenbergMarquardt{}) < 0.1 * straight);
  CHECK(loss_after(pj::Bfgs{}) < limited);
  CHECK(loss_after(pj::SelfScaledBfgs{}) < limited);
  CHECK(loss_after(pj::SelfScaledBroyden{}) < limited);
}

TEST_CASE("Levenberg-Marquardt goes on after its terms lose nearly all their weight") {
  TestMlp<> net({1, 6, 1});
  const auto shrink = [](pj::Training& training) {
    for (const char* term : {"pde", "ends"})
      training.set_weight(term, training.step() < 2 ? 1 : 1e-14);
  };
  CHECK(pj::train(net, poisson(), pj::LevenbergMarquardt{}, {.steps = 4, .quiet = true}, shrink)
            .steps == 4);
}

template <pj::detail::Scaling How>
void check_secant_equation() {
  TestBackend backend(pj::Compute{});
  const pj::Index n = 11;
  const pj::detail::Vectors<double, TestBackend> vectors(backend, n);
  pj::detail::InverseHessian<double, TestBackend, How> model(pj::Bfgs{}, vectors);
  const pj::Matrix hessian = products(normal(n, 2 * n, 1), normal(n, 2 * n, 1));
  const Dense out(1, n);
  for (std::uint64_t step = 0; step < 5; ++step) {
    const pj::Matrix gradient = normal(1, n, 2 + step);
    model.direction(sent(backend, gradient).data(), out.data());
    const pj::Matrix direction = received(backend, out, false);
    const double slope = products(direction, gradient)(0);
    REQUIRE(slope < 0);
    const pj::Matrix s = 0.3 * direction;
    const pj::Matrix y = products(s, hessian);
    model.learn({sent(backend, s).data(), sent(backend, y).data(), products(s, y)(0), 0.3, slope});
    model.direction(sent(backend, y).data(), out.data());
    CHECK(distance(received(backend, out, false), -s) < 1e-11);
  }
}

TEST_CASE("each update of the inverse Hessian meets the secant equation") {
  check_secant_equation<pj::detail::Scaling::none>();
  check_secant_equation<pj::detail::Scaling::bfgs>();
  check_secant_equation<pj::detail::Scaling::broyden>();
}

TEST_CASE("a resumed second-order run equals an uninterrupted one") {
  const auto run = [](pj::Index steps, pj::State& state, bool resume) {
    TestMlp<pj::Tanh, pj::NoPreconditioner, float> net({2, 5, 1}, {}, {.seed = resume ? 9U : 1U});
    pj::train(
        net, burgers(40),
        pj::then(pj::then(pj::Adam{}, 3, pj::SelfScaledBroyden{}), 9, pj::LevenbergMarquardt{}),
        {.steps = steps, .validate = false, .quiet = true}, pj::AdaptiveResampling{"pde", 4},
        Keep{state, resume});
    return weights_of(net);
  };
  pj::State state;
  const pj::Vector whole = run(14, state, false);
  for (const pj::Index pause : {6, 8, 11}) {
    INFO(pause);
    CHECK(run(pause, state, false) != whole);
    CHECK(run(14, state, true) == whole);
  }
}

TEST_CASE("a dense method refuses what it cannot do before it starts") {
  TestMlp<> net({2, 30, 30, 1});
  const pj::Vector before = weights_of(net);
  CHECK_THROWS_WITH(
      pj::train(net, burgers(), pj::then(pj::Adam{}, 5, pj::Bfgs{.memory = 2'000'000})),
      says("BFGS on 1051 parameters would need 9 MB, but may use 2 MB") && says("Lbfgs"));
  CHECK_THROWS_WITH(pj::train(net, burgers(), pj::LevenbergMarquardt{.memory = 1000}),
                    says("fewer points, or Lbfgs"));
  CHECK_THROWS_WITH(pj::train(net, burgers(), pj::LevenbergMarquardt{.damping = 0}),
                    says("damping"));
  const pj::Sampler at = pj::uniform(pj::Box({-1.0, 0.0}, {1.0, 1.0}), 5);
  CHECK_THROWS_WITH(
      pj::train(net, pj::Problem(pj::energy("ritz", at, Square{})), pj::LevenbergMarquardt{}),
      says("term 'ritz' is an energy"));
  CHECK(weights_of(net) == before);
}

}  // namespace second_order
