#include "scratch.hpp"
#include "support/catch.hpp"
#include "support/panel_script.hpp"
#include "support/process.hpp"
#include "support/support.hpp"

#include <pinnjet/core/random.hpp>

#include <cmath>

namespace {

using examples::Figure;
using examples::Sample;

const std::string awkward_text = "it's \"a_b\" `echo c` @d \\n \\\" 5% $1 ;#\nnext\\";

}  // namespace

TEST_CASE("A figure's CSV has each series at full precision, under its name") {
  const Scratch scratch;
  Figure figure("curves");
  figure.panel({.x = {"step"}})
      .line("a \"b\",\nc", {1, 2}, {0.1 + 0.2, NAN})
      .line("=1+1", {1, 2}, {3, 4})
      .scatter("short", {5}, {1e-300});
  CHECK(figure.save(scratch.path()));
  CHECK(examples::read_file(scratch / "curves.csv") ==
        "\"step\",\"a \"\"b\"\", c\",\"'=1+1\",\"step\",\"short\"\n"
        "1,0.30000000000000004,3,5,1e-300\n"
        "2,NaN,4,,\n");
}

TEST_CASE("gnuplot reads names as the text that they are") {
  const Scratch scratch;
  const std::string script = "set print 'echo'\nprint " + examples::gnuplot_string(awkward_text);
  examples::write_file(scratch / "echo.gp", script + "\n");
  REQUIRE(examples::run_process({"gnuplot", "echo.gp"}, scratch.path()) == 0);
  CHECK(examples::read_file(scratch / "echo") == awkward_text + "\n");
}

TEST_CASE("Awkward names and degenerate data still give a picture") {
  const Scratch scratch;
  const std::string name = "<-it's \"a\" `b`";
  Figure figure(name, {.title = awkward_text});
  figure.panel({.title = awkward_text, .x = {awkward_text}}).line(awkward_text, {1}, {1e20});
  figure.panel({.y = {.log = true}}).line("zero", {0, 1}, {0, -1}).horizontal("none", 0);
  figure.panel().line("diverged", {0, 1}, {NAN, INFINITY}).line("empty", {}, {});
  figure.panel().heat_map({0, 1, 0, 1}, {0, 0, 1, 1}, {0, 0, 0, NAN}, {.log = true});
  figure.panel();
  REQUIRE(figure.save(scratch / awkward_text));
  CHECK(examples::read_file(scratch / (awkward_text + "/" + name + ".png")).starts_with("\x89PNG"));
}

TEST_CASE("Without gnuplot, a figure still saves its data and script") {
  const Scratch scratch;
  Figure figure("plain");
  figure.panel().line("", {0, 1}, {0, 1});
  examples::write_file(scratch / "plain.png", "an earlier picture");

  const char* original = std::getenv("PATH");
  const std::string path = original != nullptr ? original : "";
  setenv("PATH", scratch.path().c_str(), 1);
  const bool drawn = figure.save(scratch.path());
  setenv("PATH", path.c_str(), 1);

  CHECK_FALSE(drawn);
  CHECK_FALSE(examples::file_exists(scratch / "plain.png"));
  CHECK_THAT(examples::read_file(scratch / "plain.gp"), says("plain.csv"));
}

TEST_CASE("A figure refuses what it cannot draw") {
  CHECK_THROWS_WITH(Figure("../up"), says("must be a file name"));
  Figure figure("bad");
  CHECK_THROWS_WITH(figure.save("unused"), says("has no panels"));
  CHECK_THROWS_WITH(figure.panel().line("u", {1, 2}, {1}), says("'u' has 2 x but 1 y"));
  CHECK_THROWS_WITH(examples::rasterise({{0, 0, 1}, {0, 1, 1}}, {}), says("on one line"));
}

TEST_CASE("A grid in any order becomes its own pixels, with gaps blank") {
  const auto raster =
      examples::rasterise({{2, 5, 6}, {0, 5, 4}, {1, 3, 2}, {0, 3, 1}, {2, 3, 3}}, {});
  CHECK_FALSE(raster.interpolated);
  REQUIRE(raster.pixels.size() == 6);
  for (const int i : {0, 1, 2, 3, 5}) CHECK(raster.pixels[i].value == i + 1);
  CHECK(std::isnan(raster.pixels[4].value));
}

TEST_CASE("Scattered points are interpolated, and their hole stays empty") {
  const auto field = [](double x, double y) { return std::sin(2 * x) + y * y; };
  pinnjet::Random random(1);
  std::vector<Sample> samples;
  while (samples.size() < 1000) {
    const double x = random.uniform(-1, 1), y = random.uniform(-1, 1);
    if (std::hypot(x, y) > 0.4) samples.push_back({x, y, field(x, y)});
  }
  int in_hole = 0, in_body = 0, right = 0;
  for (const auto& [x, y, value] : examples::rasterise(samples, {}).pixels) {
    const double radius = std::hypot(x, y);
    if (radius < 0.3 && !std::isnan(value)) ++in_hole;
    if (radius < 0.5 || radius > 0.9) continue;
    ++in_body;
    if (std::abs(value - field(x, y)) < 0.03) ++right;
  }
  CHECK(in_hole == 0);
  CHECK(right > 0.99 * in_body);
}
