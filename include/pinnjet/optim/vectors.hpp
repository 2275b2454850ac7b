// Arithmetic on vectors in a backend's memory, for optimisers.
#pragma once

#include <pinnjet/optim/optimizer.hpp>

namespace pinnjet::detail {

/// out = a·x + b·y.
template <class T>
struct Combine {
  T a;
  const T* x;
  T b;
  const T* y;
  T* out;

  template <class V>
  PINNJET_INLINE void run(Index /*row*/, Index i) const {
    store(out + i, a * load<V>(x + i) + b * load<V>(y + i));
  }
};

/// Arithmetic on vectors of one size in a backend's memory.
template <class T, class B>
class Vectors {
 public:
  Vectors(B& host, Index length) : backend(host), size(length) {}

  B& backend;
  const Index size;

  void combine(double a, const T* x, double b, const T* y, T* out) const {
    backend.for_each_pack(as_row(out, size), Combine<T>{T(a), x, T(b), y, out});
  }

  /// Leaves the result in the backend's memory.
  void dot(T* x, T* y, double* result) const {
    backend.zero(result, 1);
    backend.add_dot(as_row(x, size), as_row(y, size), result);
  }

  double dot(T* x, T* y) const {
    dot(x, y, scalar_.data());
    return fetch(backend, scalar_.data());
  }

 private:
  Buffer<B, double> scalar_{1};
};

}  // namespace pinnjet::detail
