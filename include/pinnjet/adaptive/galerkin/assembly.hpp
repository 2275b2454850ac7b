// The residual of the weak form and its Jacobian. Each element makes its own rows of both, so no
// two threads write to one block.
#pragma once

#include <pinnjet/adaptive/galerkin/weak_form.hpp>

#include <algorithm>
#include <optional>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// How strongly each equation depends on each output, in the elements' lowest modes.
class Couplings {
 public:
  Couplings() = default;
  Couplings(const BlockMatrix& matrix, int outputs, int dimension, bool is_transposed)
      : n_(outputs), sums_(Index{n_} * n_) {
    const Index low = Index{n_} * (1 + dimension);
    for (const std::vector<BlockMatrix::Entry>& row : matrix.rows) {
      for (Index k = 0; n_ > 1 && k < low * low; ++k) {
        const Index r = k / low, c = k % low;
        sums_[r % n_ * n_ + c % n_] +=
            std::abs(is_transposed ? row[0].values[c][r] : row[0].values[r][c]);
      }
    }
  }

  /// The size at which an output matters to an equation, beside the others of the given sizes.
  double natural(int output, const Numbers& sizes, int equation) const {
    double most = 0;
    for (int j = 0; j < n_ && sums_[equation * n_ + output] > 0; ++j) {
      if (j != output && (j != equation || equation == output))
        most = std::max(most, sizes[j] * sums_[equation * n_ + j] / sums_[equation * n_ + output]);
    }
    return most;
  }

 private:
  int n_ = 0;
  Numbers sums_;
};

class Assembly {
 public:
  /// With `live`, only of those elements and faces that are so, or are not.
  Assembly(const ElementMesh& mesh, const Workers& workers, std::optional<bool> live = {})
      : mesh_(mesh),
        live_(live),
        workers_(workers),
        n_(mesh.formulation.structure.outputs),
        rooms_(workers.count()) {
    matrix.rows.resize(mesh.elements.size());
    for (int k = 0; k < std::ssize(mesh.elements); ++k) {
      if (takes(mesh.elements[k].is_live)) matrix.rows[k].push_back({k});
      for (const auto& [f, side] : mesh.elements[k].faces) {
        if (!takes(mesh.faces[f].is_live)) continue;
        if (matrix.rows[k].empty()) matrix.rows[k].push_back({k});
        const int j = mesh.faces[f].elements[1 - side];
        const auto is_it = [&](const BlockMatrix::Entry& entry) { return entry.column == j; };
        if (j >= 0 && std::none_of(matrix.rows[k].begin(), matrix.rows[k].end(), is_it))
          matrix.rows[k].push_back({j});
      }
    }
  }

  BlockMatrix matrix;
  std::vector<Stiffness> stiffness;  // for each element and output, from the last Jacobian
  Numbers pin_gaps;                  // for the same, the most by which it misses a pin
  const LocatedTerm* not_finite = nullptr;
  double bare = 0;  // as in `WallRows`
  double rate = 0;  // as in `WeakForm`

  /// The residual at `x`, and the Jacobian too if that is asked for.
  Numbers residual(const Numbers& x, bool with_jacobian) {
    const auto booking = workers_.book(Activity::assembly);
    Numbers r(x.size());
    if (with_jacobian) stiffness.assign(mesh_.elements.size() * n_, {});
    pin_gaps.assign(mesh_.elements.size() * n_, 0);
    mesh_.share(std::ssize(mesh_.elements), [&](int worker, Index k) {
      add_element(static_cast<int>(k), x, with_jacobian, &r[mesh_.layout.starts[k]],
                  rooms_[worker]);
    });
    not_finite = nullptr;
    bare = 0;
    for (Room& room : rooms_) {
      if (room.form.not_finite != nullptr)
        not_finite = std::exchange(room.form.not_finite, nullptr);
      bare += std::exchange(room.form.wall.bare, 0);
    }
    return r;
  }

 private:
  struct Room {
    WeakForm form;
    Dense loads, trials, turned;
  };

  bool takes(bool is_live) const { return is_live == live_.value_or(is_live); }

