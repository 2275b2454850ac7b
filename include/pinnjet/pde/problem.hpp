// A problem: the terms of a loss, and the present values of its unknown coefficients.
#pragma once

#include <pinnjet/pde/term.hpp>

#include <algorithm>
#include <string>
#include <tuple>
#include <vector>

namespace pinnjet {
namespace detail {

template <class T>
inline constexpr bool is_term = false;
template <class R, int Unknowns, int Members>
inline constexpr bool is_term<Term<R, Unknowns, Members>> = true;

/// The unknowns of all terms, each once, with the free number θ that stands for it.
struct UnknownSet {
  std::vector<Unknown> declared;
  std::vector<double> thetas;

  PINNJET_ONCE Index find(const std::string& name) const {
    for (Index k = 0; k < std::ssize(declared); ++k) {
      if (declared[k].name == name) return k;
    }
    return -1;
  }

  PINNJET_ONCE Index position(const std::string& name) const {
    std::string names;
    for (const Unknown& u : declared) names += (names.empty() ? "" : ", ") + u.name;
    const Index k = find(name);
    require(k >= 0, "there is no unknown '", name, "'; the problem has ",
            names.empty() ? "none" : names);
    return k;
  }

  PINNJET_ONCE void add(const Unknown& u) {
    validate_unknown(u);
    if (const Index k = find(u.name); k >= 0) {
      require(declared[k] == u, "unknown '", u.name,
              "' is declared twice, with different values, bounds or scales");
      return;
    }
    declared.push_back(u);
    thetas.push_back(UnknownMap(u, 0).theta_of(u.value));
  }

  double value(Index k) const { return UnknownMap(declared[k], 0)(thetas[k]).first; }
};

}  // namespace detail

template <class T>
concept LossTerm = detail::is_term<T>;

/// The loss is the weighted sum of the terms.
template <LossTerm... Terms>
class Problem {
  static_assert(sizeof...(Terms) > 0, "a problem needs at least one term");

 public:
  PINNJET_COLD explicit Problem(const Terms&... terms) : terms_(terms...) {
    std::vector<std::string> names;
    for (const detail::TermSpec* spec : {&terms.spec()...}) {
      detail::require(std::find(names.begin(), names.end(), spec->name) == names.end(),
                      "there are two terms called '", spec->name, "'");
      names.push_back(spec->name);
      for (const Unknown& u : spec->unknowns) unknowns_.add(u);
    }
  }

  /// The same problem with more terms. Its unknowns keep their present values.
  template <LossTerm... More>
  [[nodiscard]] Problem<Terms..., More...> with(const More&... more) const {
    auto result = std::apply(
        [&](const Terms&... old) { return Problem<Terms..., More...>(old..., more...); }, terms_);
    std::copy(unknowns_.thetas.begin(), unknowns_.thetas.end(), unknowns_of(result).thetas.begin());
    return result;
  }

  /// The present value of an unknown: its first guess, or what training has made of it.
  double unknown(const std::string& name) const {
    return unknowns_.value(unknowns_.position(name));
  }

  void set_unknown(const std::string& name, double value) {
    const Index k = unknowns_.position(name);
    Unknown changed = unknowns_.declared[k];
    changed.value = value;
    detail::validate_unknown(changed);
    unknowns_.thetas[k] = detail::UnknownMap(changed, 0).theta_of(value);
  }

  const std::tuple<Terms...>& terms() const& { return terms_; }
  std::tuple<Terms...> terms() const&& { return terms_; }

 private:
  friend detail::UnknownSet& unknowns_of(Problem& problem) { return problem.unknowns_; }

  std::tuple<Terms...> terms_;
  detail::UnknownSet unknowns_;
};

}  // namespace pinnjet
