// u_t = 10⁻⁴ u_xx + 5u − 5u³ on [−1, 1] × [0, 1], periodic in x, from x² cos πx. Thin fronts form.
#include <cmath>

#include "support/allen_cahn_solution.hpp"
#include "support/space_time.hpp"
#include "support/training.hpp"

namespace {

using namespace examples;
enum { x, t };

struct AllenCahn {
  using Needs = pj::Partials<pj::D<t>, pj::D<x, x>>;
  PINNJET_HD auto operator()(const auto& /*at*/, const auto& u) const {
    const auto v = pj::value(u);
    return pj::d<t>(u) - 1e-4 * pj::d<x, x>(u) - 5 * v * (1 - v * v);
  }
};

TestSet computed_solution() {
  const std::vector<double> u = allen_cahn_solution();
  TestSet test{pj::Matrix(u.size(), 2), pj::Matrix::Map(u.data(), std::ssize(u), 1)};
  for (pj::Index i = 0; i < 512; ++i) {
    for (pj::Index j = 0; j < 201; ++j) {
      test.points(201 * i + j, x) = -1 + static_cast<double>(i) / 256;
      test.points(201 * i + j, t) = static_cast<double>(j) / 200;
    }
  }
  return test;
}

void run(CommandLine& line) {
  const TrainingOptions options = parse_training_options(
      line,
      {.name = "allen_cahn",
       .models = TanhOnly::names(),
       .protocols = {"quick", "best"},
       .reference = "A .mat file with x, tt and uu; by default a finite-difference solution"});
  const TestSet test = options.reference.empty() ? computed_solution()
                                                 : read_mat_grid(options.reference, "tt", "uu");

  const pj::Box domain({-1.0, 0.0}, {1.0, 1.0});
  const pj::Problem problem(
      pj::interior("pde", pj::latin_hypercube(domain, 4000), AllenCahn{}),
      pj::dirichlet("initial", pj::grid(domain.lower(t), 700), [](pj::Point at) {
        return at[x] * at[x] * std::cos(pj::pi<> * at[x]);
      }).weighted(100));

  const Protocol protocol{.models = TanhOnly::names(),
                          .architecture = {.widths = {3, 16, 16, 16, 16, 1},
                                           .options = {.inputs = pj::Inputs(domain).periodic(x, 2),
                                                       .init = pj::XavierNormal{}}},
                          .seconds = options.protocol == "best" ? 180 : 40,
                          .adam_share = 0,
                          .optimizer = "lm",
                          .resampling = true};
  const auto study =
      train_all<TanhOnly>(options, protocol, test,
                          [&](std::uint64_t /*seed*/, const auto& /*net*/) { return problem; });
  if (!study) return;
  study->print("Allen-Cahn, " + options.protocol + " protocol");
  study->draw_curves("Allen–Cahn", options.out);
  draw_space_time("Allen–Cahn", *study, test, 1, options.out);
}

}  // namespace

int main(int argc, char** argv) {
  return run_main(argc, argv, "Trains a PINN on the Allen-Cahn equation.", run);
}
