// Loads a perceptron that was saved with other scales on its inputs or outputs. Its first and last
// layers, which no preconditioner touches, take up the difference.
#pragma once

#include <pinnjet/io/model/description.hpp>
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

/// The map from the features `here` to the `saved` ones. A wave must be found as it is.
PINNJET_COLD inline Affine feature_change(const std::vector<Feature>& here,
                                          const std::vector<Feature>& saved) {
  Affine change = Affine::zero(std::ssize(saved), std::ssize(here));
  for (Index i = 0; i < change.rows; ++i) {
    const Feature& old = saved[i];
    const auto near = [](double a, double b) { return std::abs(a - b) <= 1e-11 * std::abs(a); };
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

/// The state of a perceptron called `name`, with the function of the one in `state`. That may be
/// wrapped, as `solve` does, in units or in a sum of one. Any other state is returned as it is.
PINNJET_COLD inline State converted(State state, const std::string& name,
                                    const std::vector<int>& widths, const Inputs& inputs,
                                    std::size_t activation_settings) {
  Description words(state);
  if (words.whole() == name) return state;
  const bool in_units = words.takes("in units("), in_sum = !in_units && words.takes("sum(");
  const std::size_t tail = inputs.size() == 0 ? 0 : (", inputs " + inputs.name()).size();
  if (!words.takes(name.substr(0, name.size() - tail))) return state;
  words.skip_settings(activation_settings);
  const std::vector<Feature> plain = Inputs(widths.front()).features();
  const std::vector<Feature> saved = words.takes(", inputs ") ? words.features() : plain;
  if (in_sum && !words.takes("; times ")) return state;
  const double factor = in_sum ? words.setting() : 1;
  if (!words.has_settings() && !is_power_of_ten(factor)) return state;  // it may be rounded
  Affine units = Affine::scaling(widths.back(), factor);
  if (((in_units || in_sum) && !words.takes(")")) || !words.at_end()) return state;
  words.check(std::ssize(saved) == widths.front());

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
  // Twelve digits that agree with those here stand for the numbers here.
  const std::vector<Feature>& here = inputs.size() == 0 ? plain : inputs.features();
  if (words.has_settings() || inputs_from(0, saved).name() != inputs_from(0, here).name()) {
    edit(0, [&](const Affine& first) { return first.after(feature_change(here, saved)); });
  }
  edit(widths.size() - 2, [&](const Affine& last) { return units.after(last); });
  return result;
}

template <class T, class A, class Pre, class B>
State converted(const State& state, const Mlp<T, A, Pre, B>& net) {
  Settings of_activation;
  add_settings(of_activation, net.activation());
  return converted(state, net.name(), net.widths(), inputs_of(net), of_activation.numbers.size());
}

/// Only a plain perceptron is converted.
template <Network Net>
const State& converted(const State& state, const Net& /*net*/) {
  return state;
}

}  // namespace pinnjet::detail
