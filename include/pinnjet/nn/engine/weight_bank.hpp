// The weight matrices as the layers use them: preconditioned and laid out once per step.
#pragma once

#include <pinnjet/backend/backend.hpp>
#include <pinnjet/nn/preconditioners.hpp>

#include <memory>
#include <vector>

namespace pinnjet::detail {

template <class T, class B>
class WeightBank {
 public:
  using Weights = typename B::template Weights<T>;

  /// The matrix at `offset` in the flat vector. Layers that name the same one share it.
  template <Preconditioner P>
  const Weights& add(Index offset, Index rows, Index columns) {
    auto added = std::unique_ptr<Entry>(new Entry{offset, Weights{rows, columns}});
    if constexpr (!std::is_same_v<P, NoPreconditioner>) {
      exact_ = exact_ && P::division == Division::differentiated;
      if constexpr (P::division == Division::after_step) {
        added->project = &map_lines<DivideLine<P, T>>;
      } else {
        added->divide = &map_lines<DivideLine<P, T>>;
        added->pull_back = &map_lines<PullBackLine<P, T>>;
        added->effective = Buffer<B, T>(rows * columns);
      }
    }
    for (const auto& entry : entries_) {
      if (entry->offset != offset) continue;
      require(entry->pull_back == added->pull_back && entry->project == added->project,
              "one layer is used with two different preconditioners");
      return entry->weights;
    }
    return entries_.emplace_back(std::move(added))->weights;
  }

  /// Whether `pull_back` and `project` leave the optimiser with the loss's true gradient.
  bool exact() const { return exact_; }

  void prepare(B& backend, const T* parameters) {
    for (const auto& entry : entries_) {
      const T* matrix = parameters + entry->offset;
      if (entry->divide != nullptr) {
        entry->divide(backend, entry->weights, matrix, entry->effective.data(), 1);
        matrix = entry->effective.data();
      }
      backend.prepare(entry->weights, matrix);
    }
  }

  /// From the gradient in the weights as used to the gradient in the weights as stored. Each
  /// parameter has `copies` entries, one after another.
  void pull_back(B& backend, const T* parameters, T* gradient, Index copies) const {
    for (const auto& entry : entries_) {
      if (entry->pull_back == nullptr) continue;
      entry->pull_back(backend, entry->weights, parameters + entry->offset,
                       gradient + entry->offset * copies, copies);
    }
  }

  /// Rescales the stored weights of policies that act after a step.
  template <std::predicate<Index> IsFrozen>
  void project(B& backend, T* parameters, IsFrozen is_frozen) const {
    for (const auto& entry : entries_) {
      if (entry->project == nullptr || is_frozen(entry->offset)) continue;
      T* matrix = parameters + entry->offset;
      entry->project(backend, entry->weights, matrix, matrix, 1);
    }
  }

  /// Writes the weights as used over those in a host copy of the flat vector; after `prepare`.
  void fold(B& backend, T* host) const {
    for (const auto& entry : entries_) {
      backend.download(host + entry->offset, entry->effective.data(), entry->effective.size());
    }
  }

 private:
  using Map = void (*)(B&, const Weights&, const T*, T*, Index);

  struct Entry {
    Index offset;
    Weights weights;
    Buffer<B, T> effective{};
    Map divide = nullptr;
    Map pull_back = nullptr;
    Map project = nullptr;
  };

  template <class Kernel>
  static void map_lines(B& backend, const Weights& shape, const T* from, T* to, Index copies) {
    const Kernel kernel{{from, to, shape.rows, shape.columns, copies}};
    backend.for_each(kernel.count(), kernel);
  }

  std::vector<std::unique_ptr<Entry>> entries_;
  bool exact_ = true;
};

}  // namespace pinnjet::detail