  void add_element(int k, const Numbers& x, bool with_jacobian, double* r, Room& room) {
    const Element& element = mesh_.elements[k];
    const Index modes = element.set->size();
    WeakForm& form = room.form;
    form.rate = rate;
    std::vector<BlockMatrix::Entry>& row = matrix.rows[k];
    if (row.empty()) return;
    for (std::size_t c = 0; c < row.size() && with_jacobian; ++c)
      row[c].values.reset(mesh_.layout.size(k), mesh_.layout.size(row[c].column));
    room.loads.reset(n_, modes);
    form.own.enter(mesh_.formulation, element, &x[mesh_.layout.starts[k]]);
    const auto add_batch = [&](int neighbour) {
      add_loads(room);
      if (with_jacobian) add_slopes(room, 0, row[0].values);
      if (with_jacobian && neighbour >= 0) add_slopes(room, 1, matrix.at(k, neighbour));
    };
    for (Index first = 0; takes(element.is_live) && first < element.rule.size();
         first += ModeTables::batch) {
      form.take_volume(first, with_jacobian ? &stiffness[Index{k} * n_] : nullptr);
      add_batch(-1);
    }
    for (const auto& [f, side] : element.faces) {
      const Face& face = mesh_.faces[f];
      if (!takes(face.is_live)) continue;
      const int j = face.elements[1 - side];
      if (j >= 0)
        form.other.enter(mesh_.formulation, mesh_.elements[j], &x[mesh_.layout.starts[j]]);
      for (Index first = 0; first < face.rule.size(); first += ModeTables::batch) {
        form.take_face(mesh_.formulation, face, side, first);
        add_batch(j);
      }
      for (int i = 0; i < n_ && face.is_pin && form.not_finite == nullptr; ++i)
        pin_gaps[k * n_ + i] =
            std::max(pin_gaps[k * n_ + i], std::abs(form.wall.gaps.at(form.wall.entry(i), 0)));
    }
    for (Index m = 0; m < modes * n_; ++m) {
      const double* const loads = room.loads[m % n_];
      r[m] = element.is_cut ? dot(element.transform[m / n_], loads, modes) : loads[m / n_];
    }
    if (!with_jacobian) return;
    for (BlockMatrix::Entry& entry : row) transform_columns(entry, room);
    for (Index m = 0; m < modes * n_ && element.is_cut; ++m) {
      if (element.transform[m / n_][m / n_] == 0) row[0].values[m][m] = 1;
    }
  }

  void add_loads(Room& room) const {
    ModeTables& tables = room.form.own.modes;
    for (int k = 0; k < n_ * first_partials; ++k) {
      const double* const values = room.form.integrand.values[k];
      if (values == nullptr) continue;
      BatchValues weighted{};
      add_products(values, tables.weights.data(), weighted.data(), tables.count);
      const Dense& test = tables.products(k % first_partials);
      add_product(1.0, test.part(0, 0, test.rows(), tables.padded), weighted.data(),
                  room.loads[k / first_partials]);
    }
  }

  /// The columns are those of the products. A row's modes are orthonormal already, since to
  /// transform both afterwards would lose twice the digits.
  void add_slopes(Room& room, int side, const Dense& block) const {
    const Integrand& integrand = room.form.integrand;
    ModeTables &tests = room.form.own.modes,
               &trials = (side == 0 ? room.form.own : room.form.other).modes;
    const Index count = tests.padded;
    room.trials.reshape(block.columns(), count);
    for (int k = 0; k < n_ * first_partials; ++k) {
      const int i = k / first_partials, s = k % first_partials;
      bool is_zero = true;
      for (int c = 0; c < n_ * all_partials; ++c) {
        const int j = c / all_partials, t = c % all_partials;
        const double* const slopes = integrand.slopes[integrand.entry(i, s, side, j, t)];
        if (slopes == nullptr) continue;
        BatchValues weighted{};
        add_products(slopes, tests.weights.data(), weighted.data(), tests.count);
        if (weighted == BatchValues{}) continue;
        if (std::exchange(is_zero, false)) room.trials.reset(block.columns(), count);
        const Dense& table = trials.products(t);
        for (Index m = 0; m < table.rows(); ++m)
          add_products(weighted.data(), table[m], room.trials[m * n_ + j], count);
      }
      if (!is_zero)
        add_inner_products(tests.modes(s), room.trials, count, block[i], n_ * block.stride(),
                           room.turned);
    }
  }

  void transform_columns(BlockMatrix::Entry& entry, Room& room) const {
    const Element& element = mesh_.elements[entry.column];
    if (!element.is_cut) return;
    const Index size = entry.values.columns();
    Dense& turned = room.turned;
    turned.reset(size, size);
    for (Index m = 0; m < size; ++m) {
      for (Index k = m % n_; k <= m; k += n_) turned[k][m] = element.transform[m / n_][k / n_];
    }
    Dense own(entry.values.rows(), size);
    multiply<double>({entry.values[0], entry.values.stride(), turned[0], turned.stride(), own[0],
                      own.stride(), size, false},
                     own.rows(), size);
    entry.values = std::move(own);
  }

  const ElementMesh& mesh_;
  std::optional<bool> live_;
  const Workers& workers_;
  int n_;
  std::vector<Room> rooms_;
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
