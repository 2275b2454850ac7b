// What the terms of the weak form work on: the solution and its flux at a batch of points, and the
// integrand that they add to.
#pragma once

#include <pinnjet/adaptive/galerkin/element_mesh.hpp>

#include <algorithm>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

using BatchValues = std::array<double, ModeTables::batch>;

/// Arrays over a batch of points that are zero until something is added, and then take room.
class SparseArrays {
 public:
  void reset(Index arrays) {
    places_.assign(arrays, -1);
    used_ = 0;
  }

  /// Null if it is zero.
  const double* operator[](Index k) const {
    return places_[k] < 0 ? nullptr : &values_[places_[k]];
  }
  double at(Index k, Index p) const { return places_[k] < 0 ? 0 : values_[places_[k] + p]; }

  /// It is valid until the next call.
  double* edit(Index k) {
    if (places_[k] < 0) {
      places_[k] = std::exchange(used_, used_ + ModeTables::batch);
      values_.resize(std::max<std::size_t>(values_.size(), used_));
      std::fill_n(&values_[places_[k]], ModeTables::batch, 0.0);
    }
    return &values_[places_[k]];
  }

  /// Adds factor · a · b. Nothing is added if either is null.
  void add(Index k, double factor, const double* a, const double* b, Index count) {
    if (a == nullptr || b == nullptr || factor == 0) return;
    double* const sum = edit(k);
    for (Index p = 0; p < count; p += lanes)
      store(sum + p,
            multiply_add(factor * load<Lanes>(a + p), load<Lanes>(b + p), load<Lanes>(sum + p)));
  }

 private:
  std::vector<Index> places_;
  Numbers values_;
  Index used_ = 0;
};

/// For each equation i, what multiplies the test function (s = 0) and its gradient (s = 1 + axis);
/// and the slopes of that in partial t of output j, on the element's own side and on the other.
struct Integrand {
  int outputs = 0;
  bool has_slopes = true;
  SparseArrays values, slopes;

  void reset(int count) {
    outputs = count;
    values.reset(Index{count} * first_partials);
    if (has_slopes) slopes.reset(Index{2} * count * first_partials * count * all_partials);
  }
  static Index row(int i, int s) { return i * first_partials + s; }
  Index entry(int i, int s, int side, int j, int t) const {
    return ((row(i, s) * 2 + side) * outputs + j) * all_partials + t;
  }
};

/// One element's solution at a batch of points, with its material's rows there.
class LocalState {
 public:
  ModeTables modes;

  /// `x` is the element's part of the solution.
  void enter(const Formulation& formulation, const Element& own, const double* x) {
    enter(formulation, own, Block<const double>{});
    is_zero_ = std::all_of(x, x + n * own.set->size(), [](double entry) { return entry == 0; });
    coefficients_.clear();
    for (int j = 0; j < n; ++j) coefficients_.push_back(own.products(x, j, n));
  }

  /// With the solution on a whole face: for each output, a row for each of `traced`.
  void enter(const Formulation& formulation, const Element& own,
             const Block<const double>& traces) {
    formulation_ = &formulation;
    element = &own;
    material = &formulation.materials[own.material];
    n = formulation.structure.outputs;
    d = formulation.structure.dimension;
    traces_ = traces;
  }

  /// The first partials, and then the derivative in time.
  static constexpr int traced = first_partials + 1;

  /// Moves to a batch of a rule.
  void move(const Rule& rule, Index first) {
    modes.reset(*element, rule, first);
    first_ = first;
    jets_.reset(Index{n} * all_partials);
    // All are made now, so that none moves later.
    for (int k = 0; !rule.normals.empty() && k < n * (1 + d); ++k) jet(k / (1 + d), k % (1 + d));
  }

  /// Finds the material's rows there, at the mean of this solution and that of `other` if there is
  /// one. A law takes only the mean values of what it diffuses. Returns a term that is not finite,
  /// if any.
  const LocatedTerm* take(const std::vector<Matrix>& tables, bool is_face,
                          LocalState* other = nullptr) {
    rows_.resize(tables.size());
    const auto jets = [&](int j, int t) -> const double* {
      // A strong form's flux does not depend on the second derivatives.
      if (is_face && t >= first_partials) return nullptr;
      if (other == nullptr || (is_law(j) && (t > 0 || !material->sources[j].diffuses)))
        return jet(j, t);
      const double *near = jet(j, t), *far = other->jet(j, t);
      for (Index p = 0; p < modes.count; ++p) mean_[p] = (near[p] + far[p]) / 2;
      return mean_.data();
    };
    const LocatedTerm* not_finite = nullptr;
    for (std::size_t k = 0; k < tables.size(); ++k) {
      if (!rows_[k].take(*material->terms[k], tables[k], first_, modes.count, n, jets))
        not_finite = material->terms[k];
    }
    return not_finite;
  }

  const Element* element = nullptr;
  const Material* material = nullptr;
  int n = 0, d = 0;  // outputs and axes

  const double* jet(int j, int t) {
    if (traces_.data != nullptr)
      return traces_.at(j * traced + std::min(t, first_partials), first_);
    if (t >= rate_partial) return nullptr;
    const Index k = j * all_partials + t;
    if (is_zero_) return jets_.edit(k);
    if (jets_[k] == nullptr) {
      const Dense& table = modes.products(t);
      add_transposed_product(1.0, table.part(0, 0, table.rows(), modes.padded),
                             coefficients_[j].data(), jets_.edit(k));
    }
    return jets_[k];
  }

  const Formulation& formulation() const { return *formulation_; }
  bool is_law(int i) const { return material->sources[i].is_law; }

