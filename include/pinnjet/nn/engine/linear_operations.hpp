// Operations that are linear in their inputs, and so treat all jet components alike.
#pragma once

#include <pinnjet/nn/engine/program.hpp>

#include <utility>
#include <vector>

namespace pinnjet::detail {

/// to = keep · to + factor · from; with keep = 0, `to` is not read.
template <class T>
struct Blend {
  Block<T> from, to;
  T factor, keep;

  template <class V>
  PINNJET_INLINE void run(Index row, Index column) const {
    V result = factor * load<V>(from.at(row, column));
    if (keep != 0) result += keep * load<V>(to.at(row, column));
    store(to.at(row, column), result);
  }
};

template <class T, class B>
void blend(const Frame<T, B>& frame, const Slot& from, const Slot& to, T factor = 1, T keep = 0) {
  frame.backend.for_each_pack(frame[to], Blend<T>{frame[from], frame[to], factor, keep});
}

template <class T>
struct AddBias {
  Block<T> out;
  const T* bias;

  template <class V>
  PINNJET_INLINE void run(Index row, Index point) const {
    store(out.at(row, point), load<V>(out.at(row, point)) + bias[row]);
  }
};

/// out = W in + b. The bias is a constant, so only the value component receives it.
template <class T, class B>
class Dense final : public Operation<T, B> {
 public:
  Dense(Slot in, Slot out, const typename B::template Weights<T>& weights, Index weight_offset,
        Index bias_offset)
      : in_(in), out_(out), weights_(weights), weight_(weight_offset), bias_(bias_offset) {}

  void forward(const Frame<T, B>& f) const override {
    f.backend.multiply(weights_, f[in_], f[out_]);
    f.backend.for_each_pack(f[out_].values(), AddBias<T>{f[out_], f.parameters + bias_});
  }

  void adjoint(const Frame<T, B>& f) const override {
    f.add_row_sums(f[out_].values(), bias_);
    f.add_outer(f[out_], f[in_], weight_);
    if (in_.trained) f.backend.multiply_transposed(weights_, f[out_], f[in_]);
  }

 private:
  Slot in_, out_;
  const typename B::template Weights<T>& weights_;
  Index weight_, bias_;
};

/// A second copy for a second reader. The last reader has left its adjoint in `in` by the time
/// that this adds the copy's.
template <class T, class B>
class Fork final : public Operation<T, B> {
 public:
  Fork(Slot in, Slot copy) : in_(in), copy_(copy) {}
  void forward(const Frame<T, B>& f) const override { blend(f, in_, copy_); }
  void adjoint(const Frame<T, B>& f) const override {
    if (in_.trained) blend<T>(f, copy_, in_, 1, 1);
  }

 private:
  Slot in_, copy_;
};

/// z *= factor, in place.
template <class T, class B>
class Scale final : public Operation<T, B> {
 public:
  Scale(Slot z, T factor) : z_(z), factor_(factor) {}
  void forward(const Frame<T, B>& f) const override { blend(f, z_, z_, factor_); }
  void adjoint(const Frame<T, B>& f) const override { forward(f); }

 private:
  Slot z_;
  T factor_;
};

/// a += factor · b, in place.
template <class T, class B>
class Sum final : public Operation<T, B> {
 public:
  Sum(Slot a, Slot b, T factor) : a_(a), b_(b), factor_(factor) {}
  void forward(const Frame<T, B>& f) const override { blend<T>(f, b_, a_, factor_, 1); }
  void adjoint(const Frame<T, B>& f) const override { blend(f, a_, b_, factor_); }

 private:
  Slot a_, b_;
  T factor_;
};

/// Moves `in` to `out`, a part of a longer node.
template <class T, class B>
class Place final : public Operation<T, B> {
 public:
  Place(Slot in, Slot out) : in_(in), out_(out) {}
  void forward(const Frame<T, B>& f) const override { blend(f, in_, out_); }
  void adjoint(const Frame<T, B>& f) const override { blend(f, out_, in_); }

 private:
  Slot in_, out_;
};

/// Row i of `to` is the sum of the rows lists[lists[i]] … lists[lists[i + 1] − 1] of `from`.
template <class T>
struct RowSums {
  const int* lists;
  Block<T> from, to;

  template <class V>
  PINNJET_INLINE void run(Index row, Index column) const {
    V sum = T(0);
    for (int k = lists[row]; k < lists[row + 1]; ++k) sum += load<V>(from.at(lists[k], column));
    store(to.at(row, column), sum);
  }
};

/// Copies rows of `in` to consecutive rows of `out`, in one kernel however many they are. A row's
/// adjoint is the sum of those of its copies.
template <class T, class B>
class Gather final : public Operation<T, B> {
 public:
  Gather(B& backend, Slot in, Slot out, const std::vector<int>& rows) : in_(in), out_(out) {
    std::vector<std::vector<int>> sources, copies(in.rows);
    for (const int row : rows) {
      copies[row].push_back(static_cast<int>(sources.size()));
      sources.push_back({row});
    }
    sources_ = to_backend(backend, flattened(sources));
    copies_ = to_backend(backend, flattened(copies));
  }

  void forward(const Frame<T, B>& f) const override {
    f.backend.for_each_pack(f[out_], RowSums<T>{sources_.data(), f[in_], f[out_]});
  }

  void adjoint(const Frame<T, B>& f) const override {
    f.backend.for_each_pack(f[in_], RowSums<T>{copies_.data(), f[out_], f[in_]});
  }

 private:
  /// Where each list starts and the last ends, then the lists.
  static std::vector<int> flattened(const std::vector<std::vector<int>>& lists) {
    std::vector<int> flat{static_cast<int>(lists.size()) + 1};
    for (const auto& list : lists) flat.push_back(flat.back() + static_cast<int>(list.size()));
    for (const auto& list : lists) flat.insert(flat.end(), list.begin(), list.end());
    return flat;
  }

  Slot in_, out_;
  Buffer<B, int> sources_, copies_;
};

}  // namespace pinnjet::detail
