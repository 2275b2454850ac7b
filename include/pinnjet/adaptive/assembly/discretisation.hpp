// The problem on one mesh, as least squares: its residual, and products with its Jacobian J.
//
// The rows come in blocks: each group of collocation points, then each coupling across a face, and
// last one row for each integral condition. The columns are the weights of the `PiecewiseField`.
#pragma once

#include <pinnjet/adaptive/assembly/face_coupling.hpp>
#include <pinnjet/adaptive/assembly/regularisation.hpp>

#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

class Discretisation {
 public:
  /// The field must stay where it is, but its weights are not read.
  Discretisation(const Structure& structure, const PiecewiseField& field, std::vector<Group> all,
                 const Workers& workers, double strictness)
      : structure(structure),
        field(field),
        workers(workers),
        couplings_(couplings_of(structure, field, strictness)),
        members_(field.size()) {
    Index rows = 0;
    for (Group& group : all) groups.emplace_back(std::move(group), field);
    share(std::ssize(groups), [&](int, Index g) {
      Rows& own = groups[g];
      if (!own.term->is_integral() && !own.term->is_soft())
        own.moments = moments_of(own.points, own.measures, strictness);
    });
    for (const Rows& own : groups) {
      add_block(own.chain);
      firsts_.push_back(std::exchange(rows, rows + own.count_with_moments()));
    }
    for (const FaceCoupling& coupling : couplings_) {
      add_block({coupling.cells[0], coupling.cells[1]});
      firsts_.push_back(std::exchange(rows, rows + coupling.count()));
    }
    for (const LocatedTerm& term : structure.terms) {
      if (!term.is_integral()) continue;
      std::vector<int> chain;
      for (int k = 0; k < field.size(); ++k) {
        if (field.cells[k].is_live()) chain.push_back(k);
      }
      add_block(chain);
      integrals_.push_back({&term, rows++});
    }
    size_ = rows;
    for (const Cell& cell : field.cells) weights_.push_back(cell.is_live() ? weight_of(cell) : 0);
  }

  const Structure& structure;
  const PiecewiseField& field;
  const Workers& workers;
  std::vector<Rows> groups;
  bool holds_unknowns = false;
  bool ignores_integrals = false;
  Regularisation regularisation;

  // From `equilibrate`.
  double deviation = 0;  // the size of a reading's row that is one standard deviation
  Numbers units;         // for each unknown, the change of θ that matters; 0 if none does

  Index size() const { return size_; }
  Index first_row(std::size_t group) const { return firsts_[group]; }

  void prepare() {
    FaceCoupling::Known known;
    for (FaceCoupling& coupling : couplings_) coupling.share_rows(field, known);

    for_each_block([](Rows& rows, Index) { rows.prepare(); },
                   [&](FaceCoupling& coupling, Index) { coupling.prepare(field); });
  }

  /// Takes the residuals and the Jacobian at `x`. Returns a term that is not finite there, if any.
  const LocatedTerm* linearise(const Numbers& x) {
    std::vector<char> finite(groups.size());
    share(std::ssize(groups), [&](int, Index g) {
      finite[g] = static_cast<char>(groups[g].linearise(x, structure.maps));
    });
    const auto bad = std::find(finite.begin(), finite.end(), 0);
    return bad == finite.end() ? nullptr : groups[bad - finite.begin()].term;
  }

  /// Scales the rows for the present Jacobian, and outputs of the given sizes.
  void equilibrate(const Numbers& scales) {
    const auto least = [&](const auto& cells) {
      double weight = infinity;
      for (const int k : cells) weight = std::min(weight, weights_[k]);
      return weight;
    };
    for_each_block(
        [&](Rows& rows, Index) {
          rows.equilibrate(scales, least(rows.chain) * thinness(field.cells[rows.chain[0]]));
        },
        [&](FaceCoupling& coupling, Index) {
          coupling.factor = least(coupling.cells) / scales[coupling.output];
        });
    for (Integral& integral : integrals_) {
      double size = 0;
      for (const Rows& rows : groups) {
        for (Index i = 0; rows.term == integral.term && i < rows.count(); ++i) {
          if (rows.inverse_sizes[i] > 0) size += std::abs(rows.factors[i]) / rows.inverse_sizes[i];
        }
      }
      size = size > 0 ? size : std::abs(integral.term->spec.integral);
      const bool counts = size > 0 && !ignores_integrals;
      integral.factor = counts ? std::sqrt(dot(weights_, weights_) / field.size()) / size : 0;
    }
    if (structure.has_readings())
      deviation =
          regularisation.weigh(groups, field, std::sqrt(dot(weights_, weights_)) / softness());
    constexpr double unit_residual = 10;  // that a change of one unit makes
    units.assign(structure.maps.size(), 0);
    for (std::size_t k = 0; k < units.size(); ++k) {
      Numbers along(field.weights.size());
      along[field.starts.back() + k] = 1;
      const Numbers column = apply(along);
      if (const double unit = 1 / typical(dot(column, column)); is_finite(unit))
        units[k] = unit_residual * unit;
    }
  }

