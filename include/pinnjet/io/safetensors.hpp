// Safetensors files: the header's length in 8 bytes, a JSON header, then the tensors' bytes.
#pragma once

#include <pinnjet/core/state.hpp>
#include <pinnjet/io/array.hpp>

#include <string_view>

namespace pinnjet {
namespace detail::formats {

inline Index element_bytes(const Tensor& tensor) { return tensor.values.index() == 0 ? 4 : 8; }

State parse_safetensors(const Source& source, std::string_view bytes);

}  // namespace detail::formats

namespace io {

/// The tensors of a file, and its `__metadata__` as `State::texts`.
State read_safetensors(const std::filesystem::path& path);

/// Replaces `path` atomically. Names and texts must be UTF-8.
void write_safetensors(const std::filesystem::path& path, const State& state);

}  // namespace io
}  // namespace pinnjet

#if !defined(PINNJET_COMPILED)
#include <pinnjet/io/safetensors.ipp>
#endif
