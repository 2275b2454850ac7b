// Savable state as named tensors and texts, and the visitor that both writes and reads it.
#pragma once

#include <pinnjet/core/error.hpp>

#include <concepts>
#include <cstdint>
#include <map>
#include <span>
#include <string>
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

std::string shape_text(const std::vector<Index>& shape);

}  // namespace detail

/// An object lists its fields once, in `visit(StateVisitor)`; that list saves and restores it.
class StateVisitor {
 public:
  static StateVisitor saving_to(State& state);
  static StateVisitor loading_from(const State& state);

  bool loading() const;

  /// The same visitor, with `prefix` and a dot before every name.
  StateVisitor within(const std::string& prefix) const;

  /// An array of known shape. Loading refuses another shape, and converts the element type.
  template <Storable T>
  void array(const std::string& name, std::span<T> values, const std::vector<Index>& shape) const;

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
  void expect(const std::string& name, const std::string& description) const;

  /// Whether the state has this description under `name`.
  bool has(const std::string& name, const std::string& description) const {
    const auto saved = source_->texts.find(prefix_ + name);
    return saved != source_->texts.end() && saved->second == description;
  }

  /// The shape under which `name` was saved.
  const std::vector<Index>& saved_shape(const std::string& name) const;

 private:
  StateVisitor(State* target, const State* source, std::string prefix);

  const Tensor& find(const std::string& name) const;

  State* target_;
  const State* source_;
  std::string prefix_;
};

}  // namespace pinnjet

#if !defined(PINNJET_COMPILED)
#include <pinnjet/core/state.ipp>
#endif
