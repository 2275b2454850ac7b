// The code in the README and the walk-throughs is code that is compiled.
#include <algorithm>
#include <cctype>
#include <filesystem>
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

/// The blocks of a page from `heading` on.
void check_blocks(const std::string& page, const std::string& program,
                  const std::string& heading = "") {
  std::string text = project_file(page);
  text.erase(0, text.find(heading));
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
  check_blocks("docs/extending.md", "tests/support/extensions.hpp");
  check_blocks("docs/from-deepxde.md", "examples/minimal.cpp");
  check_blocks("docs/geometry.md", "tests/geometry/custom_test.cpp", "## A shape of your own");
  check_blocks("docs/runtime.md", "examples/runtime.cpp");
  check_blocks("docs/tutorial.md", "examples/problems/tutorial.cpp");
  for (const char* path : {"examples/adaptive.cpp", "examples/minimal.cpp"}) {
    const std::string program = project_file(path);
    CHECK(std::count(program.begin(), program.end(), '\n') <= 40);
  }
}

TEST_CASE("the examples use only public names") {
  int sources = 0;
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(PINNJET_SOURCE_DIR "/examples")) {
    if (entry.path().extension() != ".cpp" && entry.path().extension() != ".hpp") continue;
    const std::string code = without_spaces(examples::read_file(entry.path().string()));
    INFO(entry.path());
    CHECK(code.find("detail::") == std::string::npos);
    CHECK(code.find("::detail") == std::string::npos);
    ++sources;
  }
  CHECK(sources > 0);
}
