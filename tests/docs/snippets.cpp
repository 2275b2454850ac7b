// The manual's code that no example holds. Each namespace is a page, and each function's parameters
// are what the page leaves to the reader. This file is compiled and not run, and
// tests/examples/docs_test.cpp checks that the pages quote it.
#include <pinnjet/adaptive.hpp>
#include <pinnjet/analysis.hpp>
#include <pinnjet/factored.hpp>
#include <pinnjet/integrate.hpp>
#include <pinnjet/io.hpp>
#include <pinnjet/io/vtk_series.hpp>
#include <pinnjet/mesh.hpp>
#include <pinnjet/shallow.hpp>
#include <pinnjet/tabulated.hpp>

#if defined(DOCS_WITH_CUDA)
#include <pinnjet/fused/cuda.hpp>
#endif

#include <array>
#include <cmath>
#include <complex>
#include <cstdio>
#include <vector>

namespace pj = pinnjet;
enum { x, y, t = y };

struct Heat {
  using Needs = pj::Partials<pj::D<t>, pj::D<x, x>>;
  auto operator()(const auto& at, const auto& u) const {
    return pj::d<t>(u) - pj::d<x, x>(u) - at.data();
  }
};

namespace analysis_page {

void measure(pj::Mlp<>& net, const pj::Sampler& points) {
  pj::Problem problem(pj::interior("pde", points, Heat{}).with_data(1.0));

  namespace an = pinnjet::analysis;

  const pj::Vector spectrum = an::ntk(net, problem).eigenvalues("pde");
  an::Hessian hessian(net, problem);
  const an::Eigenpairs top = hessian.leading_eigenpairs({.count = 2});

  an::Monitor traces(
      100, [&](pj::Training& run) { return an::ntk_traces(net, problem, {.training = &run}); });
  pj::train(net, problem, pj::Adam{}, {.steps = 1000}, an::NtkWeighting(net, problem), traces);
}

}  // namespace analysis_page

namespace data_page {

void convert() {
  const pj::io::Table table = pj::io::read_table("probes.csv");
  const pj::Points observed(table.matrix({"x", "y"}), {}, table.column("u"));
  pj::io::write_vtk("probes.vtk", observed, {{"u", observed.data}});
}

void draw(const pj::AdaptiveField& field, const pj::Mesh& mesh) {
  using pj::D, pj::d;
  enum { x, y };
  const auto flux = pj::equation<pj::Partials<D<x>, D<y>>>([](auto /*at*/, auto u) {
    return std::array{-d<x>(u), -d<y>(u)};
  });
  pj::io::write_vtk("boxes.vtk", field, {{"flux", flux}});
  pj::io::write_vtk("mesh.vtk", mesh, field, {{"flux", flux}});
  pj::io::write_vtk_series("flow.vtk.series", field, {0, 0.5, 1}, {{"flux", flux}});
}

}  // namespace data_page

namespace geometry_page {

void cut() {
  const pj::Shape plate = pj::Box({0, 0}, {1, 1}) - pj::Ball({0.25, 0.5}, 0.125);
  const pj::Boundary floor = plate.boundary().where([](pj::Point at) { return at[1] == 0; });
  const pj::Sampler inner = pj::sobol(plate, 4096);
  const pj::Points edge = pj::uniform(floor, 100).points();  // edge.coordinates, edge.normals
}

void in_time(const pj::Ball& disc) {
  const pj::Box time({0}, {2});
  const pj::Shape domain = pj::product(disc, time);               // (x, y, t)
  const pj::Boundary walls = pj::product(disc.boundary(), time);  // normal (x, y, 0)
  const pj::Boundary start = pj::product(disc, time.lower(0));    // normal (0, 0, -1)
}

void read() {
  const pj::Mesh part = pj::io::read_mesh("bracket.msh", {.scale = 1e-3});
  const pj::Sampler clamp = pj::uniform(part.boundary("clamp") | part.boundary("bolts"), 512);
}

}  // namespace geometry_page

#if defined(DOCS_WITH_CUDA)
namespace gpu_page {

void fuse() {
  using Net = pj::Mlp<float, pj::Gaussian, pj::NoPreconditioner, pj::Cuda>;
  auto net = pj::fused(Net({2, 128, 128, 128, 1}));
}

}  // namespace gpu_page
#endif

