// Sums over the ranks, of numbers in a backend's memory.
#pragma once

#include <pinnjet/backend/backend.hpp>
#include <pinnjet/core/ranks.hpp>

#include <algorithm>
#include <bit>
#include <vector>

namespace pinnjet::detail {

template <class T, class B>
class RankSum {
 public:
  RankSum(B& backend, Index size) : backend_(backend), staged_(ranks_.size > 1 ? size : 0) {}

  const Ranks& ranks() const { return ranks_; }

  /// One all-reduce carries the records, the gradient if there is one, a vote, and a fingerprint of
  /// `x` if that is given. Returns the votes.
  PINNJET_COLD double operator()(std::span<double> records, T* gradient, const T* x, double vote) {
    require(pinnjet::ranks().size == ranks_.size && pinnjet::ranks().rank == ranks_.rank,
            "the communicator changed while a loss was in use; call use_communicator before train, "
            "or before making an Objective");
    const Index first = std::ssize(records) + 2;
    const Index count = gradient == nullptr ? 0 : std::ssize(staged_);
    const double mark = x == nullptr ? 0 : fingerprint(x);
    message_.resize(first + staged_.size());
    backend_.download(message_.data(), records.data(), first - 2);
    message_[first - 2] = vote;
    message_[first - 1] = mark;
    backend_.download(staged_.data(), gradient, count);
    std::copy_n(staged_.begin(), count, message_.begin() + first);
    transport.sum(std::span(message_.data(), first + count));
    require(message_[first - 1] == mark * ranks_.size,
            "the ranks' weights have drifted apart; let callbacks make the same changes on every "
            "rank, and run one build on one kind of processor");
    for (Index i = 0; i < count; ++i) staged_[i] = static_cast<T>(message_[first + i]);
    backend_.upload(gradient, staged_.data(), count);
    backend_.upload(records.data(), message_.data(), first - 2);
    return message_[first - 2];
  }

  /// In pieces, so that neither the message nor MPI holds another copy of a whole matrix.
  void operator()(double* values, Index count) {
    constexpr Index piece = 1 << 18;
    for (Index first = 0; ranks_.size > 1 && first < count; first += piece) {
      message_.resize(std::min(piece, count - first));
      backend_.download(message_.data(), values + first, std::ssize(message_));
      transport.sum(message_);
      backend_.upload(values + first, message_.data(), std::ssize(message_));
    }
  }

 private:
  /// 32 bits that depend on every bit of the parameters.
  double fingerprint(const T* x) {
    backend_.download(staged_.data(), x, std::ssize(staged_));
    std::uint64_t hash = 0;
    std::uint64_t factor = 0x9e3779b97f4a7c15;
    for (const double value : staged_) {
      const auto bits = std::bit_cast<std::uint64_t>(value);
      hash += (bits ^ bits >> 32) * factor;
      factor += 0x7f4a7c159e3779ba;
    }
    return static_cast<double>(hash >> 32);
  }

  B& backend_;
  Ranks ranks_ = pinnjet::ranks();
  std::vector<T> staged_;
  std::vector<double> message_;
};

}  // namespace pinnjet::detail
