// The architecture of a file of format 1, which holds it only as the words of the network's
// `name()`. Those round its numbers. A file may repeat them in full, in the same order, as its
// "settings".
#pragma once

#include <pinnjet/io/table/number.hpp>
#include <pinnjet/nn/architecture.hpp>

namespace pinnjet::detail {

inline constexpr int deepest_architecture = 32;  // so that a damaged file cannot overflow the stack
inline constexpr const char* own_code_remedy =
    "a network with code of your own must be built in the program and given to io::load";

/// Such a factor loses nothing when a name rounds it to six digits.
inline bool is_power_of_ten(double factor) {
  constexpr double rounding = 1e-12;  // of the logarithm, with room to spare
  return std::abs(std::remainder(std::log10(std::abs(factor)), 1)) < rounding;
}

class NameParser {
 public:
  NameParser(std::string_view name, std::string_view settings) : rest_(name), settings_(settings) {}

  bool needs_digits = false;  // some number matters beyond the digits of the name

  PINNJET_COLD Architecture read() {
    Architecture all = network(0);
    check(rest_.empty());
    return all;
  }

 private:
  Architecture network(int depth) {
    check(depth < deepest_architecture);
    for (const char* kind : {"mlp", "modified_mlp", "fourier_mlp"}) {
      if (takes(text(kind, " "))) return perceptron(kind);
    }
    if (takes("pinnsformer ")) return pinnsformer();
    Architecture all{takes("joint(") ? "Joint" : takes("sum(") ? "Superposition" : "solve"};
    if (all.kind == "solve") expect("in units(");
    do {
      all.parts.push_back(network(depth + 1));
    } while (!rest_.starts_with("; times ") && takes("; "));
    while (takes(all.numbers.empty() ? "; times " : ", "))
      needs_digits |= !is_power_of_ten(all.numbers.emplace_back(setting()));
    expect(")");
    return all;
  }

  Architecture perceptron(const char* kind) {
    Architecture all{kind, {number()}};
    while (takes("-")) all.numbers.push_back(number());
    expect(", activation ");
    all.parts.push_back(activation());
    expect(", preconditioner ");
    all.parts.push_back({until(rest_.find_first_of(",;)"))});
    all.parts.push_back(takes(", inputs ") ? inputs() : Architecture{"inputs"});
    while (takes(", sigma ") || takes(", time_sigma ")) {
      double count = 0;
      for (; !takes("on "); ++count) until(rest_.find(' ') + 1);
      all.parts.push_back({"scales", {count}, {inputs()}});
    }
    return all;
  }

  Architecture activation() {
    const bool is_adaptive = takes("laaf(");
    Architecture phi;
    for (const std::string_view start : {"sine(f=", "gaussian(s=", "leaky_relu(slope="}) {
      if (takes(start)) phi = {std::string(start.substr(0, start.find('('))), {last_setting()}};
    }
    if (takes("relu^")) phi = {"relu", {number()}};
    if (phi.kind.empty()) phi = {until(rest_.find(is_adaptive ? ", n=" : ", preconditioner "))};
    if (phi.kind == "relu" && phi.numbers.empty()) phi.numbers = {1};
    if (!is_adaptive) return phi;
    expect(", n=");
    return {"laaf", {last_setting()}, {phi}};
  }

  Architecture pinnsformer() {
    Architecture all{"pinnsformer"};
    for (const char* words : {"", "-", ", "}) all.numbers.push_back(number_after(words));
    expect(" tokens ");
    all.parts.push_back({"step", {setting()}});
    for (const char* words : {" apart along x", ", embedding ", ", heads ", ", widths ", " and "})
      all.numbers.push_back(number_after(words));
    expect(", inputs ");
    all.parts.push_back(inputs());
    needs_digits = true;
    return all;
  }

  /// As in "(2*x0-1), sin(3*x1+0)", to twelve digits.
  Architecture inputs() {
    constexpr double far = 1e6;  // from the origin: a feature's two terms then cancel six digits
    Architecture all{"inputs"};
    const auto goes_on = [&] {
      return rest_.starts_with(", (") || rest_.starts_with(", sin(") || rest_.starts_with(", cos(");
    };
    do {
      const int kind = takes("sin")   ? Feature::sine
                       : takes("cos") ? Feature::cosine
                                      : Feature::linear;
      expect("(");
      const double scale = setting(), axis = number_after("*x"), shift = setting();
      expect(")");
      all.numbers.insert(all.numbers.end(), {axis, 1.0 * kind, scale, shift});
      needs_digits |= std::abs(shift) > far;
    } while (goes_on() && takes(", "));
    return all;
  }

  /// Whatever is not understood is taken for the name of a user's network.
  void check(bool understood) const {
    require(understood, "its network is not built in, or the description is damaged, at ",
            formats::excerpt(rest_), "; ", own_code_remedy);
  }

  bool takes(std::string_view words) {
    return rest_.starts_with(words) && !until(words.size()).empty();
  }
  void expect(std::string_view words) { check(words.empty() || takes(words)); }

  std::string until(std::size_t end) {
    check(end > 0 && !rest_.empty());
    std::string words(rest_.substr(0, end));
    rest_.remove_prefix(words.size());
    return words;
  }

  double take_number(std::string_view& from) const {
    double value = 0;
    from.remove_prefix(std::min(from.find_first_not_of(" +"), from.size()));
    const auto [end, error] = formats::from_chars(from.data(), from.data() + from.size(), value);
    check(error == std::errc());
    from.remove_prefix(end - from.data());
    return value;
  }

  double number() { return take_number(rest_); }
  double number_after(const char* words) { return expect(words), number(); }

  /// The name's next real number, with all its digits if the file has "settings".
  double setting() {
    constexpr double six_digits = 1e-5;  // twice the most that the name's rounding changes
    const double stated = number(), exact = settings_.empty() ? stated : take_number(settings_);
    require(std::abs(exact - stated) <= six_digits * std::abs(exact), "its 'settings' have ", exact,
            " where its 'network' has ", stated);
    return exact;
  }

  /// An activation's setting, which closes its bracket.
  double last_setting() {
    const double value = setting();
    expect(")");
    needs_digits = true;
    return value;
  }

  std::string_view rest_, settings_;
};

}  // namespace pinnjet::detail
