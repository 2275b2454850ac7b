// Structs that gained members after a release bind as they did in it.
#include <pinnjet/io.hpp>

#include "support/backend.hpp"

TEST_CASE("a report and its terms bind to the members of release 0.1.0") {
  pj::Report report;
  report.terms = {{"pde", 0.5, 2, false, 0.75}};
  const auto& [reason, message, steps, seconds, ms_per_step, loss, terms, warnings, description] =
      report;
  CHECK(&reason == &report.reason);
  CHECK(&message == &report.message);
  CHECK(&steps == &report.steps);
  CHECK(&seconds == &report.seconds);
  CHECK(&ms_per_step == &report.ms_per_step);
  CHECK(&loss == &report.loss);
  CHECK(&warnings == &report.warnings);
  CHECK(&description == &report.description);

  auto [name, value, weight, squared, fresh] = terms.at(0);
  CHECK(std::tuple(name, value, weight, squared, fresh) ==
        std::tuple("pde", 0.5, 2.0, false, std::optional(0.75)));
  name = "a copy";
  CHECK(report.terms[0].name == "pde");
  STATIC_REQUIRE(std::is_same_v<decltype(value), double>);
  STATIC_REQUIRE(std::is_same_v<decltype(loss), const double>);
}

TEST_CASE("options bind to the members of release 0.1.0") {
  pj::SolveOptions options;
  auto& [tolerance, seconds, seed, compute, quiet] = options;
  CHECK(&tolerance == &options.tolerance);
  CHECK(&seconds == &options.seconds);
  CHECK(&seed == &options.seed);
  CHECK(&compute == &options.compute);
  CHECK(&quiet == &options.quiet);

  const auto [separator, decimal, skip_lines, header, columns, missing] =
      pj::io::TableOptions{';', ',', 3, true, {"x"}, -1.0};
  CHECK(separator == ';');
  CHECK(decimal == ',');
  CHECK(skip_lines == 3);
  CHECK(header == true);
  CHECK(columns == std::vector<std::string>{"x"});
  CHECK(missing == -1.0);
}
