// Options bound to variables, and a main() that reports errors in one line.
//
//   int main(int argc, char** argv) {
//     return examples::run_main(argc, argv, "What it does.", [](examples::CommandLine& line) {
//       int width = 100;
//       line.option("--width", width, "Neurons in the layer").at_least(1);
//       line.parse();
//       ...
//     });
//   }
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <list>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace examples {

/// One declared option. Its calls restrict the values that it accepts, and can be chained.
class Option {
 public:
  Option& choices(std::vector<std::string> allowed);
  Option& at_least(double least);
  Option& between(double least, double most);
  Option& positive();

 private:
  friend class CommandLine;

  /// A `bool` is a flag. A vector repeats, or takes a comma-separated list. An optional stays
  /// empty unless the option is given.
  using Variable = std::variant<bool*, int*, long*, std::uint64_t*, double*, std::string*,
                                std::optional<int>*, std::optional<long>*, std::optional<double>*,
                                std::optional<std::string>*, std::vector<int>*, std::vector<long>*,
                                std::vector<double>*, std::vector<std::string>*>;

  Option(std::string name, Variable variable, std::string help);

  template <class T>
  T convert(const std::string& word) const;
  void assign(const std::vector<std::string>& words) const;
  std::string full_help() const;

  std::string name_;
  Variable variable_;
  std::string help_;
  std::vector<std::string> choices_;
  std::function<bool(double)> in_range_;
  std::string range_;
};

/// Thrown by `CommandLine::parse` on --help. `run_main` prints it and succeeds.
struct Help {
  std::string text;
};

class CommandLine {
 public:
  /// `arguments` starts with the program's name, as argv does.
  CommandLine(std::string description, std::vector<std::string> arguments);

  /// The variable's present value is the default. It must live until `parse` has returned.
  template <class T>
  requires std::constructible_from<Option::Variable, T*>
  auto option(const std::string& name, T& variable, const std::string& help) -> Option& {
    return options_.emplace_back(Option(name, &variable, help));
  }

  void flag(const std::string& name, bool& value, const std::string& help) {
    option(name, value, help);
  }

  /// Sets the variables, or throws an error that names the option and what it allows.
  void parse() const;

  const std::vector<std::string>& arguments() const { return arguments_; }

 private:
  std::string description_;
  std::vector<std::string> arguments_;
  std::list<Option> options_;
};

int run_main(CommandLine line, const std::function<int(CommandLine&)>& body);

/// Returns main's exit status: that of `body` (0 if it returns nothing), or 1 if it throws.
template <std::invocable<CommandLine&> Body>
int run_main(int argc, char** argv, const std::string& description, Body body) {
  return run_main(CommandLine{description, {argv, argv + argc}}, [&](CommandLine& line) {
    if constexpr (std::is_void_v<std::invoke_result_t<Body, CommandLine&>>) {
      body(line);
      return 0;
    } else {
      return body(line);
    }
  });
}

}  // namespace examples
