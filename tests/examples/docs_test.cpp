// The code in the README and the walk-throughs is code that is compiled.
#include <algorithm>
#include <cctype>
#include <string>

#include "support/catch.hpp"
#include "support/files.hpp"

namespace {

std::string project_file(const std::string& path) {
  return examples::read_file(PINNJET_SOURCE_DIR "/" + path);
}

std::string without_spaces(std::string text) {
  std::erase_if(text, [](unsigned char c) { return std::isspace(c) != 0; });
  return text;
}

void check_blocks(const std::string& page, const std::string& program) {
  const std::string text = project_file(page);
  const std::string code = without_spaces(project_file(program));
  const std::string fence = "```cpp\n";
  REQUIRE(text.find(fence) != std::string::npos);
  for (auto at = text.find(fence); at != std::string::npos; at = text.find(fence, at)) {
    at += fence.size();
    const std::string block = text.substr(at, text.find("```", at) - at);
    INFO(page << " has code that " << program << " lacks:\n" << block);
    CHECK(code.find(without_spaces(block)) != std::string::npos);
  }
}

}  // namespace

TEST_CASE("the docs quote the examples") {
  check_blocks("README.md", "examples/adaptive.cpp");
  check_blocks("docs/checkpoints.md", "tests/adaptive/model_test.cpp");
  check_blocks("docs/from-deepxde.md", "examples/minimal.cpp");
  check_blocks("docs/tutorial.md", "examples/problems/tutorial.cpp");
  for (const char* path : {"examples/adaptive.cpp", "examples/minimal.cpp"}) {
    const std::string program = project_file(path);
    CHECK(std::count(program.begin(), program.end(), '\n') <= 40);
  }
}
