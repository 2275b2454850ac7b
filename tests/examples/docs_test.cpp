// All C++ in the README and the manual is a quotation of code that is compiled.
#include <algorithm>
#include <cctype>
#include <filesystem>
#include <map>
#include <set>
#include <sstream>
#include <string>
#include <vector>

#include "support/catch.hpp"
#include "support/files.hpp"

namespace {

std::string project_file(const std::string& path) {
  return examples::read_file(PINNJET_SOURCE_DIR "/" + path);
}

/// The names of the files in a folder of the project that have the extension.
std::vector<std::string> files_in(const std::string& folder, const std::string& extension) {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(PINNJET_SOURCE_DIR "/" + folder)) {
    if (entry.path().extension() == extension) names.push_back(entry.path().filename().string());
  }
  return names;
}

std::string without_spaces(std::string text) {
  std::erase_if(text, [](unsigned char c) { return std::isspace(c) != 0; });
  return text;
}

/// The page's fenced blocks that are not quotations of the sources. A block is taken for C++ unless
/// it names one of the manual's other languages, so a missing or misspelt name hides nothing.
std::vector<std::string> unquoted_blocks(const std::string& page, const std::string& sources) {
  const std::set<std::string> others{"cmake", "python", "sh", "text"};
  const std::string code = without_spaces(sources);
  std::vector<std::string> unquoted;
  std::istringstream lines(page);
  const auto is_fence = [](const std::string& line) {
    return without_spaces(line).starts_with("```") || without_spaces(line).starts_with("~~~");
  };
  for (std::string opening; std::getline(lines, opening);) {
    if (!is_fence(opening)) continue;
    std::string block;
    for (std::string line; std::getline(lines, line) && !is_fence(line);) block += line + "\n";
    if (others.contains(without_spaces(opening).substr(3))) continue;
    if (code.find(without_spaces(block)) == std::string::npos) unquoted.push_back(block);
  }
  return unquoted;
}

}  // namespace

TEST_CASE("a block that quotes no source is found") {
  const std::string page =
      "```cpp\nf(1,\n  2);\n```\n```cpp\ng();\n```\n```sh\nls\n```\n  ```\nh();\n  ```\n";
  CHECK(unquoted_blocks(page, "void k() { f(1, 2); }") ==
        std::vector<std::string>{"g();\n", "h();\n"});
}

TEST_CASE("the docs quote compiled code") {
  // Any page may quote the snippets, and these pages a program too.
  const std::string snippets = project_file("tests/docs/snippets.cpp");
  const std::map<std::string, std::string> programs{
      {"README.md", "examples/adaptive.cpp"},
      {"docs/adaptive.md", "examples/adaptive.cpp"},
      {"docs/checkpoints.md", "tests/adaptive/model_test.cpp"},
      {"docs/extending.md", "tests/support/extensions.hpp"},
      {"docs/from-deepxde.md", "examples/minimal.cpp"},
      {"docs/galerkin.md", "examples/board.cpp"},
      {"docs/geometry.md", "tests/geometry/custom_test.cpp"},
      {"docs/jets.md", "examples/problems/tutorial.cpp"},
      {"docs/problems.md", "examples/bracket.cpp"},
      {"docs/runtime.md", "examples/runtime.cpp"},
      {"docs/time.md", "examples/cylinder.cpp"},
      {"docs/training.md", "examples/problems/tutorial.cpp"},
      {"docs/tutorial.md", "examples/problems/tutorial.cpp"}};

  std::vector<std::string> pages = files_in(".", ".md");
  for (const std::string& name : files_in("docs", ".md")) pages.push_back("docs/" + name);
  CHECK(pages.size() > programs.size());
  for (const std::string& page : pages) {
    const std::string program = programs.contains(page) ? project_file(programs.at(page)) : "";
    for (const std::string& block : unquoted_blocks(project_file(page), program + snippets)) {
      FAIL_CHECK(page << " has code that is not compiled. Add it to tests/docs/snippets.cpp:\n"
                      << block);
    }
  }
}

TEST_CASE("the first two examples are short") {
  for (const char* path : {"examples/adaptive.cpp", "examples/minimal.cpp"}) {
    const std::string program = project_file(path);
    CHECK(std::count(program.begin(), program.end(), '\n') <= 40);
  }
}

TEST_CASE("the gallery has a picture for each example") {
  const std::string gallery = project_file("docs/gallery.md");
  for (const std::string folder : {"examples", "examples/problems"}) {
    for (const std::string& name : files_in(folder, ".cpp")) {
      INFO(name);
      const auto link = gallery.find("(../" + folder + "/" + name + ")");
      REQUIRE(link != std::string::npos);
      const std::string row = gallery.substr(link, gallery.find('\n', link) - link);
      const auto picture = row.find("(figures/");
      REQUIRE(picture != std::string::npos);
      const std::string path = row.substr(picture + 1, row.find(')', picture) - picture - 1);
      CHECK(std::filesystem::exists(PINNJET_SOURCE_DIR "/docs/" + path));
    }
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
