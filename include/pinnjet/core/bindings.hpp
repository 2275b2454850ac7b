// `auto [a, b] = x` must name every member of x, so one more member would break it. A released
// struct that grows lists the members that it had, and bindings go on naming just those.
#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

namespace pinnjet {
namespace detail {

/// For such a struct, a tuple of pointers to those members.
template <class T>
inline constexpr std::tuple<> bound_members{};

template <class T>
inline constexpr std::size_t bound_count = std::tuple_size_v<decltype(bound_members<T>)>;

template <class T>
concept HasGrown = !std::is_same_v<decltype(bound_members<T>), const std::tuple<>>;

}  // namespace detail

/// What a structured binding calls.
template <std::size_t I, class T>
requires detail::HasGrown<std::remove_cvref_t<T>>
constexpr auto&& get(T&& whole) {
  return std::forward<T>(whole).*std::get<I>(detail::bound_members<std::remove_cvref_t<T>>);
}

}  // namespace pinnjet

template <pinnjet::detail::HasGrown T>
struct std::tuple_size<T> : std::integral_constant<std::size_t, pinnjet::detail::bound_count<T>> {};

template <std::size_t I, pinnjet::detail::HasGrown T>
struct std::tuple_element<I, T>
    : std::remove_reference<decltype(pinnjet::get<I>(std::declval<T&>()))> {};