namespace inverse_page {

void coefficient(const pj::Box& hours, const pj::Matrix& times, const pj::Matrix& readings) {
  const auto reaction = pj::equation<pj::Partials<pj::D<0>>>(
      [](auto at, auto n) { return pj::d<0>(n) + at.unknown() * value(n) * value(n); });
  pj::Problem problem(
      pj::interior("reaction", pj::grid(hours, 50), reaction).learning(pj::Unknown{"k", 1}),
      pj::dirichlet("start", pj::uniform(hours.lower(0), 1), 1000.0),
      pj::observations("readings", times, readings).noise(10.0));
  const auto [field, report] = pj::solve_adaptive(problem, {.tolerance = 0.05});
  const auto& [name, k, standard_error] = report.unknowns[0];
}

void eigenvalue(const pj::Box& line, double guess) {
  const auto schroedinger = pj::equation<pj::Partials<pj::D<x, x>>>([](auto at, auto psi) {
    return d<x, x>(psi) / 2 + (15 / std::pow(std::cosh(at[x]), 2) + at.unknown()) * value(psi);
  });
  const auto density = pj::equation([](auto /*at*/, auto psi) { return psi * psi; });
  pj::Problem problem(
      pj::interior("psi", pj::grid(line, 100), schroedinger).learning(pj::Unknown{"E", guess}),
      pj::dirichlet("ends", pj::uniform(line.boundary(), 2), 0.0),
      pj::integral_condition("norm", pj::grid(line, 100), density, 1));
  const std::vector<pj::Level> levels = pj::lowest_levels(problem, 3);
}

void sweep(pj::SolveOptions& options, const pj::AdaptiveField& field) {
  options.start = pj::starting_from(field);
}

}  // namespace inverse_page

#if defined(PINNJET_WITH_MPI)
namespace mpi_page {

void split(int colour) {
  MPI_Comm group;
  MPI_Comm_split(MPI_COMM_WORLD, colour, 0, &group);
  pj::use_communicator(group);
}

}  // namespace mpi_page
#endif

namespace networks_page {

void tokens(const pj::Sampler& inside, const pj::Sampler& start, double source, double profile) {
  pj::Pinnsformer<float> net(2, 1);
  pj::Problem problem(pj::over_tokens(net, pj::interior("pde", inside, Heat{}).with_data(source)),
                      pj::dirichlet("initial", start, profile));
}

}  // namespace networks_page

namespace problems_page {

struct Burgers {
  using Needs = pj::Partials<pj::D<t>, pj::D<x, x>>;
  auto highest_terms(const auto& u) const { return pj::d<t>(u) - 0.01 * pj::d<x, x>(u); }
  auto operator()(const auto& /*at*/, const auto& u) const {
    return highest_terms(u) + pj::value(u) * pj::d<x>(u);
  }
};

// Instantiates the residual above.
void burgers(pj::Mlp<>& net, const pj::Sampler& points) {
  pj::Problem problem(pj::interior("pde", points, Burgers{}));
  pj::Objective(net, problem).loss();
}

#if !defined(_LIBCPP_VERSION)  // whose std::complex cannot multiply jets
void complex(pj::Mlp<>& net, const pj::Sampler& points) {
  const auto outlet = pj::equation<pj::Partials<pj::D<x>>, 2>([](auto /*at*/, auto u) {
    using Complex = std::complex<decltype(value(u[0]))>;
    const Complex p(value(u[0]), value(u[1])), p_x(d<x>(u[0]), d<x>(u[1])), ik(0, 5);
    const Complex r = p_x + ik * p;
    return std::array{r.real(), r.imag()};
  });
  pj::Problem problem(pj::condition("outlet", points, outlet));
  pj::Objective(net, problem).loss();
}
#endif

void tabulated(const pj::io::Table& table, const pj::Sampler& points) {
  const pj::Tabulated k(table.matrix({"x", "y"}), table.column("k"));
  const auto heat = pj::interior("heat", points, Heat{}).with_data(k);  // at.data() is k
}

void flux(const pj::AdaptiveField& field, const pj::Mesh& part, double k) {
  const auto outflow = pj::equation<pj::Partials<pj::D<x>, pj::D<y>>>(
      [k](auto at, auto u) { return -k * (d<x>(u) * at.normal(x) + d<y>(u) * at.normal(y)); });
  const pj::Integral heat = pj::integrate(field, part.boundary("outlet"), outflow);
}

struct Volterra {
  using Needs = pj::Partials<pj::D<x>>;
  auto integrand(const auto& at, double s, const auto& u) const { return std::exp(s - at[x]) * u; }
  auto operator()(const auto& /*at*/, const auto& u, const auto& integral) const {
    return pj::d<x>(u) + pj::value(u) - integral;
  }
};

void remember(const pj::Sampler& points) {
  const pj::Integration past{.axis = x, .from = 0.0, .to = [](pj::Point at) { return at[x]; }};
  const auto term = pj::integral_equation("memory", points, Volterra{}, past);
}

}  // namespace problems_page

