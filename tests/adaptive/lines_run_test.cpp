// A run of the method of lines: its files, its resumption and its refusals.
#include <pinnjet/integrate.hpp>
#include <pinnjet/io.hpp>
#include <pinnjet/io/model.hpp>
#include <pinnjet/io/vtk_series.hpp>

#include <nlohmann/json.hpp>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "adaptive/lines.hpp"
#include "adaptive/vtk.hpp"
#include "io/files.hpp"

namespace adaptive::lines {

namespace fs = std::filesystem;
using io_tests::Scratch;

TEST_CASE("a ball in three dimensions and time is solved, saved and written as a series",
          "[long]") {
  const pj::Ball ball({0, 0, 0}, 1);
  const pj::Box span({0}, {0.2});
  const Formula exact = [](Point at) {
    const double angle = pi<> * std::hypot(at[x], at[y], at[z]) + 1e-9;
    return exp(-pi<> * pi<> * at[3]) * sin(angle) / angle;
  };
  const pj::Shape whole = pj::product(ball, span);
  const auto found = pj::solve_adaptive(
      pj::Problem(pj::conservation_law("ball", whole, Warming<3>{}),
                  pj::dirichlet("skin", on(pj::product(ball.boundary(), span)), 0.0),
                  pj::dirichlet("start", on(pj::product(ball, span.lower(0))), exact)),
      within(1e-2));
  check(found, whole, exact, 1e-2);
  const Matrix points{{0.1, 0.2, 0.3, 0.05}, {0.9, 0.9, 0, 0.1}};
  const auto rates = found.field.predict<pj::Partials<D<3>>>(points);
  CHECK_THAT(d<3>(rates)(0), WithinRel(-pi<> * pi<> * value(rates)(0), 0.05));
  CHECK(std::isnan(value(rates)(1)));

  const Scratch scratch;
  pj::io::save(scratch / "ball", found.field);
  CHECK(pj::io::read_model(scratch / "ball").predict(points)(0) == value(rates)(0));
  const fs::path list = scratch / "a \"ball\".vtk.series";
  CHECK_THROWS_WITH(pj::io::write_vtk_series(list, found.field, {0, 0.3}),
                    says("solved from 0 to 0.2"));
  CHECK_THROWS_WITH(pj::io::write_vtk_series(list, found.field, {0.1, 0}), says("and rise"));
  CHECK_THROWS_WITH(pj::io::write_vtk_series(scratch / "ball.pvd", found.field, {0}),
                    says("end in .vtk.series"));
  CHECK(std::distance(fs::directory_iterator(scratch / ""), {}) == 1);
  pj::io::write_vtk_series(list, found.field, {0, 0.2}, {}, {.divisions = 4});
  const nlohmann::json files = nlohmann::json::parse(std::ifstream(list))["files"];
  CHECK(files[1]["time"] == 0.2);
  std::ostringstream bytes;
  bytes << std::ifstream(scratch / files[1]["name"].get<std::string>()).rdbuf();
  const pj::Index count = std::stol(bytes.str().substr(bytes.str().find("POINTS ") + 7));
  Matrix nodes(count, 4);
  nodes << field_in(bytes.str(), "POINTS", count, 3), pj::Vector::Constant(count, 0.2);
  CHECK(pj::relative_l2(field_in(bytes.str(), "\nu 1", count, 1),
                        pj::field(exact).evaluate(pj::Points(nodes))) < 0.05);
}

auto two_materials(const pj::Boundary& started) {
  const pj::Ball core({0.5, 0.5}, 0.3);
  const pj::Box span({0}, {1});
  return pj::Problem(
      pj::conservation_law("shell", pj::product(square - core, span), Warming<2>{{0.2}, 2}),
      pj::conservation_law("core", pj::product(core, span), Warming<2>{{5, 1}, 1}),
      pj::dirichlet("start", on(started), 0.0));
}

TEST_CASE("a march keeps its heat, and its bits on any threads and when it is resumed") {
  const auto whole = pj::solve_adaptive(two_materials(cube.lower(t)), within(3e-3));
  const auto heat = [&](const pj::Shape& part) {
    return pj::integrate(whole.field, pj::product(part, pj::Box({0}, {1}).upper(0)), Itself{},
                         {.tolerance = 1e-4})
        .value;
  };
  const pj::Ball core({0.5, 0.5}, 0.3);
  CHECK_THAT(heat(core) + 2 * heat(square - core), WithinRel(0.09 * pi<>, 1e-3));

  const Scratch scratch;
  const pj::io::Checkpoint checkpoint{.path = scratch / "run", .resume = true};
  pj::SolveOptions alone = within(3e-3);
  alone.compute.threads = 1;
  const auto stop = [](pj::Training& training) {
    if (training.step() == 1) training.stop();
  };
  CHECK(pj::solve_adaptive(two_materials(cube.lower(t)), alone, stop, checkpoint).report.steps ==
        1);
  std::FILE* const out = std::tmpfile();
  const auto resumed = pj::solve_adaptive(two_materials(cube.lower(t)), alone,
                                          pj::Progress{.interval = 1e-9, .out = out}, checkpoint);
  CHECK(resumed.field.predict(in(cube)) == whole.field.predict(in(cube)));
  std::string text(4096, '\0');
  std::rewind(out);
  text.resize(std::fread(text.data(), 1, text.size(), out));
  std::fclose(out);
  CHECK_THAT(text, says("pass 2  marched to 1, 100% of the span"));
}

TEST_CASE("what cannot be marched is named, and no time still leaves a whole answer") {
  CHECK_THROWS_WITH(pj::solve_adaptive(two_materials(pj::Box({0, 0, 0}, {0.5, 1, 1}).lower(t))),
                    says("holds on only a part of the shape of term 'shell'"));
  CHECK_THROWS_WITH(pj::solve_adaptive(two_materials(cube.lower(x))), says("no initial value"));
  const auto hurried =
      pj::solve_adaptive(two_materials(cube.lower(t)), {.seconds = 1e-6, .quiet = true});
  CHECK(hurried.field.predict(in(cube)).allFinite());
  CHECK_THAT(doubts(hurried.report), says("the time ran out"));
}

}  // namespace adaptive::lines
