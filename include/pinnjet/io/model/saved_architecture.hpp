// The architecture in a file, and checked access to its parts, since the file may be damaged.
#pragma once

#include <pinnjet/io/model/format_1.hpp>

namespace pinnjet::detail {

/// Whatever is not understood is taken for a user's layer or policy.
inline void require_known(bool is_known, const Architecture& node) {
  require(is_known, "its network is not built in, or the description is damaged, at ",
          formats::excerpt(node.kind), "; ", own_code_remedy);
}

inline const Architecture& part_of(const Architecture& node, std::size_t k) {
  require_known(k < node.parts.size(), node);
  return node.parts[k];
}

inline double number_in(const Architecture& node, std::size_t k) {
  require_known(k < node.numbers.size() && is_finite(node.numbers[k]), node);
  return node.numbers[k];
}

inline int count_in(const Architecture& node, std::size_t k, int least = 1) {
  constexpr double largest = 1 << 24;  // so that a product of two fits in an `Index`
  const double x = number_in(node, k);
  require_known(x >= least && x <= largest && x == std::floor(x), node);
  return static_cast<int>(x);
}

PINNJET_COLD inline std::vector<Feature> features_in(const Architecture& inputs) {
  std::vector<Feature> all;
  for (std::size_t k = 0; k < inputs.numbers.size(); k += 4) {
    const int kind = count_in(inputs, k + 1, 0);
    require_known(kind <= Feature::cosine, inputs);
    all.push_back({count_in(inputs, k, 0), static_cast<Feature::Kind>(kind),
                   number_in(inputs, k + 2), number_in(inputs, k + 3)});
  }
  return all;
}

inline const std::string& text_in(const State& state, const std::string& key) {
  require(state.texts.contains(key), "the saved state has no '", key, "'");
  return state.texts.at(key);
}

struct SavedArchitecture {
  Architecture tree;
  bool has_all_digits = true;
  bool is_rounded = false;  // it lacks digits that matter

  PINNJET_COLD explicit SavedArchitecture(const State& state) {
    if (state.texts.contains("architecture.kind")) {
      tree = read(state, "architecture", 0);
      return;
    }
    has_all_digits = state.texts.contains("settings");
    NameParser parser(text_in(state, "network"),
                      has_all_digits ? std::string_view(state.texts.at("settings")) : "");
    tree = parser.read();
    is_rounded = parser.needs_digits && !has_all_digits;
  }

 private:
  PINNJET_COLD static Architecture read(const State& state, const std::string& key, int depth) {
    Architecture node{text_in(state, key + ".kind")};
    for (const std::string_view word : formats::words(text_in(state, key + ".numbers")))
      node.numbers.push_back(formats::to_number(word).value_or(NAN));
    require_known(depth < deepest_architecture, node);
    while (text(node.parts.size()) != text_in(state, key + ".parts"))
      node.parts.push_back(read(state, text(key, ".", node.parts.size()), depth + 1));
    return node;
  }
};

}  // namespace pinnjet::detail