  /// Of equation i: a law's flux along axis `a`, or with `a` = d its source, or with 0 a strong
  /// form.
  const double* row(int i, int a) const {
    return rows_[material->sources[i].term].values(position(i, a));
  }

  /// Its slope in partial t of output j; null if that is zero.
  const double* slope(int i, int a, int j, int t) const {
    return slope_of_row(i, position(i, a), j, t);
  }

  /// The slope of what equation i stores, in output j or its derivative in time of that order less
  /// one.
  const double* storage_slope(int i, int j, int order) const {
    const int storage = material->sources[i].storage;
    return storage < 0 ? nullptr : slope_of_row(i, storage, j, order == 1 ? 0 : rate_partial);
  }

  /// A(i, a, j, b), minus the slope of the flux in the gradient, as a factor and an array.
  std::pair<double, const double*> diffusion(int i, int a, int j, int b) const {
    if (is_law(i)) return {-1, slope(i, a, j, 1 + b)};
    return {-material->sources[i].sign * formulation_->share(i, a, j, b),
            slope(i, 0, j, second_partial(a, b))};
  }

  /// The same for the speed along an axis at which equation i carries output j.
  std::pair<double, const double*> drift(int i, int a, int j) const {
    return {material->sources[i].sign, is_law(i) ? slope(i, a, j, 0) : slope(i, 0, j, 1 + a)};
  }

 private:
  int position(int i, int a) const {
    const Material::Source& source = material->sources[i];
    return source.row + a + (a == d && source.storage >= 0 ? 1 : 0);
  }

  const double* slope_of_row(int i, int row, int j, int t) const {
    const TermSlopes& rows = rows_[material->sources[i].term];
    return rows.has_slopes(row, j, t) ? rows.slopes(row, j, t) : nullptr;
  }

  const Formulation* formulation_ = nullptr;
  std::vector<Numbers> coefficients_;
  bool is_zero_ = false;  // as a linear problem's first guess is
  SparseArrays jets_;
  std::vector<TermSlopes> rows_;
  Block<const double> traces_;
  Index first_ = 0;
  BatchValues mean_{};
};

/// The normals at a batch of points. A component that is zero throughout is null.
struct Normals {
  SparseArrays components;
  const Place* given = nullptr;

  void take(const Rule& rule, Index first, Index count, double sign) {
    given = &rule.normals[first];
    components.reset(max_dimension);
    for (Index p = 0; p < count; ++p) {
      for (int a = 0; a < max_dimension; ++a) {
        if (given[p][a] != 0) components.edit(a)[p] = sign * given[p][a];
      }
    }
  }
  const double* operator[](int axis) const { return components[axis]; }

  /// An element's `dissipation` of an output, along the normal.
  double dissipation(const Element& element, int i, Index p) const {
    double sum = 0;
    for (int a = 0; a < max_dimension && !element.dissipation.empty(); ++a)
      sum += element.dissipation[i][a] * given[p][a] * given[p][a];
    return sum;
  }
};

/// One side's coefficients across a face.
class NormalParts {
 public:
  void take(const LocalState& state, const Normals& normals) {
    n_ = state.n;
    const int d = state.d;
    const Index count = state.modes.padded;
    for (SparseArrays* all : {&rows_, &columns_}) all->reset(Index{n_} * n_ * max_dimension);
    across_.reset(Index{n_} * n_);
    speeds_.reset(Index{n_} * n_);
    for (int k = 0; k < n_ * n_; ++k) {
      for (int a = 0; a < d; ++a) {
        for (int b = 0; b < d; ++b) {
          const auto [factor, entry] = state.diffusion(k / n_, a, k % n_, b);
          rows_.add(k * max_dimension + b, factor, entry, normals[a], count);
          columns_.add(k * max_dimension + a, factor, entry, normals[b], count);
        }
      }
      for (int b = 0; b < d; ++b)
        across_.add(k, 1, rows_[k * max_dimension + b], normals[b], count);
    }
    for (int k = 0; k < n_ * n_; ++k) {
      for (int a = 0; a < d && (k / n_ == k % n_ || state.formulation().structure.is_instant);
           ++a) {
        const auto [factor, entry] = state.drift(k / n_, a, k % n_);
        speeds_.add(k, factor, entry, normals[a], count);
      }
    }
    take_penalty(state, normals);
  }

  void take_penalty(const LocalState& state, const Normals& normals) {
    penalty.fill(0);
    for (Index p = 0; p < state.modes.count; ++p) {
      const bool is_same = p > 0 && normals.given[p] == normals.given[p - 1];
      penalty[p] = is_same ? penalty[p - 1]
                           : threshold::penalty_safety * state.element->trace *
                                 state.element->steepness(normals.given[p]);
    }
  }

  BatchValues penalty{};  // to be multiplied by `across`

  /// A(i, a, j, b) summed with the normal over a, over b, and over both.
  const double* row(int i, int j, int b) const { return rows_[(i * n_ + j) * max_dimension + b]; }
  const double* column(int i, int a, int j) const {
    return columns_[(i * n_ + j) * max_dimension + a];
  }
  const double* across(int i, int j) const { return across_[i * n_ + j]; }
  double across(int i, int j, Index p) const { return across_.at(i * n_ + j, p); }
  /// Along the normal.
  double speed(int i, Index p) const { return speeds_.at(i * n_ + i, p); }
  const double* speeds(int i, int j) const { return speeds_[i * n_ + j]; }

 private:
  int n_ = 0;
  SparseArrays rows_, columns_, across_, speeds_;
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
