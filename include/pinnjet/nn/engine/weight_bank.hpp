// The weight matrices as the layers use them: preconditioned and laid out once per step.
#pragma once

#include <pinnjet/backend/backend.hpp>
#include <pinnjet/nn/preconditioners.hpp>

#include <vector>

namespace pinnjet::detail {

/// The change of w/δ along v, in the place of v.
template <class P, class T>
struct PushLine : LineMap<P, T> {
  PINNJET_HD void operator()(Index i) const {
    const WeightLine<const T> w = this->line(this->weights, i);
    const WeightLine<T> v = this->line(this->result, i);
    const double divisor = P::divisor(w);
    if (this->vanishes(divisor)) return;
    double change = 0;
    for (Index j = 0; j < w.size; ++j) change += P::slope(w, j, divisor) * v[j];
    for (Index j = 0; j < w.size; ++j) v[j] = T((v[j] - w[j] * change / divisor) / divisor);
  }
};

/// On the host: from the gradient g in w/δ and its change along v, to the change of the gradient in
/// w, which is (g − a ∂δ/∂w)/δ with a = g·w/δ.
template <class P, class T>
void pull_back_change(const double* weights, const double* direction, const double* gradient,
                      double* changed, Index rows, Index columns) {
  const LineMap<P, T> map{nullptr, nullptr, rows, columns};
  for (Index i = 0; i < map.count(); ++i) {
    const auto w = map.line(weights, i), v = map.line(direction, i), g = map.line(gradient, i);
    const WeightLine<double> dg = map.line(changed, i);
    const double divisor = P::divisor(w);
    if (map.vanishes(divisor)) continue;
    double change = 0;
    for (Index j = 0; j < w.size; ++j) change += P::slope(w, j, divisor) * v[j];
    const double a = line_dot(g, w) / divisor;
    const double da = (line_dot(dg, w) + line_dot(g, v) - a * change) / divisor;
    for (Index j = 0; j < w.size; ++j) {
      const double slope = P::slope(w, j, divisor);
      const double bend = P::slope_change(w[j], v[j], divisor, change);
      dg[j] = (dg[j] - da * slope - a * bend - (g[j] - a * slope) * change / divisor) / divisor;
    }
  }
}

template <class T, class B>
class WeightBank {
 public:
  using Weights = typename B::template Weights<T>;
  using Map = void (*)(B&, const Weights&, const T*, T*, Index);

  struct Entry {
    Index offset;
    Weights weights;
    Weights change{0, 0};
    Buffer<B, T> effective{};
    const T* used = nullptr;     // the row-major matrix of the last `prepare`
    const T* changed = nullptr;  // and of the last `prepare_changes`
    Map divide = nullptr, pull_back = nullptr, push = nullptr, project = nullptr;
    decltype(&pull_back_change<Jacobi, T>) pull_change = nullptr;
  };

  /// The number of the matrix at `offset` in the flat vector. Layers that name the same one share
  /// it. The next number is that of its change.
  template <Preconditioner P, bool ForHessian>
  int add(Index offset, Index rows, Index columns) {
    Entry added{offset, Weights{rows, columns}};
    if constexpr (!std::is_same_v<P, NoPreconditioner>) {
      exact_ = exact_ && P::division == Division::differentiated;
      if constexpr (P::division == Division::after_step) {
        added.project = &map_lines<DivideLine<P, T>>;
      } else {
        added.divide = &map_lines<DivideLine<P, T>>;
        added.pull_back = &map_lines<PullBackLine<P, T>>;
        added.push = &map_lines<PushLine<P, T>>;
        added.effective = Buffer<B, T>(rows * columns);
      }
      if constexpr (ForHessian && requires { P::slope_change(0.0, 0.0, 1.0, 0.0); }) {
        added.pull_change = &pull_back_change<P, T>;
      }
      require(!ForHessian || added.pull_change != nullptr,
              "the Hessian needs a preconditioner with slope_change(w, dw, divisor, ddivisor)");
    }
    return keep(std::move(added));
  }

  const std::vector<Entry>& entries() const { return entries_; }
  const Weights& operator[](int number) const {
    return number % 2 == 0 ? entries_[number / 2].weights : entries_[number / 2].change;
  }

  /// Whether `pull_back` and `project` leave the optimiser with the loss's true gradient.
  bool exact() const { return exact_; }

  [[gnu::noinline]] void prepare(B& backend, const T* parameters) {
    for (Entry& entry : entries_) {
      entry.used = parameters + entry.offset;
      if (entry.divide != nullptr) {
        entry.divide(backend, entry.weights, entry.used, entry.effective.data(), 1);
        entry.used = entry.effective.data();
      }
      backend.prepare(entry.weights, entry.used);
    }
  }

  /// Turns `direction` into that of the weights as used, and prepares it as their changes.
  PINNJET_COLD void prepare_changes(B& backend, const T* parameters, T* direction) {
    for (Entry& entry : entries_) {
      if (entry.change.rows == 0) entry.change = Weights{entry.weights.rows, entry.weights.columns};
      if (entry.push != nullptr) {
        entry.push(backend, entry.weights, parameters + entry.offset, direction + entry.offset, 1);
      }
      backend.prepare(entry.change, entry.changed = direction + entry.offset);
    }
  }

  /// From the gradient in the weights as used to the gradient in the weights as stored. Each
  /// parameter has `copies` entries, one after another.
  void pull_back(B& backend, const T* parameters, T* gradient, Index copies = 1) const {
    for (const Entry& entry : entries_) {
      if (entry.pull_back == nullptr) continue;
      entry.pull_back(backend, entry.weights, parameters + entry.offset,
                      gradient + entry.offset * copies, copies);
    }
  }

 private:
  PINNJET_COLD int keep(Entry&& added) {
    int number = 0;
    for (const Entry& entry : entries_) {
      require(entry.offset != added.offset ||
                  (entry.pull_back == added.pull_back && entry.project == added.project),
              "one layer is used with two different preconditioners");
      if (entry.offset == added.offset) return number;
      number += 2;
    }
    entries_.push_back(std::move(added));
    return number;
  }

  template <class Kernel>
  static void map_lines(B& backend, const Weights& shape, const T* from, T* to, Index copies) {
    const Kernel kernel{{from, to, shape.rows, shape.columns, copies}};
    backend.for_each(kernel.count(), kernel);
  }

  std::vector<Entry> entries_;
  bool exact_ = true;
};

}  // namespace pinnjet::detail
