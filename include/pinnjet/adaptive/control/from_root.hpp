// Gives every rank what the first one has, by sums in which the others give zeros.
#pragma once

#include <pinnjet/core/ranks.hpp>
#include <pinnjet/core/state.hpp>

#include <array>
#include <string>
#include <type_traits>
#include <variant>
#include <vector>

namespace pinnjet::detail {

inline std::size_t count_from_root(std::size_t count) {
  std::array sum{ranks().is_root() ? static_cast<double>(count) : 0};
  transport.sum(sum);
  return static_cast<std::size_t>(sum[0]);
}

/// Of a string, or of numbers that doubles hold exactly.
template <class Values>
requires std::is_arithmetic_v<typename Values::value_type>
void from_root(Values& values) {
  std::vector<double> all(count_from_root(values.size()));
  if (ranks().is_root()) all.assign(values.begin(), values.end());
  transport.sum(all);
  values.assign(all.begin(), all.end());
}

PINNJET_COLD inline void from_root(Tensor& tensor) {
  from_root(tensor.shape);
  const std::size_t kind = count_from_root(tensor.values.index());
  const std::array<decltype(tensor.values), 4> empty{std::vector<float>(), std::vector<double>(),
                                                     std::vector<std::int64_t>(),
                                                     std::vector<std::uint64_t>()};
  if (!ranks().is_root()) tensor.values = empty.at(kind);
  std::visit([](auto& values) { from_root(values); }, tensor.values);
}

/// The other ranks' states must be empty.
PINNJET_COLD inline void from_root(State& state) {
  const auto share = [](auto& entries) {
    auto next = entries.begin();
    for (std::size_t left = count_from_root(entries.size()); left > 0; --left) {
      std::string name = ranks().is_root() ? (next++)->first : "";
      from_root(name);
      from_root(entries[name]);
    }
  };
  share(state.tensors);
  share(state.texts);
}

}  // namespace pinnjet::detail
