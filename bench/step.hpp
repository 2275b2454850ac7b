// pinnjet's side of the comparison in peers/: `step CASE DIR THREADS`.
//
// Writes the case's parameters, points and gradient to DIR, and prints the loss. Then for each
// count that it reads it runs as many steps, and prints their times in milliseconds.
#pragma once

#include <pinnjet/io/npy.hpp>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <string>

#include "../examples/support/beyond_boxes.hpp"
#include "burgers_case.hpp"
#include "navier_stokes_case.hpp"

namespace bench {

/// What the peers need beside the parameters, by name.
using Given = std::map<std::string, pj::Matrix>;

template <pj::Network Net, class Problem>
void serve(Net& net, Problem problem, const Given& given, const std::string& directory,
           int threads) {
  pj::Objective objective(net, problem, {.compute = {.threads = threads}});
  pj::Vector gradient;
  const double loss = objective.loss_and_gradient(gradient);
  pj::io::write_npy(directory + "/parameters.npy", objective.parameters());
  std::filesystem::create_directory(directory + "/given");
  for (const auto& [name, array] : given)
    pj::io::write_npy(directory + "/given/" + name + ".npy", array);
  pj::io::write_npy(directory + "/gradient.npy", gradient);
  std::printf("%.17g\n", loss);
  std::fflush(stdout);

  for (char line[32]; std::fgets(line, sizeof line, stdin) != nullptr;) {
    for (int left = std::stoi(line); left > 0; --left) {
      const auto start = std::chrono::steady_clock::now();
      objective.loss_and_gradient(gradient);
      const auto time = std::chrono::steady_clock::now() - start;
      std::printf("%.4f ", std::chrono::duration<double, std::milli>(time).count());
    }
    std::printf("\n");
    std::fflush(stdout);
  }
}

template <pj::Network Net>
void serve_burgers(Net net, const std::string& directory, int threads) {
  const BurgersData data;
  serve(net, data.problem<typename Net::Scalar>(),
        {{"interior", data.interior}, {"data_points", data.points}, {"data_values", data.values}},
        directory, threads);
}

template <pj::Network Net>
void serve_navier_stokes(Net net, const std::string& directory, int threads) {
  const pj::Points points = navier_stokes_points();
  serve(net, pj::Problem(pj::interior("flow", points, examples::navier_stokes::Flow<>{})),
        {{"interior", points.coordinates},
         {"data_points", points.coordinates},
         {"data_values", points.data}},
        directory, threads);
}

template <pj::Network Net>
void serve_operator(const std::string& directory, int threads) {
  namespace reaction = examples::reaction;
  const pj::Matrix values = reaction::sources(reaction::functions).points().coordinates;
  const pj::Sampler functions = pj::given_functions(reaction::sensors(), values);
  const pj::Matrix inside = reaction::inside().points().coordinates,
                   edge = reaction::edge().points().coordinates;
  pj::DeepOnet net(Net(reaction::trunk_widths, {}, {.inputs = pj::Inputs(reaction::domain())}),
                   Net(reaction::branch_widths, {}, {.inputs = reaction::branch_inputs()}),
                   reaction::sensors());
  serve(
      net,
      pj::Problem(
          pj::interior("pde", pj::product(inside, functions), reaction::Equation{}),
          pj::dirichlet("edge", pj::product(edge, functions), 0.0).weighted(reaction::edge_weight)),
      {{"points", inside},
       {"edge", edge},
       {"sensor_values", values},
       {"source", pj::product(inside, functions).points().data}},
      directory, threads);
}

template <pj::Network Net>
void serve_separable(const std::string& directory, int threads) {
  namespace klein_gordon = examples::klein_gordon;
  const pj::Matrix side = klein_gordon::large.on_side().points().coordinates;
  const pj::Matrix times = klein_gordon::large.in_time().points().coordinates;
  const auto problem = klein_gordon::problem(side, times);
  Given given{{"side", side}, {"times", times}};
  std::apply(
      [&](const auto&... term) {
        for (const pj::detail::TermSpec* spec : {&term.spec()...})
          given[spec->name] = (spec->target ? spec->target : spec->data[0])(spec->sampler.points());
      },
      problem.terms());
  pj::Separable<Net> net(klein_gordon::domain(), klein_gordon::large.widths);
  serve(net, problem, given, directory, threads);
}

template <pj::Network Net>
void serve_high_dimensions(const std::string& directory, int threads) {
  namespace ball = examples::ball;
  constexpr int dimension = 1000;
  const auto term =
      ball::term(pj::uniform_radius(dimension, 1, ball::batch), ball::Solution(dimension, 0));
  const pj::Matrix table = pj::detail::TermPoints(term.spec(), 0, true).active_table();
  auto net = pj::constrained(Net(ball::widths(dimension)), ball::VanishOnSphere{});
  serve(net, pj::Problem(term),
        {{"points", table.leftCols(dimension)},
         {"source", table.col(dimension)},
         {"axes", table.middleCols(dimension + 1, 2 * ball::directions)}},
        directory, threads);
}

template <pj::Backend B>
int step_main(int argc, char** argv) try {
  using GaussianMlp = pj::Mlp<float, pj::Gaussian, pj::NoPreconditioner, B>;
  using TanhMlp = pj::Mlp<double, pj::Tanh, pj::NoPreconditioner, B>;
  using FloatMlp = pj::Mlp<float, pj::Tanh, pj::NoPreconditioner, B>;
  const std::string name = argc == 4 ? argv[1] : "";
  if (name == "burgers") {
    serve_burgers(GaussianMlp({2, 128, 128, 128, 1}, {.s = 0.2}), argv[2], std::stoi(argv[3]));
  } else if (name == "burgers_small") {
    serve_burgers(TanhMlp({2, 20, 20, 20, 20, 1}), argv[2], std::stoi(argv[3]));
  } else if (name == "navier_stokes") {
    serve_navier_stokes(GaussianMlp({3, 128, 128, 128, 2}, {.s = 0.4}), argv[2],
                        std::stoi(argv[3]));
  } else if (name == "operator") {
    serve_operator<FloatMlp>(argv[2], std::stoi(argv[3]));
  } else if (name == "separable") {
    serve_separable<FloatMlp>(argv[2], std::stoi(argv[3]));
  } else if (name == "high_dimensions") {
    serve_high_dimensions<FloatMlp>(argv[2], std::stoi(argv[3]));
  } else {
    throw pj::InvalidArgument(
        "usage: step CASE DIR THREADS, with a case of bench/peers/problem.py");
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "step: %s\n", error.what());
  return 1;
}

}  // namespace bench
