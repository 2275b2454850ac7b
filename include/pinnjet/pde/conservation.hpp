// Conservation laws, ∂(storage)/∂t + ∇·flux = source, and the flux through a wall.
//
//   struct Heat {
//     using Needs = Gradient<2>;
//     static constexpr int outputs = 1;  // optional; a system has a law for each output
//     auto flux(const auto& at, const auto& u) const;     // an array, with an entry for each axis
//     auto source(const auto& at, const auto& u) const;   // optional
//     auto storage(const auto& at, const auto& u) const;  // optional; time is then the last axis
//   };
//
// For a system each function returns an array with an entry for each law. Unlike a strong form,
// this says what is continuous where a coefficient jumps: the solution, and the normal flux.
#pragma once

#include <pinnjet/pde/conditions.hpp>

#include <array>
#include <string>
#include <type_traits>
#include <utility>

namespace pinnjet {
namespace detail {

/// A law's members are found by their names alone, which are ambiguous in `Beside<L>`. One that
/// cannot be called, such as a source that is not const, is then an error, and is not left out in
/// silence.
struct LawMembers {
  int flux, source, storage;
};

template <class L>
struct Beside : L, LawMembers {};

template <class L>
concept HasFlux = !requires {
  &Beside<L>::flux;
};
template <class L>
concept HasSource = !requires {
  &Beside<L>::source;
};
template <class L>
concept HasStorage = !requires {
  &Beside<L>::storage;
};

/// A law as a residual. For each output its rows are the flux along each axis, with the storage as
/// the flux along time, and then the source.
template <class L>
struct LawRows {
  using Needs = typename NeedsOf<L>::Type;
  static constexpr int outputs = outputs_of<L>;
  L law;

  template <class At, class U>
  PINNJET_HD auto operator()(const At& at, const U& u) const {
    using OneJet = std::remove_cvref_t<decltype(item(u, 0))>;
    using S = std::remove_cvref_t<decltype(value(item(u, 0)))>;
    const auto flux = law.flux(at, u);
    constexpr int space = count_of<std::remove_cvref_t<decltype(of_output(flux, 0))>>;
    constexpr int width = space + (HasStorage<L> ? 2 : 1);
    std::array<S, std::size_t{outputs} * width> rows{};
    for (int j = 0; j < outputs; ++j) {
      for (int a = 0; a < space; ++a)
        rows[j * width + a] = number<S, OneJet>(item(of_output(flux, j), a));
      if constexpr (HasStorage<L>)
        rows[j * width + space] = number<S, OneJet>(of_output(law.storage(at, u), j));
      if constexpr (HasSource<L>)
        rows[j * width + width - 1] = number<S, OneJet>(of_output(law.source(at, u), j));
    }
    return rows;
  }

 private:
  template <class V>
  PINNJET_INLINE static auto of_output(const V& all, [[maybe_unused]] int j) {
    static_assert(
        outputs == 1 || count_of<V> == outputs,
        "flux, source and storage must each return an array with an entry for each output");
    if constexpr (outputs == 1) {
      return all;
    } else {
      return item(all, j);
    }
  }

  template <class S, class OneJet, class V>
  PINNJET_INLINE static S number(const V& entry) {
    if constexpr (std::same_as<V, OneJet>) {
      return value(entry);
    } else {
      return S(entry);
    }
  }
};

/// A wall's flux that the host has worked out, times `Sign`.
template <int Outputs, int Sign>
struct GivenFlux {
  static constexpr int outputs = Outputs;

  template <class At, class U>
  PINNJET_HD auto operator()(const At& at, const U& /*u*/) const {
    std::array<decltype(at.data(0)), Outputs> flux;
    for (int j = 0; j < Outputs; ++j) flux[j] = Sign * at.data(j);
    return flux;
  }
};

template <class Where>
concept RegionOrSampler = Samplable<Where> || std::convertible_to<Where, Sampler>;

/// The solver places its own nodes, so these terms need no more than a region.
template <RegionOrSampler Where>
TermSpec spec_on(const std::string& name, const Where& where, Form form) {
  constexpr Index points = 256;
  if constexpr (Samplable<Where>) {
    return spec_on(name, uniform(where, points), form);
  } else {
    return {.name = name, .sampler = where, .form = form};
  }
}

template <int Sign, RegionOrSampler Where, PointFunction F>
auto given_flux(const std::string& name, const Where& wall, const F& flux) {
  TermSpec spec = spec_on(name, wall, Form::wall_flux);
  spec.target = field(flux).evaluate;
  spec.has_varying_data = !Numbers<F>;
  return Term<GivenFlux<width_of<F>, Sign>>(std::move(spec), {});
}

}  // namespace detail

template <class L>
concept ConservationLaw =
    Residual<L> && std::is_class_v<L> && !std::is_final_v<L> && detail::HasFlux<L>;

/// A law on a shape, for `solve_adaptive`. Each material is one such term, on the same outputs. No
/// flux passes a wall that has no condition.
template <detail::RegionOrSampler Where, ConservationLaw L>
Term<detail::LawRows<L>> conservation_law(const std::string& name, const Where& region,
                                          const L& law) {
  constexpr Form form = detail::HasStorage<L> ? Form::transient_law : Form::steady_law;
  return {detail::spec_on(name, region, form), {law}};
}

/// The flux of a conservation law that leaves through a wall, as a function `flux(at, u)` with an
/// entry for each output. Several on one wall add up.
template <detail::RegionOrSampler Where, Residual R>
requires(!PointFunction<R>) Term<R> flux_condition(const std::string& name, const Where& wall,
                                                   const R& flux) {
  return {detail::spec_on(name, wall, Form::wall_flux), flux};
}

/// The same for a flux that does not depend on the solution.
template <detail::RegionOrSampler Where, PointFunction F>
auto flux_condition(const std::string& name, const Where& wall, const F& flux) {
  return detail::given_flux<1>(name, wall, flux);
}

/// The force on a unit of wall, for a law whose flux is minus the stress. It is the flux that
/// enters.
template <detail::RegionOrSampler Where, PointFunction F>
auto traction(const std::string& name, const Where& wall, const F& force) {
  return detail::given_flux<-1>(name, wall, force);
}

}  // namespace pinnjet
