#include "scratch.hpp"
#include "support/catch.hpp"
#include "support/support.hpp"

#include <nlohmann/json.hpp>

#include <limits>

using examples::Json;
using examples::Results;

TEST_CASE("results.json holds every bit and every character") {
  const Scratch scratch;
  const std::string name = "a \"b\" \\ `c`\nλ";
  Results results(scratch.path(), {{"name", name}, {"path", "not \xff UTF-8"}});
  results.add_run({{"loss", 0.1 + 0.2},
                   {"seed", ~std::uint64_t{0}},
                   {"rel_l2", std::numeric_limits<double>::infinity()},
                   {"fit", {{"widths", std::vector{2, -3}}}}});
  results.set("hardware", "ranks", 2);

  const auto saved = nlohmann::json::parse(examples::read_file(scratch / "results.json"));
  CHECK(saved.at("settings").at("name").get<std::string>() == name);
  CHECK(saved.at("hardware").at("cores").get<int>() >= 1);
  CHECK(saved.at("hardware").at("ranks").get<int>() == 2);
  const auto& run = saved.at("runs").at(0);
  CHECK(run.at("loss").get<double>() == 0.1 + 0.2);
  CHECK(run.at("seed").get<std::uint64_t>() == ~std::uint64_t{0});
  CHECK(run.at("rel_l2").is_null());
  CHECK(run.at("fit").dump() == R"({"widths":[2,-3]})");
}

TEST_CASE("Resuming keeps the earlier runs, if the settings agree") {
  const Scratch scratch;
  Results first(scratch.path(), {{"epochs", 5}, {"seeds", 1}});
  first.resume({"epochs"});  // there is nothing yet
  first.add_run({{"model", "tanh"}, {"seed", 0}, {"loss", 0.25}});
  first.add_run({{"model", "tanh"}, {"seed", 1}, {"loss", 0.5}});

  Results second(scratch.path(), {{"epochs", 5}, {"seeds", 3}});
  second.resume({"epochs"});
  const Json* run = second.find_run({{"model", "tanh"}, {"seed", std::uint64_t{1}}});
  REQUIRE(run != nullptr);
  CHECK(run->at("loss").number() == 0.5);
  CHECK(second.find_run({{"model", "sine"}, {"seed", 1}}) == nullptr);

  Results other(scratch.path(), {{"epochs", 6}});
  CHECK_THROWS_WITH(other.resume({"epochs"}), says("'epochs' is 5 but this run's is 6"));
}

TEST_CASE("A damaged results.json is refused, and left as it is") {
  const Scratch scratch;
  const std::string damaged = GENERATE(as<std::string>{}, "{\"runs\": [", "[]", "{\"runs\": 3}",
                                       std::string(200, '[') + std::string(200, ']'));
  examples::write_file(scratch / "results.json", damaged);
  Results results(scratch.path(), Json::object());
  CHECK_THROWS_WITH(results.resume({}), says("cannot resume from '" + scratch / "results.json"));
  CHECK(examples::read_file(scratch / "results.json") == damaged);
}

TEST_CASE("A failed write leaves nothing behind") {
  const Scratch scratch;
  std::filesystem::create_directory(scratch / "taken");
  CHECK_THROWS_WITH(examples::write_file(scratch / "taken", "text"), says("cannot write"));
  std::filesystem::remove(scratch / "taken");
  CHECK(std::filesystem::is_empty(scratch.path()));
}

TEST_CASE("A table's columns line up, whatever the characters") {
  examples::Table table("Errors", {"model", "λ", "paper"});
  table.add_row({"tanh", 0.012345, std::optional<double>{}});
  table.add_row({"gaussian", 12, examples::fixed(0.5)});
  CHECK(table.text() ==
        "Errors\n"
        "model            λ  paper\n"
        "--------  --------  -----\n"
        "tanh      1.23e-02      -\n"
        "gaussian        12   0.50\n");
  CHECK_THROWS_WITH(table.add_row({"sine"}), says("has 1 cells; it must have 3"));
}