  /// How many times less the equations resist a change that is smooth over the whole mesh than
  /// one of the same size in each cell.
  double softness() const {
    double smooth = 0;
    for (int k = 0; k < field.size(); ++k)
      smooth += std::pow(weights_[k] / steepness(field.cells[k]), 2);
    return std::sqrt(dot(weights_, weights_) / smooth);
  }

  /// Sets the rows of readings and priors to zero.
  Numbers hard_part(Numbers r) const {
    for (std::size_t g = 0; g < groups.size(); ++g) {
      if (groups[g].term->is_soft()) std::fill_n(&r[firsts_[g]], groups[g].count(), 0.0);
    }
    return r;
  }

  /// Makes the problem one that `x` solves when `share` is 0, and the true one when it is 1.
  void weaken(const Numbers& x, double share) {
    linearise(x);
    for (Rows& rows : groups) {
      if (rows.term->is_integral()) continue;
      rows.origin.assign(rows.count(), 0);
      add_multiple(1 - share, rows.residuals.data(), rows.origin.data(), rows.count());
    }
  }

  /// The weighted residual at the `x` of the last linearisation.
  Numbers residual(const Numbers& x) {
    return assemble(x, true, [](const Rows& rows, double* out) {
      add_products(rows.factors.data(), rows.residuals.data(), out, rows.count());
    });
  }

  /// J v.
  Numbers apply(const Numbers& v) {
    return assemble(v, false, [&](const Rows& rows, double* out) { rows.apply(v, out); });
  }

  /// Jᵀ r.
  Numbers transposed(Numbers r) {
    for (const Integral& integral : integrals_) {
      for (std::size_t g = 0; g < groups.size(); ++g) {
        if (groups[g].term != integral.term) continue;
        std::fill_n(&r[firsts_[g]], groups[g].count(), integral.factor * r[integral.row]);
      }
    }
    const Index unknowns = std::ssize(structure.maps);
    Numbers out(field.weights.size()), own_unknowns(field.size() * unknowns);
    share(field.size(), [&](int, Index job) {
      const int cell = static_cast<int>(job);
      for (const Member& member : members_[cell]) {
        const Index j = member.block - std::ssize(groups);
        if (j < 0) {
          groups[member.block].add_transposed(cell, &r[firsts_[member.block]], out,
                                              own_unknowns.data() + cell * unknowns);
        } else if (j < std::ssize(couplings_)) {
          const FaceCoupling& coupling = couplings_[j];
          add_transposed_product(coupling.factor, coupling.rows(member.side),
                                 &r[firsts_[member.block]],
                                 &out[field.cells[cell].offsets[coupling.output]]);
        }
      }
    });
    for (int k = 0; k < field.size() && !holds_unknowns; ++k) {
      add_multiple(1, own_unknowns.data() + k * unknowns, out.data() + field.starts.back(),
                   unknowns);
    }
    return out;
  }

  /// At the last linearisation, for the first integral whose target is not zero.
  double first_integral_over_target() const {
    double sum = 0;
    for (const Integral& integral : integrals_) {
      if (integral.term->spec.integral == 0) continue;
      for (const Rows& rows : groups) {
        if (rows.term == integral.term) sum += dot(rows.factors, rows.residuals);
      }
      return sum / integral.term->spec.integral;
    }
    return sum;
  }

  /// A sum of squares of rows, as the size of a typical equilibrated residual.
  double typical(double squares) const { return std::sqrt(squares / dot(weights_, weights_)); }

  /// For each cell, the squares of the equilibrated jumps across its faces.
  Numbers jumps(const Numbers& r) const {
    Numbers squares(field.size());
    for (std::size_t j = 0; j < couplings_.size(); ++j) {
      const double* const own = &r[firsts_[groups.size() + j]];
      const auto [a, b] = couplings_[j].cells;
      const double sum =
          dot(own, own, couplings_[j].count()) / std::pow(std::min(weights_[a], weights_[b]), 2);
      squares[a] += sum / 2;
      squares[b] += sum / 2;
    }
    return squares;
  }

