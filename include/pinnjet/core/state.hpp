// Savable state as named tensors and texts, and the visitor that both writes and reads it.
#pragma once

#include <pinnjet/core/error.hpp>

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace pinnjet {

/// A dense array in row-major order. An empty shape is a scalar.
struct Tensor {
  std::vector<Index> shape;
  std::variant<std::vector<float>, std::vector<double>, std::vector<std::int64_t>,
               std::vector<std::uint64_t>>
      values;

  bool operator==(const Tensor&) const = default;
};

/// Everything that a checkpoint holds, in memory.
struct State {
  std::map<std::string, Tensor> tensors;
  std::map<std::string, std::string> texts;

  bool operator==(const State&) const = default;
};

template <class T>
concept Storable = std::same_as<T, float> || std::same_as<T, double> ||
    std::same_as<T, std::int64_t> || std::same_as<T, std::uint64_t>;

namespace detail {

inline std::string shape_text(const std::vector<Index>& shape) {
  std::string result = "[";
  for (const Index extent : shape) result += text(result.size() > 1 ? ", " : "", extent);
  return result + "]";
}

}  // namespace detail

/// An object lists its fields once, in `visit(StateVisitor)`; that list saves and restores it.
class StateVisitor {
 public:
  static StateVisitor saving_to(State& state) { return {&state, &state, ""}; }
  static StateVisitor loading_from(const State& state) { return {nullptr, &state, ""}; }

  bool loading() const { return target_ == nullptr; }

  /// The same visitor, with `prefix` and a dot before every name.
  StateVisitor within(const std::string& prefix) const {
    return {target_, source_, prefix_ + prefix + "."};
  }

  /// An array of known shape. Loading refuses another shape, and converts the element type.
  template <Storable T>
  void array(const std::string& name, std::span<T> values, const std::vector<Index>& shape) const {
    if (!loading()) {
      target_->tensors[prefix_ + name] = {shape, std::vector<T>(values.begin(), values.end())};
      return;
    }
    const Tensor& saved = find(name);
    detail::require(saved.shape == shape, "'", prefix_ + name, "' was saved with shape ",
                    detail::shape_text(saved.shape), " but has shape ", detail::shape_text(shape),
                    " here");
    std::visit(
        [&](const auto& from) {
          detail::require(from.size() == values.size(), "'", prefix_ + name, "' holds ",
                          from.size(), " values but its shape needs ", values.size());
          std::transform(from.begin(), from.end(), values.begin(),
                         [](auto v) { return static_cast<T>(v); });
        },
        saved.values);
  }

  template <Storable T>
  void array(const std::string& name, std::span<T> values) const {
    array(name, values, {static_cast<Index>(values.size())});
  }

  /// One number, flag or enumerator.
  template <class T>
  requires std::is_arithmetic_v<T> || std::is_enum_v<T>
  void scalar(const std::string& name, T& value) const {
    using Stored = std::conditional_t<std::is_floating_point_v<T>, double, std::int64_t>;
    auto stored = static_cast<Stored>(value);
    array(name, std::span(&stored, 1), {});
    value = static_cast<T>(stored);
  }

  /// A description that is saved, and that loading requires to be the same.
  void expect(const std::string& name, const std::string& description) const {
    if (!loading()) {
      target_->texts[prefix_ + name] = description;
      return;
    }
    const auto saved = source_->texts.find(prefix_ + name);
    detail::require(saved != source_->texts.end(), "the saved state has no '", prefix_ + name, "'");
    detail::require(saved->second == description, "'", prefix_ + name, "' was saved as ",
                    saved->second, " but is ", description, " here");
  }

  /// The shape under which `name` was saved.
  const std::vector<Index>& saved_shape(const std::string& name) const { return find(name).shape; }

 private:
  StateVisitor(State* target, const State* source, std::string prefix)
      : target_(target), source_(source), prefix_(std::move(prefix)) {}

  const Tensor& find(const std::string& name) const {
    const auto saved = source_->tensors.find(prefix_ + name);
    detail::require(saved != source_->tensors.end(), "the saved state has no '", prefix_ + name,
                    "'");
    return saved->second;
  }

  State* target_;
  const State* source_;
  std::string prefix_;
};

}  // namespace pinnjet
