// Matrices in a backend's memory, with which an optimiser is written once for every backend.
//
//   mean = 0.9 * mean + 0.1 * gradient;              // entry by entry, as one loop or one kernel
//   gram.set_product(gradient, gradient.transposed());
//   const double norm = std::sqrt((mean * mean).sum());
#pragma once

#include <pinnjet/backend/backend.hpp>
#include <pinnjet/core/state.hpp>

#include <cmath>
#include <cstring>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace pinnjet {
namespace detail {

/// A row-major matrix without padding, or the transpose of one. The shape is that after
/// transposing.
template <class T>
struct Factor {
  T* data;
  Index rows, columns;
  bool transposed;
};

namespace entrywise {

template <class T>
struct Stored {
  T* data;
  PINNJET_INLINE T operator()(Index i) const { return data[i]; }
};

template <class T>
struct Constant {
  T value;
  PINNJET_INLINE T operator()(Index /*i*/) const { return value; }
};

template <char Operator, class Left, class Right>
struct Arithmetic {
  Left a;
  Right b;

  PINNJET_INLINE auto operator()(Index i) const {
    if constexpr (Operator == '+') return a(i) + b(i);
    if constexpr (Operator == '-') return a(i) - b(i);
    if constexpr (Operator == '*') return a(i) * b(i);
    if constexpr (Operator == '/') return a(i) / b(i);
  }
};

template <class T, class Function, class Argument>
struct Call {
  Function function;
  Argument argument;
  PINNJET_INLINE T operator()(Index i) const { return static_cast<T>(function(argument(i))); }
};

template <class T>
struct Root {
  PINNJET_INLINE T operator()(T x) const { return std::sqrt(x); }
};

template <class T>
struct Magnitude {
  PINNJET_INLINE T operator()(T x) const { return std::abs(x); }
};

template <class T, class Kernel>
struct Assign {
  T* to;
  Kernel kernel;
  PINNJET_INLINE void operator()(Index i) const { to[i] = kernel(i); }

  /// On the CPU, where a compiler vectorises a loop of a fixed length into a local array.
  void in_runs(Index count) const {
    constexpr Index run = 16;
    Index i = 0;
    for (T entries[run]; i + run <= count; i += run) {
      for (Index k = 0; k < run; ++k) entries[k] = kernel(i + k);
      std::memcpy(to + i, entries, sizeof entries);
    }
    for (; i < count; ++i) to[i] = kernel(i);
  }
};

/// A formula on arrays of one shape. It is worked out when it is assigned or summed.
template <class T, class B, class Kernel>
class Formula {
  template <class, class, class>
  friend class Formula;

 public:
  Formula(B& backend, Index rows, Index columns, const Kernel& kernel)
      : backend_(&backend), rows_(rows), columns_(columns), kernel_(kernel) {}

  B& backend() const { return *backend_; }
  Index rows() const { return rows_; }
  Index columns() const { return columns_; }
  Index size() const { return rows_ * columns_; }

  /// Of all entries, in double. Waits for the backend.
  double sum() const { return algebra().sum(size(), kernel_); }

  /// function(entry), for a trivially copyable function object that is marked PINNJET_HD.
  template <std::invocable<T> Function>
  auto map(const Function& function) const {
    return with(Call<T, Function, Kernel>{function, kernel_});
  }

  friend auto sqrt(const Formula& a) { return a.map(Root<T>{}); }
  friend auto abs(const Formula& a) { return a.map(Magnitude<T>{}); }
  friend auto operator-(const Formula& a) { return a.template join<'*'>(a.filled(-1)); }

#define PINNJET_ENTRYWISE(op)                                                      \
  template <class Other>                                                           \
  friend auto operator op(const Formula& a, const Formula<T, B, Other>& b) {       \
    return a.template join<#op[0]>(b);                                             \
  }                                                                                \
  friend auto operator op(const Formula& a, double b) { return a op a.filled(b); } \
  friend auto operator op(double a, const Formula& b) { return b.filled(a) op b; }
  PINNJET_ENTRYWISE(+)
  PINNJET_ENTRYWISE(-)
  PINNJET_ENTRYWISE(*)
  PINNJET_ENTRYWISE(/)
#undef PINNJET_ENTRYWISE

 protected:
  auto algebra() const { return typename B::template Algebra<T>(*backend_); }
  auto filled(double value) const { return with(Constant<T>{static_cast<T>(value)}); }

  template <class Other>
  const Other& kernel_of(const Formula<T, B, Other>& other) const {
    require(rows_ == other.rows_ && columns_ == other.columns_, "BackendArray: the shapes ", rows_,
            " x ", columns_, " and ", other.rows_, " x ", other.columns_, " differ");
    return other.kernel_;
  }

  B* backend_;
  Index rows_, columns_;
  Kernel kernel_;

