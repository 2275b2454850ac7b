#include "command_line.hpp"

#include <pinnjet/core/checks.hpp>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <iostream>
#include <limits>
#include <new>

namespace examples {
namespace {

using pinnjet::checks::fail;
using pinnjet::checks::require;
using pinnjet::checks::text;

template <class T>
constexpr bool is_list = false;
template <class T>
constexpr bool is_list<std::vector<T>> = true;

template <class T>
constexpr bool is_optional = false;
template <class T>
constexpr bool is_optional<std::optional<T>> = true;

template <class T>
std::string joined(const std::vector<T>& values, const char* separator) {
  std::string result;
  for (const T& value : values) result += text(result.empty() ? "" : separator, value);
  return result;
}

template <class T>
std::string default_text(const T& value) {
  if constexpr (is_list<T>) {
    return joined(value, ",");
  } else if constexpr (is_optional<T>) {
    return value ? text(*value) : "";
  } else {
    return std::same_as<T, bool> ? "" : text(value);
  }
}

template <class T>
std::string placeholder() {
  if constexpr (is_list<T> || is_optional<T>) {
    return placeholder<typename T::value_type>();
  } else {
    return std::integral<T> ? "N" : std::floating_point<T> ? "X" : "TEXT";
  }
}

std::string program_name(const std::vector<std::string>& arguments) {
  return arguments[0].substr(arguments[0].rfind('/') + 1);
}

}  // namespace

Option::Option(std::string name, Variable variable, std::string help)
    : name_(std::move(name)), variable_(variable), help_(std::move(help)) {}

Option& Option::choices(std::vector<std::string> allowed) {
  choices_ = std::move(allowed);
  return *this;
}

Option& Option::at_least(double least) {
  in_range_ = [=](double value) { return value >= least; };
  range_ = text("at least ", least);
  return *this;
}

Option& Option::between(double least, double most) {
  in_range_ = [=](double value) { return value >= least && value <= most; };
  range_ = text("between ", least, " and ", most);
  return *this;
}

Option& Option::positive() {
  in_range_ = [](double value) { return value > 0; };
  range_ = "positive";
  return *this;
}

// CLI11's own conversions would read 010 as eight, and accept nan.
template <class T>
T Option::convert(const std::string& word) const {
  require(choices_.empty() || std::count(choices_.begin(), choices_.end(), word) > 0, name_,
          " is '", word, "'; it must be one of: ", joined(choices_, ", "));
  if constexpr (std::same_as<T, std::string>) {
    return word;
  } else {
    T value{};
    const char* end = word.data() + word.size();
    if constexpr (std::integral<T>) {
      const auto [stop, error] = std::from_chars(word.data(), end, value);
      require(error != std::errc::result_out_of_range, name_, " is ", word, "; it must be between ",
              std::numeric_limits<T>::min(), " and ", std::numeric_limits<T>::max());
      require(error == std::errc() && stop == end, name_, " is '", word,
              "'; it must be a whole number", std::is_signed_v<T> ? "" : " >= 0");
    } else {
      char* stop = nullptr;
      value = std::strtod(word.c_str(), &stop);
      require(!word.empty() && stop == end && pinnjet::checks::is_finite(value), name_, " is '",
              word, "'; it must be a finite number");
    }
    require(!in_range_ || in_range_(static_cast<double>(value)), name_, " is ", word,
            "; it must be ", range_);
    return value;
  }
}

void Option::assign(const std::vector<std::string>& words) const {
  std::visit(
      [&]<class T>(T* variable) {
        if constexpr (std::same_as<T, bool>) {
          *variable = true;
        } else if constexpr (is_list<T>) {
          variable->clear();
          for (const auto& word : words) variable->push_back(convert<typename T::value_type>(word));
        } else if constexpr (is_optional<T>) {
          *variable = convert<typename T::value_type>(words.back());
        } else {
          *variable = convert<T>(words.back());
        }
      },
      variable_);
}

std::string Option::full_help() const {
  const std::string initial = std::visit([](auto* v) { return default_text(*v); }, variable_);
  return help_ + (choices_.empty() ? "" : ": " + joined(choices_, ", ")) +
         (initial.empty() ? "" : " [" + initial + "]");
}

CommandLine::CommandLine(std::string description, std::vector<std::string> arguments)
    : description_(std::move(description)), arguments_(std::move(arguments)) {
  if (arguments_.empty()) arguments_.emplace_back();
}

void CommandLine::parse() const {
  CLI::App app(description_, program_name(arguments_));
  for (const Option& option : options_) {
    const auto declare = [&]<class T>(T* /*variable*/) {
      if constexpr (std::same_as<T, bool>) {
        app.add_flag(option.name_)->description(option.full_help())->disable_flag_override();
      } else {
        CLI::Option* declared = app.add_option(option.name_)->description(option.full_help());
        declared->type_name(placeholder<T>());
        if (is_list<T>) declared->delimiter(',')->take_all();
      }
    };
    std::visit(declare, option.variable_);
  }
  try {
    app.parse(std::vector<std::string>(arguments_.rbegin(), arguments_.rend() - 1));
    for (const Option& option : options_) {
      const std::vector<std::string> words = app.get_option(option.name_)->reduced_results();
      if (!words.empty()) option.assign(words);
    }
  } catch (const CLI::CallForHelp&) {
    throw Help{app.help()};
  } catch (const CLI::ParseError& error) {
    fail(error.what(), " (see --help)");
  }
}

int run_main(CommandLine line, const std::function<int(CommandLine&)>& body) {
  std::string message;
  try {
    return body(line);
  } catch (const Help& help) {
    std::cout << help.text;
    return 0;
  } catch (const std::bad_alloc&) {
    message = "out of memory";
  } catch (const std::exception& error) {
    message = error.what();
  }
  std::replace(message.begin(), message.end(), '\n', ' ');
  std::cerr << program_name(line.arguments()) + ": " + message + "\n";
  return 1;
}

}  // namespace examples
