// An array of any rank, as `.npy` and `.mat` files hold them.
#pragma once

#include <pinnjet/core/matrix.hpp>
#include <pinnjet/core/state.hpp>
#include <pinnjet/io/file.hpp>

#include <cstdint>
#include <type_traits>
#include <vector>

namespace pinnjet {
namespace detail::formats {

inline constexpr Index max_rank = 32;  // as in NumPy 1; it bounds what a damaged header can ask for

/// An array's elements in row-major order. `decode(k)` gives the k-th as they are stored.
template <class Decode>
std::vector<double> gather(const std::vector<Index>& shape, bool column_major, Decode decode) {
  std::vector<double> values(element_count(shape));
  std::vector<Index> position(shape.size()), stride(shape.size(), 1);
  for (std::size_t axis = 1; axis < shape.size(); ++axis) {
    stride[axis] = stride[axis - 1] * shape[axis - 1];
  }
  Index stored = 0;
  for (Index k = 0; k < std::ssize(values); ++k) {
    values[k] = decode(column_major ? stored : k);
    for (Index axis = std::ssize(shape) - 1; axis >= 0; --axis) {  // count up, with carry
      stored += stride[axis];
      if (++position[axis] < shape[axis]) break;
      stored -= stride[axis] * shape[axis];
      position[axis] = 0;
    }
  }
  return values;
}

/// Reads one stored number.
using Decoder = double (*)(const Source&, const char* bytes, bool big_endian);

template <class T>
double decode(const Source& source, const char* bytes, bool big_endian) {
  const T value = load<T>(bytes, big_endian);
  if constexpr (std::is_integral_v<T> && sizeof(T) == 8) {
    constexpr T most = T{1} << 53;  // a double holds every integer up to this
    source.require(value <= most && (std::is_unsigned_v<T> || value >= 0 - most), "the integer ",
                   value, " is too large to be held exactly as a double");
  }
  return static_cast<double>(value);
}

/// For a float ('f'), signed ('i') or unsigned ('u') number of `size` bytes; null for others.
inline Decoder decoder_for(char kind, Index size) {
  if (kind != 'f' && kind != 'i' && kind != 'u') return nullptr;
  const auto pick = [kind](Decoder f, Decoder i, Decoder u) {
    return kind == 'f' ? f : kind == 'i' ? i : u;
  };
  if (size == 1) return pick(nullptr, decode<std::int8_t>, decode<std::uint8_t>);
  if (size == 2) return pick(nullptr, decode<std::int16_t>, decode<std::uint16_t>);
  if (size == 4) return pick(decode<float>, decode<std::int32_t>, decode<std::uint32_t>);
  if (size == 8) return pick(decode<double>, decode<std::int64_t>, decode<std::uint64_t>);
  return nullptr;
}

inline void require_filled(std::string_view name, const std::vector<Index>& shape, Index size) {
  require(std::ssize(shape) <= max_rank, name, " has ", shape.size(), " axes; the limit is ",
          max_rank);
  require(element_count(shape) == size, name, " has shape ", shape_text(shape), " but holds ", size,
          " values; the two must agree");
}

}  // namespace detail::formats

namespace io {

struct Array {
  std::vector<Index> shape = {};    ///< empty for a scalar
  std::vector<double> values = {};  ///< in row-major order: the last axis is fastest

  /// The array as a matrix. One of rank 1 becomes a column.
  Matrix matrix() const {
    detail::formats::require_filled("Array::matrix: the array", shape, std::ssize(values));
    detail::require(shape.size() <= 2, "Array::matrix: the shape is ", detail::shape_text(shape),
                    "; a matrix has at most 2 axes");
    Matrix result(shape.empty() ? 1 : shape[0], shape.size() == 2 ? shape[1] : 1);
    for (Index k = 0; k < result.size(); ++k) {
      result(k / result.cols(), k % result.cols()) = values[k];
    }
    return result;
  }

  bool operator==(const Array&) const = default;
};

}  // namespace io
}  // namespace pinnjet
