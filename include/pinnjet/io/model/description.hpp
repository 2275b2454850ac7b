// Reads the words in which a file describes its network: what `name()` gave when it was saved.
#pragma once

#include <pinnjet/core/state.hpp>
#include <pinnjet/io/file.hpp>
#include <pinnjet/nn/inputs.hpp>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

namespace pinnjet::detail {

/// Six digits hold these in full. Release 0.1.0 scaled the outputs of `solve` by one.
inline bool is_power_of_ten(double factor) {
  return std::abs(std::remainder(std::log10(std::abs(factor)), 1)) < 1e-12;
}

/// A cursor over the metadata's "network". It takes the digits that those words round away from
/// "settings", if the file has that.
class Description {
 public:
  static constexpr int largest_count = 1 << 24;

  PINNJET_COLD explicit Description(const State& state) {
    const auto network = state.texts.find("network");
    require(network != state.texts.end(), "the saved state has no 'network'");
    rest_ = whole_ = network->second;
    const auto settings = state.texts.find("settings");
    has_settings_ = settings != state.texts.end();
    if (has_settings_) settings_ = settings->second;
  }

  std::string_view whole() const { return whole_; }
  bool at_end() const { return rest_.empty(); }
  bool has_settings() const { return has_settings_; }
  bool sees(std::string_view words) const { return rest_.starts_with(words); }

  bool takes(std::string_view words) {
    const bool found = sees(words);
    if (found) rest_.remove_prefix(words.size());
    return found;
  }

  void expect(std::string_view words) { check(takes(words)); }

  /// Whatever is not understood is taken for the name of a user's layer or policy.
  void check(bool understood) const {
    require(understood, "its network is not built in, or the description is damaged, at ",
            formats::excerpt(rest_), "; ", remedy);
  }

  int count(int least = 1) {
    int number = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), number);
    check(error == std::errc() && number >= least && number <= largest_count);
    rest_.remove_prefix(end - rest_.data());
    return number;
  }

  /// A number that "settings" does not repeat.
  double rounded() { return take_number(rest_); }

  double setting() {
    const double stated = rounded();
    if (settings_.empty()) return stated;
    const double exact = next_setting();
    require(std::abs(exact - stated) <= 1e-5 * std::abs(exact), "its 'settings' have ", exact,
            " where its 'network' has ", stated);
    return exact;
  }

  /// For those of words that were taken whole.
  void skip_settings(std::size_t count) {
    for (; count > 0 && !settings_.empty(); --count) next_setting();
  }

  /// As `Inputs::name` writes them.
  PINNJET_COLD std::vector<Feature> features() {
    std::vector<Feature> all;
    do {
      Feature& feature = all.emplace_back();
      if (takes("sin")) {
        feature.kind = Feature::sine;
      } else if (takes("cos")) {
        feature.kind = Feature::cosine;
      }
      expect("(");
      feature.scale = setting();
      expect("*x");
      feature.axis = count(0);
      takes("+");
      feature.shift = setting();
      expect(")");
    } while ((sees(", (") || sees(", sin(") || sees(", cos(")) && takes(", "));
    return all;
  }

  static constexpr const char* remedy =
      "a network with code of your own must be built in the program and given to io::load";

 private:
  double next_setting() {
    const double number = take_number(settings_);
    if (settings_.starts_with(' ')) settings_.remove_prefix(1);
    return number;
  }

  PINNJET_COLD static double take_number(std::string_view& from) {
    const std::size_t length = std::min(from.find_first_not_of("0123456789+-.e"), from.size());
    std::istringstream in{std::string(from.substr(0, length))};
    in.imbue(std::locale::classic());
    double number = 0;
    require(in >> number && in.eof(), "the network's description has no number at ",
            formats::excerpt(from));
    from.remove_prefix(length);
    return number;
  }

  std::string_view whole_, rest_, settings_;
  bool has_settings_ = false;
};

}  // namespace pinnjet::detail
