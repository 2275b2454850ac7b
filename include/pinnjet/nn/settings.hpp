// What a network's `name()` rounds or leaves out, and a file needs in order to stand on its own.
//
// Each built-in type has an overload of `add_settings`, a network as a friend. Any other type, even
// one derived from those, gets the template, and so counts as the user's code.
#pragma once

#include <pinnjet/core/state.hpp>
#include <pinnjet/nn/activations.hpp>
#include <pinnjet/nn/inputs.hpp>
#include <pinnjet/nn/preconditioners.hpp>

#include <iomanip>
#include <string>
#include <vector>

namespace pinnjet::detail {

struct Settings {
  int inputs = 0;
  std::vector<double> numbers{};  // in the order in which the name gives them
  bool built_in = true;

  /// Loading compares nothing: the name decides whether a file fits a network.
  PINNJET_ONCE void visit(const StateVisitor& visitor) const {
    if (visitor.loading()) return;
    std::string list;
    for (const double number : numbers) {
      list += text(list.empty() ? "" : " ", std::setprecision(17), number);
    }
    visitor.expect("inputs", text(inputs));
    visitor.expect("settings", list);
    visitor.expect("code", built_in ? "built-in" : "own");
  }
};

template <class T, class... Types>
inline constexpr bool is_among = (std::is_same_v<T, Types> || ...);

template <class T>
void add_settings(Settings& all, const T& /*part*/) {
  all.built_in =
      all.built_in && is_among<T, Tanh, Sigmoid, Swish, Wavelet, NoPreconditioner, RowEquilibrated,
                               RowDetached, RowRescaled, ColumnEquilibrated, Jacobi>;
}

inline void add_settings(Settings& all, const Gaussian& phi) { all.numbers.push_back(phi.s); }
inline void add_settings(Settings& all, const Sine& phi) { all.numbers.push_back(phi.frequency); }
inline void add_settings(Settings& all, const LeakyRelu& phi) { all.numbers.push_back(phi.slope); }

template <int P>
void add_settings(Settings& /*all*/, const ReluPower<P>& /*phi*/) {}

template <Activation Inner>
void add_settings(Settings& all, const AdaptiveSlope<Inner>& phi) {
  add_settings(all, phi.inner);
  all.numbers.push_back(phi.n);
}

inline void add_settings(Settings& all, const Inputs& inputs) {
  for (const Feature& feature : inputs.features()) {
    all.numbers.push_back(feature.scale);
    all.numbers.push_back(feature.shift);
  }
}

template <class Net>
Settings settings_of(const Net& net) {
  Settings all{net.inputs()};
  add_settings(all, net);
  return all;
}

}  // namespace pinnjet::detail
