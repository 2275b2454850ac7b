// The exceptions, and the checks that throw them.
#pragma once

#include <pinnjet/core/config.hpp>

#include <bit>
#include <cstdint>
#include <locale>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>

namespace pinnjet {

/// The base of everything that pinnjet throws.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A value that the call cannot accept. The message names it and says what is allowed.
class InvalidArgument : public Error {
 public:
  using Error::Error;
};

/// A file that cannot be read, understood or written. The message names the file and the cause.
class FileError : public Error {
 public:
  using Error::Error;
};

/// A failure of the GPU, its driver or its libraries.
class DeviceError : public Error {
 public:
  using Error::Error;
};

namespace detail {

/// Joins its arguments as text, whatever the global locale.
template <class... Parts>
std::string text(const Parts&... parts) {
  std::ostringstream out;
  out.imbue(std::locale::classic());
  (out << ... << parts);
  return out.str();
}

template <class Exception = InvalidArgument, class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(Parts... parts) {
  throw Exception(text(parts...));
}

template <class Exception = InvalidArgument, class... Parts>
void require(bool holds, const Parts&... parts) {
  if (!holds) fail<Exception, std::decay_t<const Parts>...>(parts...);
}

/// Reads the exponent's bits, because -ffast-math lets the compiler fold `std::isfinite` to true.
PINNJET_HD inline bool is_finite(double x) {
#if defined(__CUDA_ARCH__)
  return isfinite(x);
#else
  auto bits = std::bit_cast<std::uint64_t>(x);
#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
  asm volatile("" : "+r"(bits));  // hides the origin of the bits from the optimiser
#endif
  return (bits >> 52 & 0x7ff) != 0x7ff;
#endif
}

inline void require_finite(std::string_view name, double value) {
  require(is_finite(value), name, " is ", value, "; it must be finite");
}

inline void require_positive(std::string_view name, double value) {
  require(is_finite(value) && value > 0, name, " is ", value, "; it must be positive and finite");
}

inline void require_non_negative(std::string_view name, double value) {
  require(is_finite(value) && value >= 0, name, " is ", value, "; it must be finite and >= 0");
}

inline void require_at_least(std::string_view name, Index value, Index least) {
  require(value >= least, name, " is ", value, "; it must be at least ", least);
}

}  // namespace detail
}  // namespace pinnjet
