// A dense layer on many coordinates themselves, whose derivatives are along single axes.
//
// The derivative of W x along an axis is a column of W, and the higher ones are zero. So the layer
// takes one product, for the values, however many axes or random directions the jets have.
#pragma once

#include <pinnjet/nn/engine/engine.hpp>
#include <pinnjet/nn/engine/seeds.hpp>

namespace pinnjet::detail {

/// Each coordinate as the layer sees it. Null features leave them as they are.
template <class T>
struct ScaledCoordinates {
  Block<const T> tile;
  Block<T> out;
  const Feature* features;

  template <class V>
  PINNJET_INLINE void run(Index axis, Index point) const {
    const V x = load<V>(tile.at(axis, point));
    store(out.at(axis, point),
          features == nullptr ? x : T(features[axis].scale) * x + T(features[axis].shift));
  }
};

template <class T>
struct Columns {
  Block<T> result{};  // or its adjoints
  Block<const T> tile{};
  const Column<T>* known;  // the exact derivatives, and then the random ones' places
  int exact;
  DirectionRows directions;
  const Feature* features;
  Index dimension;
  int lower;
  const T* shared =
      nullptr;  // in a collapsed sweep, the highest partials' factors on their one adjoint

  PINNJET_INLINE Column<T> random(int k, Index point) const {
    const int axis = static_cast<int>(*tile.at(directions.column(k), point));
    const T length = *tile.at(directions.length(k), point);
    return {known[exact + k].place, axis,
            features == nullptr ? length : length * T(features[axis].scale)};
  }

  template <class V>
  PINNJET_INLINE V adjoint(Index row, int place, Index point) const {
    const Index points = result.points;
    if (shared == nullptr || place < lower) return load<V>(result.at(row, place * points + point));
    return load<V>(shared + place * points + point) *
           load<V>(result.at(row, lower * points + point));
  }
};

template <class T>
struct GatherColumns : Columns<T> {
  const T* weights;

  /// The exact derivatives.
  template <class V>
  PINNJET_INLINE void run(Index row, Index point) const {
    for (const Column<T>* c = this->known; c != this->known + this->exact; ++c) {
      store(this->result.at(row, c->place * this->result.points + point),
            V(c->factor * weights[row * this->dimension + c->axis]));
    }
  }

  /// The random ones.
  PINNJET_HD void operator()(Index point) const {
    const Block<T> out = this->result;
    for (int k = 0; k < this->directions.count; ++k) {
      const Column<T> c = this->random(k, point);
      for (Index row = 0; row < out.rows; ++row)
        *out.at(row, c.place * out.points + point) =
            c.factor * weights[row * this->dimension + c.axis];
    }
  }
};

/// The transpose.
template <class T>
struct ScatterColumns : Columns<T> {
  T* gradient;
  Block<T> per_point;

  /// Into one row of W's gradient.
  PINNJET_HD void operator()(Index row) const {
    T* const to = gradient + row * this->dimension;
    for (Index point = 0; point < this->result.points; ++point) {
      for (int k = 0; k < this->exact + this->directions.count; ++k) {
        const Column<T> c = k < this->exact ? this->known[k] : this->random(k - this->exact, point);
        to[c.axis] += c.factor * this->template adjoint<T>(row, c.place, point);
      }
    }
  }

  /// Into the rows of a Jacobian, which no term with random directions has.
  template <class V>
  PINNJET_INLINE void run(Index row, Index point) const {
    for (const Column<T>* c = this->known; c != this->known + this->exact; ++c) {
      give(per_point.at(row * this->dimension + c->axis, point),
           V(c->factor * this->template adjoint<V>(row, c->place, point)), true);
    }
  }
};

/// One of the layer's steps. The rows after its result keep the scaled coordinates, without gaps.
template <class T, class B>
class FirstLayer final : public Kernel {
 public:
  enum Step { forward, outer, change };

  struct Shape {
    int matrix;  // in the bank
    int first;   // row of the coordinates in a tile
    int components;
    Columns<T> columns;
  };

  FirstLayer(Step step, const WeightBank<T, B>& bank, const Shape& shape)
      : step_(step), bank_(bank), shape_(shape) {}

  /// How many such rows it needs, with room for a transpose's padding.
  static int spare_rows(int dimension, int components) { return dimension / components + 32; }

  void launch(void* device, const void* operands) const override {
    B& backend = *static_cast<B*>(device);
    const Operands<T>& on = *static_cast<const Operands<T>*>(operands);
    Columns<T> columns = shape_.columns;
    const Block<T> result = columns.result = step_ == outer ? on.in : on.out;
    const Block<T> x{result.at(result.rows, 0), columns.dimension, result.points, 1, result.points};
    columns.tile = on.tile;
    if (result.components < shape_.components) columns.shared = on.factors;
    if (step_ == outer) return add_outer(backend, static_cast<const Frame<T>&>(on), columns, x);

    const auto& entry = bank_.entries()[shape_.matrix / 2];
    const GatherColumns<T> gather{columns, step_ == change ? entry.changed : entry.used};
    backend.for_each_pack(
        x, ScaledCoordinates<T>{on.tile.slice(shape_.first, x.rows), x, columns.features});
    backend.for_each_pack(result, Blend<T>{result, {}, 0, false});
    backend.multiply(step_ == change ? entry.change : entry.weights, x, result.values());
    backend.for_each_pack(result.values(), gather);
    if (columns.directions.count > 0) backend.for_each(result.points, gather);
  }

 private:
  static void add_outer(B& backend, const Frame<T>& f, const Columns<T>& columns,
                        const Block<T>& x) {
    const Block<T> values = columns.result.values();
    const ScatterColumns<T> scatter{columns, f.gradient, f.per_point};
    if (f.per_point.data == nullptr) {
      backend.add_outer(values, x, f.gradient, f.scratch);
      backend.for_each(values.rows, scatter);
    } else {
      backend.for_each_pack(values, AddPointOuter<T>{values, x, f.per_point});
      backend.for_each_pack(values, scatter);
    }
  }

  Step step_;
  const WeightBank<T, B>& bank_;
  Shape shape_;
};

}  // namespace pinnjet::detail
