// NumPy's `.npy` files: a signature, a version, a Python dictionary as text, then the elements.
#pragma once

#include <pinnjet/io/array.hpp>

#include <string_view>
#include <vector>

namespace pinnjet {
namespace detail::formats {

io::Array parse_npy(const Source& source, std::string_view bytes, std::string_view name);

}  // namespace detail::formats

namespace io {

/// An array of floats, integers or booleans, in either memory order and byte order. `field` chooses
/// a field of a structured array, or "real" or "imag" of a complex one.
Array read_npy(const std::filesystem::path& path, std::string_view field = "");

/// Writes float64 in C order.
void write_npy(const std::filesystem::path& path, const Array& array);

/// A `Matrix` is written with two axes, and a `Vector` with one.
template <class Derived>
void write_npy(const std::filesystem::path& path, const Eigen::MatrixBase<Derived>& values) {
  const Matrix& matrix = values.template cast<double>();
  std::vector<Index> shape{matrix.rows(), matrix.cols()};
  if (Derived::ColsAtCompileTime == 1) shape.pop_back();
  const auto element = [&](Index k) { return matrix.data()[k]; };
  write_npy(path, Array{shape, detail::formats::gather(shape, true, element)});
}

}  // namespace io
}  // namespace pinnjet

#if !defined(PINNJET_COMPILED)
#include <pinnjet/io/npy.ipp>
#endif
