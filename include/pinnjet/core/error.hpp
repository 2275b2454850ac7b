// The exceptions, and the checks that throw them.
#pragma once

#include <pinnjet/core/config.hpp>

#include <bit>
#include <cstdint>
#include <initializer_list>
#include <locale>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>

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

/// Anything printable, by reference. Erasing its type keeps the hundreds of checks cheap to
/// compile.
class Piece {
 public:
  Piece(const char* words) : address_(words), print_(print_words) {}

  template <class T>
  requires(!std::is_array_v<T>) Piece(const T& value) : address_(&value), print_(print_value<T>) {}

  void print(std::ostream& out) const { print_(out, address_); }

 private:
  static void print_words(std::ostream& out, const void* words) {
    out << static_cast<const char*>(words);
  }
  template <class T>
  static void print_value(std::ostream& out, const void* value) {
    out << *static_cast<const T*>(value);
  }

  const void* address_;
  void (*print_)(std::ostream&, const void*);
};

[[gnu::noinline]] inline std::string join(std::initializer_list<Piece> pieces) {
  std::ostringstream out;
  out.imbue(std::locale::classic());
  for (const Piece& piece : pieces) piece.print(out);
  return out.str();
}

template <class Exception>
[[noreturn, gnu::cold, gnu::noinline]] void raise_error(std::initializer_list<Piece> pieces) {
  throw Exception(join(pieces));
}

/// Joins its arguments as text, whatever the global locale.
template <class... Parts>
std::string text(const Parts&... parts) {
  return join({parts...});
}

template <class Exception = InvalidArgument, class... Parts>
[[noreturn]] void fail(const Parts&... parts) {
  raise_error<Exception>({parts...});
}

template <class Exception = InvalidArgument, class... Parts>
void require(bool holds, const Parts&... parts) {
  if (!holds) raise_error<Exception>({parts...});
}

/// Reads the exponent's bits, because -ffast-math lets the compiler fold `std::isfinite` to true.
PINNJET_HD inline bool is_finite(double x) {
#if defined(__CUDA_ARCH__)
  return ::isfinite(x);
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
