// Finds the pressure of a flow from scattered velocities: Table 2 and Figures 3 and 8 of
// "Architectural Strategies for the Optimization of Physics-Informed Neural Networks".
#include "support/navier_stokes.hpp"

#include <array>
#include <cmath>
#include <cstdio>
#include <map>

#include "support/flow_data.hpp"
#include "support/training.hpp"

namespace {

using namespace examples;
using navier_stokes::Flow, navier_stokes::x, navier_stokes::y;

/// The values are u, v and p, less its mean. The error of a run is that of the velocity.
struct Snapshot : TestSet {
  bool learned;
  double trust;  ///< the weight of the observations, beside the equations
  pj::Points observed;

  template <pj::Network Net>
  static pj::Matrix flow_at(const pj::Matrix& at, const Net& net, const pj::Compute& compute) {
    const auto out = net.template predict<pj::Partials<pj::D<x>, pj::D<y>>>(at, compute);
    pj::Matrix flow(at.rows(), 3);
    flow << pj::d<y>(out).col(0), -pj::d<x>(out).col(0), pj::value(out).col(1);
    flow.col(2).array() -= flow.col(2).mean();
    return flow;
  }

  pj::Matrix predict(const auto& net, const pj::Compute& compute) const {
    return flow_at(points, net, compute);
  }

  /// The two parts of the one term.
  void watch(Json& lists, const auto& net, const pj::Training& training) const {
    const pj::Matrix flow = flow_at(observed.coordinates, net, training.options().compute);
    const double misfit =
        (flow.leftCols(2) - observed.data).squaredNorm() / static_cast<double>(observed.size());
    lists["velocity"].push_back(misfit);
    lists["momentum"].push_back(training.terms()[0].loss - trust * misfit);
  }

  double error(const pj::Matrix& flow) const {
    return pj::relative_l2(flow.leftCols(2), values.leftCols(2));
  }

  void annotate(Json& record, const pj::Matrix& flow, const auto& problem) const {
    record["pressure_rel_l2"] = pj::relative_l2(flow.col(2), values.col(2));
    if (!learned) return;
    for (const char* name : {"lambda_1", "lambda_2"}) record[name] = problem.unknown(name);
  }
};

Protocol protocol_for(const std::string& name, const pj::Box& box) {
  if (name == "paper") {
    return {.models = FourActivations::names(),
            .architecture = {.widths = {3, 128, 128, 128, 2},
                             .s = 0.4,
                             .frequency = 2,
                             .options = {.inputs = pj::Inputs(box)}},
            .precision = "float",
            .seeds = 5,
            .epochs = 30'000,
            .adam = {.rate = 1e-4}};
  }
  return {.models = {"sine"},
          .architecture = {.widths = {3, 22, 22, 22, 22, 22, 2},
                           .s = 1,
                           .frequency = 1,
                           .options = {.inputs = pj::Inputs(box), .init = SteepStart{2}}},
          .seconds = name == "best" ? 300 : 45,
          .adam_share = 0,
          .optimizer = "ssbroyden"};
}

void print(const Study& study, bool learned) {
  const std::map<std::string, std::array<double, 3>> table_2{{"tanh", {2.9e-4, 2.8e-1, 8.8e-5}},
                                                             {"gaussian", {8.7e-5, 4.7e-2, 3.4e-5}},
                                                             {"sine", {2.0e-4, 6.8e-2, 2.2e-4}},
                                                             {"wavelet", {5.0e-4, 1.2e-1, 3.0e-4}}};
  Table table("Squared relative errors; the paper's are on the cylinder wake",
              {"model", "loss", "pressure", "velocity", "lambda_1", "lambda_2", "paper: loss",
               "pressure", "velocity"});
  for (const Run* run : study.typical()) {
    const auto median = [&](const char* key) { return study.median(run->model, key); };
    const auto [loss, pressure, velocity] = table_2.at(run->model);
    table.add_row({run->model, median("loss"), std::pow(median("pressure_rel_l2"), 2),
                   std::pow(median("rel_l2"), 2), learned ? fixed(median("lambda_1"), 5) : "given",
                   learned ? fixed(median("lambda_2"), 6) : "given", scientific(loss, 2),
                   scientific(pressure, 2), scientific(velocity, 2)});
  }
  table.print();
}

void draw(const Study& study, const Snapshot& test, const std::string& directory) {
  Figure figure("pressure",
                {.title = "Pressure at t = " + fixed(test.points(0, 2), 1) + ", less its mean",
                 .columns = 3});
  const double most = test.values.col(2).cwiseAbs().maxCoeff();
  const auto show = [&](const std::string& title, const pj::Vector& p,
                        std::optional<double> bound) {
    figure.panel({.title = title, .x = {"x"}, .y = {"y"}, .equal_scales = true})
        .heat_map(test.points.col(x), test.points.col(y), p,
                  {.diverging = true, .min = bound ? std::optional(-*bound) : bound, .max = bound});
  };
  for (const Run* run : study.typical()) {
    const pj::Vector p = test.prediction_of(*run).col(2);
    show("reference", test.values.col(2), most);
    show(run->model, p, most);
    show(run->model + " − reference", p - test.values.col(2), {});
  }
  figure.save(directory);
}

void run(CommandLine& line) {
  std::string path;
  line.option("--data", path, "Raissi's wake as a .mat file, or a folder with its two CSV tables");
  bool learn = false;
  line.flag("--learn", learn,
            "Learn lambda_1 and lambda_2 from 0, as the best protocol always does");
  TrainingOptions options =
      parse_training_options(line, {.name = "navier_stokes", .models = FourActivations::names()});
  options.own = {{"learn", learn}, {"wake", !path.empty()}};
  learn = learn || options.protocol == "best";
  if (path.empty() && pj::ranks().is_root())
    std::puts("No --data: the flow is exact Taylor-Green vortices, not the cylinder wake.");
  const FlowData data = path.empty() ? taylor_green(options.seed) : read_wake(path, options.seed);

  Snapshot test{{data.snapshot.leftCols(3), data.snapshot.rightCols(3)},
                learn,
                options.protocol == "paper" ? 1.0 : 10.0,
                {}};
  test.values.col(2).array() -= test.values.col(2).mean();
  const pj::Matrix at = data.observed.leftCols(3);
  const pj::Box box({at.col(0).minCoeff(), at.col(1).minCoeff(), at.col(2).minCoeff()},
                    {at.col(0).maxCoeff(), at.col(1).maxCoeff(), at.col(2).maxCoeff()});
  const pj::Points& points = test.observed = {at, {}, data.observed.middleCols(3, 2)};

  const auto train = [&](const auto& term) {
    return train_all<FourActivations>(
        options, protocol_for(options.protocol, box), test,
        [&](std::uint64_t /*seed*/, const auto& /*net*/) {
          return pj::Problem(term.with_equation_weights({1, 1, test.trust, test.trust}));
        });
  };
  const auto study = learn ? train(pj::interior("flow", points, Flow<true>{})
                                       .learning(pj::Unknown{"lambda_1"}, pj::Unknown{"lambda_2"}))
                           : train(pj::interior("flow", points, Flow<false>{}));
  if (!study) return;
  study->print("Navier-Stokes, " + options.protocol + " protocol; the error is the velocity's");
  print(*study, learn);
  study->draw_curves("Navier–Stokes", options.out);
  draw(*study, test, options.out);
}

}  // namespace

int main(int argc, char** argv) {
  return run_main(argc, argv, "Trains PINNs on velocities of a plane flow, to find its pressure.",
                  run);
}
