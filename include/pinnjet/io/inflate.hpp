// Expands a zlib stream (RFC 1950 and 1951) and verifies its checksum. matio does not verify it,
// and so reads most damage to a compressed `.mat` file as other numbers. Doing it here means that
// a program links matio and nothing else.
#pragma once

#include <pinnjet/io/file.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace pinnjet::detail::formats {

inline std::uint32_t adler32(std::string_view bytes) {
  std::uint64_t sum = 1, sum_of_sums = 0;
  for (std::size_t at = 0; at < bytes.size(); at += 1 << 20) {  // neither overflows within a block
    for (const char c : bytes.substr(at, 1 << 20)) {
      sum += static_cast<unsigned char>(c);
      sum_of_sums += sum;
    }
    sum %= 65521;
    sum_of_sums %= 65521;
  }
  return static_cast<std::uint32_t>(sum_of_sums << 16 | sum);
}

class Inflater {
 public:
  Inflater(const Source& source, std::string_view stream) : source_(source), stream_(stream) {}

  std::string run() && {
    const unsigned method = take(8), flags = take(8);
    check(method % 16 == 8 && (method << 8 | flags) % 31 == 0 && (flags & 32) == 0);
    for (bool last = false; !last;) {
      last = take(1) == 1;
      const unsigned kind = take(2);
      check(kind != 3);
      if (kind == 0) {
        stored_block();
      } else {
        coded_block(kind == 1 ? fixed_lengths() : listed_lengths());
      }
    }
    to_next_byte();
    std::uint32_t checksum = 0;
    for (int k = 0; k < 4; ++k) checksum = checksum << 8 | take(8);
    check(checksum == adler32(output_));
    return std::move(output_);
  }

 private:
  /// The bit lengths of the codes of 288 literal and length symbols, then of 32 distance symbols.
  using Lengths = std::array<std::uint8_t, 320>;

  /// A Huffman code: for every value of the next few bits, 16 · symbol + the length of its code.
  using Code = std::vector<std::uint16_t>;

  void check(bool holds) const {
    source_.require(holds, "the file is damaged: its compressed data are invalid or do not match ",
                    "their checksum");
  }

  /// At least the next 16 bits, the first one lowest.
  unsigned peek() const {
    const std::size_t at = position_ / 8;
    std::array<char, 4> bytes{};
    if (at + 4 <= stream_.size()) return load<std::uint32_t>(&stream_[at]) >> position_ % 8;
    stream_.copy(bytes.data(), 4, at);
    return load<std::uint32_t>(bytes.data()) >> position_ % 8;
  }

  unsigned take(unsigned count) {
    const unsigned bits = peek() & ((1U << count) - 1);
    position_ += count;
    check(position_ <= 8 * stream_.size());
    return bits;
  }

  void to_next_byte() { take((8 - position_ % 8) % 8); }

  /// Shorter codes come first, and codes of one length follow the order of their symbols.
  Code code_from(std::span<const std::uint8_t> lengths) const {
    const unsigned longest = *std::max_element(lengths.begin(), lengths.end());
    Code code(std::size_t{1} << longest);
    for (unsigned length = 1, next = 0; length <= longest; ++length, next *= 2) {
      for (unsigned symbol = 0; symbol < lengths.size(); ++symbol) {
        if (lengths[symbol] != length) continue;
        check(next >> length == 0);
        unsigned reversed = 0;
        for (unsigned bit = 0; bit < length; ++bit) reversed = reversed << 1 | (next >> bit & 1);
        for (; reversed < code.size(); reversed += 1U << length) {
          code[reversed] = static_cast<std::uint16_t>(16 * symbol + length);
        }
        ++next;
      }
    }
    return code;
  }

  unsigned take_symbol(const Code& code) {
    const unsigned entry = code[peek() & (code.size() - 1)];
    check(entry != 0);
    take(entry % 16);
    return entry / 16;
  }

  static Lengths fixed_lengths() {
    Lengths lengths{};
    for (unsigned s = 0; s < lengths.size(); ++s) {
      lengths[s] = s < 144 ? 8 : s < 256 ? 9 : s < 280 ? 7 : s < 288 ? 8 : 5;
    }
    return lengths;
  }

  /// The lengths are themselves coded; symbols 16, 17 and 18 stand for runs.
  Lengths listed_lengths() {
    constexpr std::array order{16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15};
    const unsigned literals = take(5) + 257, distances = take(5) + 1, listed = take(4) + 4;
    std::array<std::uint8_t, order.size()> of_lengths{};
    for (unsigned k = 0; k < listed; ++k) of_lengths[order[k]] = static_cast<std::uint8_t>(take(3));
    const Code code = code_from(of_lengths);
    Lengths lengths{};
    std::uint8_t length = 0;
    for (unsigned k = 0; k < literals + distances;) {
      const unsigned s = take_symbol(code);
      unsigned run = s < 16 ? 1 : s == 16 ? 3 + take(2) : s == 17 ? 3 + take(3) : 11 + take(7);
      if (s != 16) length = static_cast<std::uint8_t>(s < 16 ? s : 0);
      check(k + run <= literals + distances);
      for (; run > 0; --run, ++k) lengths[k < literals ? k : k - literals + 288] = length;
    }
    return lengths;
  }

  void stored_block() {
    to_next_byte();
    const unsigned size = take(16);
    check(take(16) == (size ^ 0xffff));
    for (unsigned k = 0; k < size; ++k) output_ += static_cast<char>(take(8));
  }

  /// Symbols come in groups of 2ᵍ, and each group after the second takes one more extra bit.
  unsigned take_amount(unsigned symbol, unsigned g) {
    if (symbol < 2U << g) return symbol;
    const unsigned extra = (symbol >> g) - 1;
    return (((1U << g) + symbol % (1U << g)) << extra) + take(extra);
  }

  void coded_block(const Lengths& lengths) {
    const Code literals = code_from(std::span(lengths).first(288));
    const Code distances = code_from(std::span(lengths).last(32));
    for (unsigned symbol = 0; (symbol = take_symbol(literals)) != 256;) {
      if (symbol < 256) {
        output_ += static_cast<char>(symbol);
        continue;
      }
      const unsigned length = symbol == 285 ? 258 : 3 + take_amount(symbol - 257, 2);
      const unsigned distance = 1 + take_amount(take_symbol(distances), 1);
      check(symbol <= 285 && distance <= output_.size());
      source_.require(std::ssize(output_) < max_file_bytes,
                      "a variable expands beyond the limit of ", max_file_bytes >> 30, " GiB");
      for (unsigned k = 0; k < length; ++k) output_ += output_[output_.size() - distance];
    }
  }

  const Source& source_;
  std::string_view stream_;
  std::size_t position_ = 0;  // in bits
  std::string output_;
};

}  // namespace pinnjet::detail::formats
