#include "scratch.hpp"
#include "support/catch.hpp"
#include "support/support.hpp"

#include <array>
#include <iostream>
#include <sstream>

namespace {

using Words = std::vector<std::string>;

struct Declared {
  int width = 10;
  std::uint64_t seed = 0;
  double rate = 0.5;
  std::optional<long> steps;
  std::string kind = "relu";
  std::vector<double> scales{1, 2};
  bool verbose = false;
};

Declared parse_declared(Words words) {
  words.insert(words.begin(), "program");
  examples::CommandLine line("A description.", words);
  Declared d;
  line.option("--width", d.width, "Neurons").between(1, 100);
  line.option("--seed", d.seed, "Seed");
  line.option("--rate", d.rate, "Rate").positive();
  line.option("--steps", d.steps, "Steps").at_least(0);
  line.option("--kind", d.kind, "Kind").choices({"relu", "tanh"});
  line.option("--scale", d.scales, "Scales").positive();
  line.flag("--verbose", d.verbose, "Talk");
  line.parse();
  return d;
}

examples::TrainingOptions parse_training(Words words) {
  words.insert(words.begin(), "program");
  examples::CommandLine line("", words);
  return examples::parse_training_options(line, {.name = "heat",
                                                 .models = {"tanh", "sine"},
                                                 .protocols = {"quick", "paper"},
                                                 .reference = "A file"});
}

/// What `run_main` returns, and what it prints to `stream`.
template <class Body>
std::pair<int, std::string> run_captured(std::ostream& stream, std::string argument, Body body) {
  std::string program = "some/where/program";
  std::array argv{program.data(), argument.data()};
  const std::ostringstream captured;
  std::streambuf* original = stream.rdbuf(captured.rdbuf());
  const int status = examples::run_main(2, argv.data(), "A description.", body);
  stream.rdbuf(original);
  return {status, captured.str()};
}

}  // namespace

TEST_CASE("Options keep their defaults unless they are given") {
  const Declared defaults = parse_declared({});
  CHECK(defaults.width == 10);
  CHECK(defaults.scales == std::vector{1.0, 2.0});
  CHECK_FALSE(defaults.steps);
  CHECK_FALSE(defaults.verbose);

  const Declared given =
      parse_declared({"--width", "010", "--seed=18446744073709551615", "--rate", "1e-3", "--steps",
                      "0", "--kind", "tanh", "--scale", "3,4", "--scale", "5", "--verbose"});
  CHECK(given.width == 10);
  CHECK(given.seed == ~std::uint64_t{0});
  CHECK(given.rate == 1e-3);
  CHECK(given.steps == 0);
  CHECK(given.kind == "tanh");
  CHECK(given.scales == std::vector{3.0, 4.0, 5.0});
  CHECK(given.verbose);
}

TEST_CASE("A bad option is named, with what it allows") {
  const auto refused = [](const Words& words, const char* message) {
    CHECK_THROWS_WITH(parse_declared(words), says(message));
  };
  refused({"--width", "101"}, "--width is 101; it must be between 1 and 100");
  refused({"--width", "1.5"}, "--width is '1.5'; it must be a whole number");
  refused({"--width", "99999999999"}, "--width is 99999999999");
  refused({"--seed", "-1"}, "whole number >= 0");
  refused({"--rate", "nan"}, "finite");
  refused({"--scale", "1,0"}, "--scale is 0; it must be positive");
  refused({"--kind", "sine"}, "one of: relu, tanh");
  refused({"--depth", "3"}, "--depth");
  refused({"--width"}, "--width");
}

TEST_CASE("run_main turns an exception into one line and status 1") {
  const auto [status, message] = run_captured(
      std::cerr, "", [](examples::CommandLine&) { throw std::runtime_error("two\nlines"); });
  CHECK(status == 1);
  CHECK(message == "program: two lines\n");
  CHECK(run_captured(std::cerr, "", [](examples::CommandLine&) { return 3; }).first == 3);
}

TEST_CASE("--help shows choices and defaults, and does no work") {
  const auto [status, help] = run_captured(std::cout, "--help", [](examples::CommandLine& line) {
    std::string kind = "relu";
    line.option("--kind", kind, "Kind").choices({"relu", "tanh"});
    line.parse();
    return 3;
  });
  CHECK(status == 0);
  CHECK_THAT(help, says("A description.") && says("relu, tanh [relu]"));
}

TEST_CASE("Training options tell what was left unset") {
  const Scratch scratch;
  const auto unset = parse_training({"--out", scratch / "a/b"});
  CHECK(unset.protocol == "quick");
  CHECK(unset.backend == "cpu");
  CHECK((unset.models.empty() && !unset.epochs && !unset.precision && !unset.seeds));
  CHECK(std::filesystem::is_empty(scratch / "a/b"));

  const auto set = parse_training({"--out", scratch.path(), "--model", "sine", "--model", "tanh",
                                   "--epochs", "7", "--precision", "double", "--threads", "3"});
  CHECK(set.models == Words{"sine", "tanh"});
  CHECK(set.threads == 3);
  CHECK(set.settings().at("epochs").integer() == 7);
  CHECK(set.settings().at("precision").string() == "double");
}

TEST_CASE("Training options are refused before any work") {
  const Scratch scratch;
  examples::write_file(scratch / "file", "");
  const auto refused = [](const Words& words, const char* message) {
    CHECK_THROWS_WITH(parse_training(words), says(message));
  };
  refused({"--out", scratch / "file/out"}, "cannot create the output folder");
  refused({"--reference", scratch / "absent.mat"}, "absent.mat', which is not a file");
  refused({"--protocol", "best"}, "one of: quick, paper");
  refused({"--model", "tanh", "--model", "tanh"}, "--model tanh is given twice");
  refused({"--backend", "cuda"}, "-cuda', which was not built");
}
