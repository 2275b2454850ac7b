// pinnjet's side of the comparison in peers/: `step CASE DIR THREADS`.
//
// Writes the case's parameters, points and gradient to DIR, and prints the loss. Then for each
// count that it reads it runs as many steps, and prints their times in milliseconds.
#pragma once

#include <pinnjet/io/npy.hpp>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "burgers_case.hpp"
#include "navier_stokes_case.hpp"

namespace bench {

template <pj::Network Net, class Problem>
void serve(Net& net, Problem problem, const pj::Matrix& interior, const pj::Points& observed,
           const std::string& directory, int threads) {
  pj::Objective objective(net, problem, {.compute = {.threads = threads}});
  pj::Vector gradient;
  const double loss = objective.loss_and_gradient(gradient);
  pj::io::write_npy(directory + "/parameters.npy", objective.parameters());
  pj::io::write_npy(directory + "/interior.npy", interior);
  pj::io::write_npy(directory + "/data_points.npy", observed.coordinates);
  pj::io::write_npy(directory + "/data_values.npy", observed.data);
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
  serve(net, data.problem<typename Net::Scalar>(), data.interior, {data.points, {}, data.values},
        directory, threads);
}

template <pj::Network Net>
void serve_navier_stokes(Net net, const std::string& directory, int threads) {
  const pj::Points points = navier_stokes_points();
  serve(net, pj::Problem(pj::interior("flow", points, examples::navier_stokes::Flow<>{})),
        points.coordinates, points, directory, threads);
}

template <pj::Backend B>
int step_main(int argc, char** argv) try {
  using GaussianMlp = pj::Mlp<float, pj::Gaussian, pj::NoPreconditioner, B>;
  using TanhMlp = pj::Mlp<double, pj::Tanh, pj::NoPreconditioner, B>;
  const std::string name = argc == 4 ? argv[1] : "";
  if (name == "burgers") {
    serve_burgers(GaussianMlp({2, 128, 128, 128, 1}, {.s = 0.2}), argv[2], std::stoi(argv[3]));
  } else if (name == "burgers_small") {
    serve_burgers(TanhMlp({2, 20, 20, 20, 20, 1}), argv[2], std::stoi(argv[3]));
  } else if (name == "navier_stokes") {
    serve_navier_stokes(GaussianMlp({3, 128, 128, 128, 2}, {.s = 0.4}), argv[2],
                        std::stoi(argv[3]));
  } else {
    throw pj::InvalidArgument("usage: step burgers|burgers_small|navier_stokes DIR THREADS");
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "step: %s\n", error.what());
  return 1;
}

}  // namespace bench
