// Loads a perceptron that was saved with other scales on its inputs or outputs. Its first and last
// layers, which no preconditioner touches, take up the difference.
#pragma once

#include <pinnjet/io/model/saved_architecture.hpp>
#include <pinnjet/nn/mlp.hpp>

#include <string>
#include <vector>

namespace pinnjet::detail {

/// z ↦ W z + b, with W row-major.
struct Affine {
  Index rows = 0, columns = 0;
  std::vector<double> weight{}, bias{};

  static Affine zero(Index rows, Index columns) {
    return {rows, columns, std::vector<double>(rows * columns), std::vector<double>(rows)};
  }

  /// z ↦ factor · z + shift, entry by entry.
  static Affine scaling(Index size, double factor, double shift = 0) {
    Affine result = zero(size, size);
    for (Index i = 0; i < size; ++i) result.at(i, i) = factor;
    result.bias.assign(size, shift);
    return result;
  }

  double& at(Index i, Index j) { return weight[i * columns + j]; }

  /// This map, of the result of `first`.
  PINNJET_COLD Affine after(const Affine& first) const {
    Affine result = zero(rows, first.columns);
    result.bias = bias;
    for (Index i = 0; i < rows; ++i) {
      for (Index k = 0; k < columns; ++k) {
        const double w = weight[i * columns + k];
        if (w == 0) continue;
        result.bias[i] += w * first.bias[k];
        for (Index j = 0; j < first.columns; ++j) {
          result.at(i, j) += w * first.weight[k * first.columns + j];
        }
      }
    }
    return result;
  }

  void visit(const StateVisitor& layer) {
    layer.array("weight", std::span(weight), {rows, columns});
    layer.array("bias", std::span(bias));
  }
};

/// The map from the features `here` to the `saved` ones. A sine or cosine must be in both.
PINNJET_COLD inline Affine feature_change(const std::vector<Feature>& here,
                                          const std::vector<Feature>& saved) {
  Affine change = Affine::zero(std::ssize(saved), std::ssize(here));
  for (Index i = 0; i < change.rows; ++i) {
    const Feature& old = saved[i];
    constexpr double rounding = 1e-11;  // of the twelve digits that a file has at least
    const auto near = [](double a, double b) { return std::abs(a - b) <= rounding * std::abs(a); };
    const auto same = std::find_if(here.begin(), here.end(), [&](const Feature& f) {
      return f.axis == old.axis && f.kind == old.kind &&
             (f.kind == Feature::linear || (near(f.scale, old.scale) && near(f.shift, old.shift)));
    });
    require(same != here.end(), "its inputs, ", inputs_from(0, saved).name(),
            ", are no rescaling of those here, ", inputs_from(0, here).name());
    const bool linear = old.kind == Feature::linear;
    const double ratio = linear ? old.scale / same->scale : 1;
    change.at(i, same - here.begin()) = ratio;
    change.bias[i] = linear ? old.shift - ratio * same->shift : 0;
  }
  return change;
}

/// Whether two trees agree, with their numbers to the six digits that a network's name has.
inline bool are_alike(const Architecture& a, const Architecture& b) {
  const auto same = [](double x, double y) { return text(x) == text(y); };
  return a.kind == b.kind &&
         std::equal(a.numbers.begin(), a.numbers.end(), b.numbers.begin(), b.numbers.end(), same) &&
         std::equal(a.parts.begin(), a.parts.end(), b.parts.begin(), b.parts.end(), are_alike);
}

/// The state of the perceptron `net`, called `name`, with the function of the one in `state`. That
/// may be wrapped, as `solve` does, in units or in a sum of one. Any other is returned as it is.
PINNJET_COLD inline State converted(State state, const std::string& name, const Architecture& net) {
  if (text_in(state, "network") == name) return state;
  std::optional<SavedArchitecture> saved_as;
  try {
    saved_as.emplace(state);
  } catch (const InvalidArgument&) {  // the caller's message names both networks
    return state;
  }
  const SavedArchitecture& file = *saved_as;
  const bool in_units = file.tree.kind == "solve";
  const bool in_sum = file.tree.kind == "Superposition" && file.tree.parts.size() == 1;
  Architecture old = in_units || in_sum ? part_of(file.tree, 0) : file.tree;
  if (old.parts.size() != net.parts.size()) return state;
  const Architecture old_inputs = std::exchange(old.parts.back(), net.parts.back());
  const double factor = in_sum ? number_in(file.tree, 0) : 1;
  if (!are_alike(old, net) || !(file.has_all_digits || is_power_of_ten(factor))) return state;

  const std::vector<Index> widths(net.numbers.begin(), net.numbers.end());
  const auto features = [&](const Architecture& inputs) {
    return inputs.numbers.empty() ? Inputs(static_cast<int>(widths[0])).features()
                                  : features_in(inputs);
  };
  const std::vector<Feature> saved = features(old_inputs), here = features(net.parts.back());
  require_known(saved.size() == here.size(), old_inputs);
  Affine units = Affine::scaling(widths.back(), factor);
  const StateVisitor from = StateVisitor::loading_from(state).within("network");
  if (in_units) units.visit(from.within("units"));
  const std::string prefix = in_units || in_sum ? "network.net0." : "network.";
  State result;
  result.texts["network"] = name;
  for (const auto& [key, tensor] : state.tensors) {
    if (key.starts_with(prefix)) result.tensors["network." + key.substr(prefix.size())] = tensor;
  }
  const auto edit = [&](std::size_t k, const auto& change) {
    Affine layer = Affine::zero(widths[k + 1], widths[k]);
    layer.visit(StateVisitor::loading_from(result).within(text("network.", k)));
    change(layer).visit(StateVisitor::saving_to(result).within(text("network.", k)));
  };
  // A file with only twelve digits is not rescaled if they agree with the inputs here.
  if (file.has_all_digits || inputs_from(0, saved).name() != inputs_from(0, here).name()) {
    edit(0, [&](const Affine& first) { return first.after(feature_change(here, saved)); });
  }
  edit(widths.size() - 2, [&](const Affine& last) { return units.after(last); });
  return result;
}

template <class T, class A, class Pre, class B>
State converted(const State& state, const Mlp<T, A, Pre, B>& net) {
  return converted(state, net.name(), architecture_of(net));
}

/// Only a plain perceptron is converted.
template <Network Net>
const State& converted(const State& state, const Net& /*net*/) {
  return state;
}

}  // namespace pinnjet::detail
