// The definitions for state.hpp.
#pragma once

#include <pinnjet/core/state.hpp>

#include <algorithm>

namespace pinnjet {
namespace detail {

PINNJET_API std::string shape_text(const std::vector<Index>& shape) {
  std::string result = "[";
  for (const Index extent : shape) result += text(result.size() > 1 ? ", " : "", extent);
  return result + "]";
}

}  // namespace detail

PINNJET_API StateVisitor StateVisitor::saving_to(State& state) { return {&state, &state, ""}; }

PINNJET_API StateVisitor StateVisitor::loading_from(const State& state) {
  return {nullptr, &state, ""};
}

PINNJET_API bool StateVisitor::loading() const { return target_ == nullptr; }

PINNJET_API StateVisitor StateVisitor::within(const std::string& prefix) const {
  return {target_, source_, prefix_ + prefix + "."};
}

PINNJET_API void StateVisitor::expect(const std::string& name,
                                      const std::string& description) const {
  if (!loading()) {
    target_->texts[prefix_ + name] = description;
    return;
  }
  const auto saved = source_->texts.find(prefix_ + name);
  detail::require(saved != source_->texts.end(), "the saved state has no '", prefix_ + name, "'");
  detail::require(saved->second == description, "'", prefix_ + name, "' was saved as ",
                  saved->second, " but is ", description, " here");
}

PINNJET_API const std::vector<Index>& StateVisitor::saved_shape(const std::string& name) const {
  return find(name).shape;
}

PINNJET_API StateVisitor::StateVisitor(State* target, const State* source, std::string prefix)
    : target_(target), source_(source), prefix_(std::move(prefix)) {}

PINNJET_API const Tensor& StateVisitor::find(const std::string& name) const {
  const auto saved = source_->tensors.find(prefix_ + name);
  detail::require(saved != source_->tensors.end(), "the saved state has no '", prefix_ + name, "'");
  return saved->second;
}

template <Storable T>
PINNJET_COLD void StateVisitor::array(const std::string& name, std::span<T> values,
                                      const std::vector<Index>& shape) const {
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
        detail::require(from.size() == values.size(), "'", prefix_ + name, "' holds ", from.size(),
                        " values but its shape needs ", values.size());
        std::transform(from.begin(), from.end(), values.begin(),
                       [](auto v) { return static_cast<T>(v); });
      },
      saved.values);
}

}  // namespace pinnjet