  /// The flux that couplings lose, as a relative change of the solution. A thin cell's own modes
  /// are so steep that this hardly shows in its rows.
  double lost_flux(const Numbers& r) const {
    double sum = 0;
    for (std::size_t j = 0; j < couplings_.size(); ++j) {
      const auto [a, b] = couplings_[j].cells;
      sum += couplings_[j].lost_flux(field, &r[firsts_[groups.size() + j]]) /
             std::min(weights_[a], weights_[b]);
    }
    return sum;
  }

  /// The equilibrated misfit of each integral condition.
  std::vector<std::pair<const LocatedTerm*, double>> integral_misfits(const Numbers& r) const {
    std::vector<std::pair<const LocatedTerm*, double>> all;
    for (const Integral& integral : integrals_) {
      all.emplace_back(integral.term, typical(field.size() * std::pow(r[integral.row], 2)));
    }
    return all;
  }

  void share(Index jobs, const std::function<void(int, Index)>& work) const {
    workers.share(jobs, work, std::ssize(field.weights) > threshold::parallel_weights);
  }

 protected:
  /// A cell's part in a block: its place among the cells that the block reads.
  struct Member {
    Index block;
    int side;
  };

  struct Integral {
    const LocatedTerm* term;
    Index row;
    double factor = 0;
  };

  std::vector<FaceCoupling> couplings_;
  std::vector<Integral> integrals_;
  std::vector<std::vector<int>> chains_;      // for each block, the cells that it reads
  std::vector<std::vector<Member>> members_;  // of each cell

 private:
  void add_block(const std::vector<int>& chain) {
    for (int side = 0; side < std::ssize(chain); ++side)
      members_[chain[side]].push_back({std::ssize(chains_), side});
    chains_.push_back(chain);
  }

  /// Equilibration hides what a small cell does to the large ones through its highest derivatives.
  /// This gives half of that back, so that the sum of squares is like the operator's energy.
  double weight_of(const Cell& cell) const {
    return std::sqrt(steepness(cell) * cell.tile.bounds.share_of(field.bounds()));
  }

  /// A sliver's own modes are steep, so equilibration alone would make it a cheap leak.
  double thinness(const Cell& cell) const {
    constexpr double power = 1.5;  // two from a second derivative, less a half from its volume
    double ratio = 1;
    for (int a = 0; a < structure.dimension; ++a) {
      if (structure.order(a) > 1)
        ratio = std::max(ratio, cell.tile.bounds.width(a) / cell.frame.width(a));
    }
    return std::pow(ratio, power);
  }

  /// How many times larger a cell's highest derivatives are than those of the whole mesh.
  double steepness(const Cell& cell) const {
    double steepest = 1;
    for (int a = 0; a < structure.dimension; ++a) {
      const double ratio = field.bounds().width(a) / cell.tile.bounds.width(a);
      steepest = std::max(steepest, std::pow(ratio, structure.order(a)));
    }
    return steepest;
  }

  void for_each_block(const std::function<void(Rows&, Index)>& of_group,
                      const std::function<void(FaceCoupling&, Index)>& of_coupling) {
    share(std::ssize(firsts_), [&](int, Index b) {
      const Index j = b - std::ssize(groups);
      j < 0 ? of_group(groups[b], firsts_[b]) : of_coupling(couplings_[j], firsts_[b]);
    });
  }

  /// A vector of rows. Couplings are linear, and an integral sums what its groups give.
  Numbers assemble(const Numbers& x, bool with_targets,
                   const std::function<void(const Rows&, double*)>& of_group) {
    Numbers out(size_);
    for_each_block(
        [&](Rows& rows, Index first) {
          of_group(rows, &out[first]);
          rows.append_moments(&out[first]);
        },
        [&](FaceCoupling& coupling, Index first) {
          for (int side = 0; side < 2; ++side) {
            const double* const own =
                &x[field.cells[coupling.cells[side]].offsets[coupling.output]];
            add_product(coupling.factor, coupling.rows(side), own, &out[first]);
          }
        });
    for (const Integral& integral : integrals_) {
      double sum = with_targets ? -integral.term->spec.integral : 0;
      for (std::size_t g = 0; g < groups.size(); ++g) {
        for (Index i = 0; groups[g].term == integral.term && i < groups[g].count(); ++i) {
          sum += std::exchange(out[firsts_[g] + i], 0);
        }
      }
      out[integral.row] = integral.factor * sum;
    }
    return out;
  }

  std::vector<Index> firsts_;  // the first row of each group and coupling
  Index size_ = 0;
  Numbers weights_;  // of each cell's rows
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