 private:
  template <class Other>
  Formula<T, B, Other> with(const Other& kernel) const {
    return {*backend_, rows_, columns_, kernel};
  }

  template <char Operator, class Other>
  auto join(const Formula<T, B, Other>& b) const {
    return with(Arithmetic<Operator, Kernel, Other>{kernel_, kernel_of(b)});
  }
};

}  // namespace entrywise
}  // namespace detail

/// A row-major matrix, or with one column a vector. Assignment writes the entries and never changes
/// the shape. `+ - * /`, `sqrt`, `abs` and `map` work entry by entry, on arrays and numbers.
template <std::floating_point T, Backend B>
class BackendArray : public detail::entrywise::Formula<T, B, detail::entrywise::Stored<T>> {
  template <class Kernel>
  using Formula = detail::entrywise::Formula<T, B, Kernel>;
  using Base = Formula<detail::entrywise::Stored<T>>;

 public:
  using Scalar = T;

  /// Zeros.
  BackendArray(B& backend, Index rows, Index columns = 1) : Base(backend, rows, columns, {}) {
    detail::require(rows >= 0 && columns >= 0, "BackendArray: the shape is ", rows, " x ", columns,
                    "; neither may be negative");
    own_ = detail::Buffer<B, T>(rows * columns);
    this->kernel_.data = own_.data();
  }

  /// On the memory of an objective or of another array, which must outlive the view.
  static BackendArray view(B& backend, T* data, Index rows, Index columns = 1) {
    return BackendArray(Base(backend, rows, columns, {data}));
  }

  BackendArray(BackendArray&& other) noexcept : Base(other), own_(std::move(other.own_)) {
    other.rows_ = other.columns_ = 0;
  }

  /// A new array of this shape.
  BackendArray zeros() const { return {this->backend(), this->rows_, this->columns_}; }

  /// Into the backend's memory.
  T* data() const { return this->kernel_.data; }

  BackendArray& operator=(const BackendArray& other) { return assign(other); }
  BackendArray& operator=(double value) { return assign(this->filled(value)); }
  template <class Kernel>
  BackendArray& operator=(const Formula<Kernel>& formula) {
    return assign(formula);
  }
  template <class Operand>
  BackendArray& operator+=(const Operand& other) {
    return assign(*this + other);
  }
  template <class Operand>
  BackendArray& operator-=(const Operand& other) {
    return assign(*this - other);
  }
  template <class Operand>
  BackendArray& operator*=(const Operand& other) {
    return assign(*this * other);
  }
  template <class Operand>
  BackendArray& operator/=(const Operand& other) {
    return assign(*this / other);
  }

  /// An argument of `set_product`. It moves nothing.
  detail::Factor<T> transposed() const { return {data(), this->columns_, this->rows_, true}; }
  operator detail::Factor<T>() const { return {data(), this->rows_, this->columns_, false}; }

  /// The matrix product a b, of two arrays that are apart from this one.
  void set_product(const detail::Factor<T>& a, const detail::Factor<T>& b) {
    detail::require(a.columns == b.rows && a.rows == this->rows_ && b.columns == this->columns_,
                    "set_product: ", a.rows, " x ", a.columns, " times ", b.rows, " x ", b.columns,
                    " does not give ", this->rows_, " x ", this->columns_);
    detail::require(is_apart(a) && is_apart(b),
                    "set_product: the result shares memory with a factor; use another array");
    if (this->size() == 0 || a.columns == 0) return this->backend().zero(data(), this->size());
    this->algebra().multiply(a, b, data());
  }

  /// The entries, row by row. Waits for the backend.
  std::vector<T> download() const { return detail::to_host(this->backend(), data(), this->size()); }

  void upload(std::span<const T> entries) {
    detail::require(std::ssize(entries) == this->size(), "BackendArray: there are ", entries.size(),
                    " numbers to upload but ", this->size(), " entries");
    this->backend().upload(data(), entries.data(), this->size());
  }

  /// Saves or restores the entries.
  PINNJET_COLD void visit(const StateVisitor& visitor, const std::string& name) {
    std::vector<T> entries = download();
    visitor.array(name, std::span(entries), {this->rows_, this->columns_});
    if (visitor.loading()) upload(entries);
  }

 private:
  explicit BackendArray(const Base& viewed) : Base(viewed) {}

  template <class Kernel>
  BackendArray& assign(const Formula<Kernel>& formula) {
    const detail::entrywise::Assign<T, Kernel> loop{data(), this->kernel_of(formula)};
    if constexpr (B::steps_in_flight == 1) {
      loop.in_runs(this->size());
    } else {
      this->backend().for_each(this->size(), loop);
    }
    return *this;
  }

  bool is_apart(const detail::Factor<T>& a) const {
    const std::less_equal<const T*> before;
    return before(a.data + a.rows * a.columns, data()) || before(data() + this->size(), a.data);
  }

  detail::Buffer<B, T> own_;
};

}  // namespace pinnjet
