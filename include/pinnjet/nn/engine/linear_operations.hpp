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
    f.backend.add_row_sums(f[out_].values(), f.gradient + bias_);
    f.backend.add_outer(f[out_], f[in_], f.gradient + weight_, f.scratch);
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

/// Copies rows of `in` to consecutive rows of `out`. Rows left behind get a zero adjoint.
template <class T, class B>
class Gather final : public Operation<T, B> {
 public:
  /// An empty list takes every row.
  Gather(Slot in, Slot out, std::vector<int> rows = {})
      : in_(in), out_(out), rows_(std::move(rows)) {}

  void forward(const Frame<T, B>& f) const override {
    if (rows_.empty()) blend(f, in_, out_);
    for (Index i = 0; i < std::ssize(rows_); ++i) blend(f, row(in_, rows_[i]), row(out_, i));
  }

  void adjoint(const Frame<T, B>& f) const override {
    if (rows_.empty()) {
      blend(f, out_, in_);
      return;
    }
    f.backend.zero(f[in_].data, in_.rows * f.workspace.stride);
    for (Index i = 0; i < std::ssize(rows_); ++i) {
      blend<T>(f, row(out_, i), row(in_, rows_[i]), 1, 1);
    }
  }

 private:
  static Slot row(const Slot& slot, Index i) { return {slot.first + i, 1}; }

  Slot in_, out_;
  std::vector<int> rows_;
};

}  // namespace pinnjet::detail
