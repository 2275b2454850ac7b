// A network's structure as a tree, from which a file can be opened without the network's type.
//
// Each built-in type has an overload of `architecture_of`, a network as a friend. Any other type,
// even one derived from those, gets the template, and so counts as the user's code.
// docs/checkpoints.md lists the kinds, with their numbers and parts.
#pragma once

#include <pinnjet/core/state.hpp>
#include <pinnjet/nn/activations.hpp>
#include <pinnjet/nn/inputs.hpp>
#include <pinnjet/nn/preconditioners.hpp>

#include <iomanip>
#include <string>
#include <vector>

namespace pinnjet::detail {

struct Architecture {
  std::string kind;
  std::vector<double> numbers{};
  std::vector<Architecture> parts{};
  bool is_own = false;  // the user's code, which a file cannot hold

  /// For a network of that many coordinates. Loading compares only the network's name.
  PINNJET_ONCE void save(const StateVisitor& file, int inputs) const {
    if (file.loading()) return;
    file.expect("inputs", text(inputs));
    file.expect("code", save_tree(file.within("architecture")) ? "own" : "built-in");
  }

 private:
  /// Returns whether any of it is the user's code.
  PINNJET_COLD bool save_tree(const StateVisitor& node) const {
    std::string list;
    for (const double x : numbers) list += text(list.empty() ? "" : " ", std::setprecision(17), x);
    node.expect("kind", kind);
    node.expect("numbers", list);
    node.expect("parts", text(parts.size()));
    bool any = is_own;
    for (std::size_t k = 0; k < parts.size(); ++k) any |= parts[k].save_tree(node.within(text(k)));
    return any;
  }
};

template <class T, class... Types>
inline constexpr bool is_among = (std::is_same_v<T, Types> || ...);

template <class T>
Architecture architecture_of(const T& part) {
  return {.kind = name_of(part),
          .is_own = !is_among<T, Tanh, Sigmoid, Swish, Wavelet, NoPreconditioner, RowEquilibrated,
                              RowDetached, RowRescaled, ColumnEquilibrated, Jacobi>};
}

inline Architecture architecture_of(const Gaussian& phi) { return {"gaussian", {phi.s}}; }
inline Architecture architecture_of(const Sine& phi) { return {"sine", {phi.frequency}}; }
inline Architecture architecture_of(const LeakyRelu& phi) { return {"leaky_relu", {phi.slope}}; }

template <int P>
Architecture architecture_of(const ReluPower<P>& /*phi*/) {
  return {"relu", {1.0 * P}};
}

template <Activation Inner>
Architecture architecture_of(const AdaptiveSlope<Inner>& phi) {
  return {"laaf", {phi.n}, {architecture_of(phi.inner)}};
}

PINNJET_ONCE Architecture architecture_of(const Inputs& inputs) {
  Architecture all{"inputs"};
  for (const Feature& f : inputs.features())
    all.numbers.insert(all.numbers.end(), {1.0 * f.axis, 1.0 * int{f.kind}, f.scale, f.shift});
  return all;
}

}  // namespace pinnjet::detail