namespace factored_page {

struct Poisson {
  using Needs = pj::Partials<pj::FullLaplacian<3>>;
  auto operator()(const auto& /*at*/, const auto& u) const { return pj::laplacian(u) + 1; }
};

void separable() {
  const pj::Box cube({0.0, 0.0, 0.0}, {1.0, 1.0, 1.0});
  const pj::Sampler side = pj::latin_hypercube(pj::Box({0.0}, {1.0}), 16);
  pj::Problem problem(pj::interior("pde", pj::product(side, side, side), Poisson{}).resampled(1));

  pj::Separable<pj::Mlp<float>> net(cube, {1, 32, 32, 8});
  pj::train(net, problem, pj::Soap{.rate = 1e-2}, {.steps = 5000}, pj::RateDecay{});
}

void learn(const pj::Box& domain, const pj::Boundary& edge, const pj::Matrix& points) {
  const pj::Sensors sensors = pj::grid(pj::Box({0.0}, {1.0}), 100);
  const pj::Sampler sources = pj::gaussian_field(sensors, 64, {.length = 0.2});
  pj::Problem problem(
      pj::interior("pde", pj::product(pj::sobol(domain, 128), sources), Heat{}).resampled(1),
      pj::dirichlet("edge", pj::product(pj::sobol(edge, 64), sources), 0.0).resampled(1));

  pj::DeepOnet net(pj::Mlp<>({2, 48, 48, 48}), pj::Mlp<>({100, 48, 48}), sensors);
  pj::train(net, problem, pj::Soap{.rate = 5e-3}, {.steps = 20'000}, pj::RateDecay{});

  const pj::Matrix u = net(points, [](pj::Point at) { return std::sin(3 * at[0]); });
}

}  // namespace factored_page

namespace many_dimensions_page {

struct Hamilton {
  using Needs = pj::Partials<pj::D<0>, pj::RandomLaplacian<4>>;
  auto operator()(const auto& /*at*/, const auto& u) const {
    return pj::d<0>(u) + pj::laplacian(u) - pj::squared_gradient(u);
  }
};

void state() {
  const pj::Sampler paths = pj::distribution(101, 64, [](pj::Random& random, std::span<double> p) {
    p[0] = random.uniform();
    for (double& coordinate : p.subspan(1)) coordinate = std::sqrt(2 * p[0]) * random.normal();
  });
  pj::Problem problem(pj::stochastic("pde", paths, Hamilton{}, {.first_axis = 1}).resampled(1));
}

}  // namespace many_dimensions_page

namespace shallow_page {

void fit(const pj::Vector& amplitudes, const pj::Vector& biases) {
  namespace sh = pinnjet::shallow;

  const auto f = [](double x) { return std::atan(25 * x); };
  const sh::Basis basis = sh::layer(pj::Relu{}, sh::adaptive_biases(200, f));
  const sh::Fit fit = sh::LeastSquares<float>(basis).fit(f, {.constant = f(-1)});
  std::printf("%td modes, largest error %.1e\n", fit.modes, sh::fit_error(fit, f).max);

  sh::Dynamics network(f, amplitudes, biases, {.frozen_biases = true, .modes = 8});
  network.step(1000);
}

}  // namespace shallow_page

namespace training_page {

void untuned(const pj::Sampler& points) {
  pj::Problem problem(pj::interior("pde", points, Heat{}).with_data(1.0));

  const auto [net, report] = pj::solve(problem, {.tolerance = 1e-6, .seconds = 30});
}

}  // namespace training_page
