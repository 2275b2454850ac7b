// The discrete problem on one mesh, as least squares: its residual, products with its Jacobian J,
// and a factor of JᵀJ. Its rows are the terms at their nodes, the jumps across faces, and the
// integral conditions.
#pragma once

#include <pinnjet/adaptive/algebra/frontal.hpp>
#include <pinnjet/adaptive/assembly/face_coupling.hpp>
#include <pinnjet/adaptive/assembly/regularisation.hpp>

#include <atomic>
#include <optional>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// A residual holds each group's rows, then each coupling's, and last one for each integral.
class System {
 public:
  /// The field must stay where it is, but its weights are not read.
  System(const Structure& structure, const PiecewiseField& field, std::vector<Group> all,
         const Workers& workers, double strictness, bool is_iterative)
      : structure(structure),
        field(field),
        workers(workers),
        is_iterative(is_iterative),
        couplings_(couplings_of(structure, field, strictness)),
        members_(field.size()) {
    Pattern pattern{field.starts, std::ssize(structure.maps), {}};
    Index rows = 0;
    for (Group& group : all) groups.emplace_back(std::move(group), field);
    share(std::ssize(groups), [&](int, Index g) {
      Rows& own = groups[g];
      if (!own.term->is_integral() && !own.term->is_soft())
        own.moments = moments_of(own.points, own.measures, strictness);
    });
    for (const Rows& own : groups) {
      place(own.chain, own.term->is_integral() ? 0 : own.count_with_moments(), pattern);
      firsts_.push_back(std::exchange(rows, rows + own.count_with_moments()));
    }
    for (const FaceCoupling& coupling : couplings_) {
      place({coupling.cells[0], coupling.cells[1]}, linked_rows(coupling), pattern);
      firsts_.push_back(std::exchange(rows, rows + coupling.count()));
    }
    for (const LocatedTerm& term : structure.terms) {
      if (!term.is_integral()) continue;
      std::vector<int> chain;
      for (int k = 0; k < field.size(); ++k) {
        if (field.cells[k].is_live()) chain.push_back(k);
      }
      place(chain, 1, pattern);
      integrals_.push_back({&term, rows++});
    }
    size_ = rows;
    frontal_.emplace(field.tree, std::move(pattern));
    for (const Cell& cell : field.cells) weights_.push_back(cell.is_live() ? weight_of(cell) : 0);
  }

  const Structure& structure;
  const PiecewiseField& field;
  const Workers& workers;
  /// Whether the factor joins cells only by the low modes of their faces, as in FETI-DP. It is then
  /// a mere preconditioner, but in space it costs little more than the cells' own factors.
  bool is_iterative;
  std::vector<Rows> groups;
  bool holds_unknowns = false;
  bool ignores_integrals = false;
  Regularisation regularisation;

  // From `equilibrate`.
  double deviation = 0;  // the size of a reading's row that is one standard deviation
  Numbers units;         // for each unknown, the change of θ that matters; 0 if none does

  Index size() const { return size_; }
  Index first_row(std::size_t group) const { return firsts_[group]; }

  /// What `prepare` and `factor` will allocate.
  double bytes() const {
    double numbers = 0;
    for (const Rows& rows : groups)
      numbers += static_cast<double>(rows.count() * (rows.term->seeds() + 8));
    for (const FaceCoupling& coupling : couplings_)
      numbers += 2.4 * static_cast<double>(coupling.count() * field.basis->size);
    return 8 * numbers + frontal_->bytes();
  }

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
    units.assign(structure.maps.size(), 0);
    for (std::size_t k = 0; k < units.size(); ++k) {
      Numbers along(field.weights.size());
      along[field.starts.back() + k] = 1;
      const Numbers column = apply(along);
      if (const double unit = 1 / typical(dot(column, column)); is_finite(unit))
        units[k] = 10 * unit;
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

  void factor() {
    const auto booking = workers.book(Activity::factorisation);
    for (Integral& integral : integrals_) {
      Numbers unit(size_);
      unit[integral.row] = 1;
      integral.slopes = transposed(unit);
    }
    std::vector<Dense> scratch(workers.count());
    frontal_->factor(workers, [&](int worker, int cell, const Frontal::AddRows& add) {
      for (const Member& member : members_[cell]) add_rows(cell, member, scratch[worker], add);
    });
  }

  /// (JᵀJ)⁻¹ v, for the Jacobian that was last factored.
  Numbers precondition(Numbers v) {
    frontal_->solve(workers, v);
    return v;
  }

  /// The same for the present Jacobian, by conjugate gradients. They also find the soft directions,
  /// which rounding hides from the factor.
  Numbers solve(Numbers load) {
    Numbers v(load.size()), search = precondition(load);
    double energy = dot(load, search), found = 0;
    for (int iteration = 0; iteration < 20; ++iteration) {
      const Numbers image = apply(search);
      const double length = energy / dot(image, image);
      if (!is_finite(length)) break;
      add_multiple(length, search.data(), v.data(), std::ssize(v));
      found += length * energy;
      if (length * energy < 1e-3 * found) break;
      add_multiple(-length, transposed(image).data(), load.data(), std::ssize(v));
      Numbers next = precondition(load);
      const double left = dot(load, next);
      add_multiple(left / std::exchange(energy, left), search.data(), next.data(), std::ssize(v));
      search.swap(next);
    }
    return v;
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
    workers.share(jobs, work, field.weights.size() > 400);
  }

 private:
  /// A cell's part in a group, a coupling or an integral, which are numbered in that order.
  struct Member {
    Index block;
    int side, sides;
    std::array<int, 2> links;
  };

  struct Integral {
    const LocatedTerm* term;
    Index row;
    double factor = 0;
    Numbers slopes{};
  };

  Index linked_rows(const FaceCoupling& coupling) const {
    return is_iterative ? coupling.coarse_count(field) : coupling.count();
  }

  void place(const std::vector<int>& chain, Index rows, Pattern& pattern) {
    const int sides = static_cast<int>(chain.size());
    for (int side = 0, before = -1; side < sides; ++side) {
      const int after = side + 1 < sides && rows > 0 ? static_cast<int>(pattern.links.size()) : -1;
      if (after >= 0) pattern.links.push_back({chain[side], chain[side + 1], rows});
      members_[chain[side]].push_back(
          {blocks_, side, sides, {std::exchange(before, after), after}});
    }
    ++blocks_;
  }

  /// Equilibration hides what a small cell does to the large ones through its highest derivatives.
  /// This gives half of that back, so that the sum of squares is like the operator's energy.
  double weight_of(const Cell& cell) const {
    return std::sqrt(steepness(cell) * cell.tile.bounds.share_of(field.bounds()));
  }

  /// A sliver's own modes are steep, so equilibration alone would make it a cheap leak.
  double thinness(const Cell& cell) const {
    double ratio = 1;
    for (int a = 0; a < structure.dimension; ++a) {
      if (structure.order(a) > 1)
        ratio = std::max(ratio, cell.tile.bounds.width(a) / cell.frame.width(a));
    }
    return std::pow(ratio, 1.5);
  }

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

  void add_rows(int cell, const Member& member, Dense& dense, const Frontal::AddRows& add) const {
    const double factor = std::sqrt(member.sides);
    const bool with_unknowns = member.side == 0 && !holds_unknowns;
    const Index unknowns = std::ssize(structure.maps), j = member.block - std::ssize(groups);
    if (j >= std::ssize(couplings_)) {
      const Numbers& slopes = integrals_[j - std::ssize(couplings_)].slopes;
      const Index own = field.starts[cell + 1] - field.starts[cell];
      dense.reset(1, own + unknowns);
      add_multiple(factor, &slopes[field.starts[cell]], dense[0], own);
      add_multiple(factor, slopes.data() + field.starts.back(), dense[0] + own, unknowns);
      add({dense.part(0, 0, 1, own), 0, with_unknowns ? dense[0] + own : nullptr, member.links});
    } else if (j >= 0) {
      const FaceCoupling& coupling = couplings_[j];
      const Index linked = linked_rows(coupling);
      dense.reset(coupling.count(), field.basis->size);
      for (Index i = 0; i < coupling.count(); ++i) {
        add_multiple((i < linked ? factor : 1) * coupling.factor,
                     coupling.rows(member.side).at(i, 0), dense[i], dense.columns());
      }
      const Index first = field.cells[cell].offsets[coupling.output] - field.starts[cell];
      add({dense.part(0, 0, linked, dense.columns()), first, nullptr, member.links});
      if (linked < dense.rows())
        add({dense.part(linked, 0, dense.rows() - linked, dense.columns()), first});
    } else if (const Rows& rows = groups[member.block]; !rows.term->is_integral()) {
      for (int e = 0; e < rows.term->count; ++e) add_rows(cell, member, rows, e, dense, add);
    }
  }

  void add_rows(int cell, const Member& member, const Rows& rows, int e, Dense& dense,
                const Frontal::AddRows& add) const {
    const double factor = std::sqrt(member.sides);
    const bool with_unknowns = member.side == 0 && !holds_unknowns && !rows.term->unknowns.empty();
    const Index unknowns = with_unknowns ? std::ssize(structure.maps) : 0;
    const Index moments = std::ssize(rows.moments);
    const auto [begin, end] = rows.reach(cell, e);
    Dense left(moments, rows.size()), sums(moments, end - begin);
    for (Index k = 0; k < moments; ++k) std::copy_n(rows.moments[k].data(), rows.size(), left[k]);
    Numbers more_sums(moments * unknowns);
    for (Index first = 0; first < rows.size(); first += gram_depth) {
      const Index count = std::min(gram_depth, rows.size() - first);
      dense.reshape(count, end - begin + max_modes);
      const Block<double> block = dense.part(0, 0, count, end - begin);
      rows.write(cell, e, first, factor, block);
      const Numbers more =
          rows.unknown_columns(e, first, with_unknowns ? count : 0, factor, unknowns);
      add({block, begin, with_unknowns ? more.data() : nullptr, member.links,
           e * rows.size() + first});
      if (moments == 0) continue;
      multiply<double>({left[0] + first, left.stride(), dense[0], dense.stride(), sums[0],
                        sums.stride(), count, true},
                       moments, end - begin);
      for (Index i = 0; with_unknowns && i < moments * count; ++i) {
        add_multiple(left[i / count][first + i % count], &more[i % count * unknowns],
                     &more_sums[i / count * unknowns], unknowns);
      }
    }
    if (moments == 0) return;
    add({sums.part(0, 0, moments, end - begin), begin, with_unknowns ? more_sums.data() : nullptr,
         member.links, rows.count() + e * moments});
  }

  std::vector<FaceCoupling> couplings_;
  std::vector<Integral> integrals_;
  std::vector<std::vector<Member>> members_;  // of each cell
  std::vector<Index> firsts_;                 // the first row of each group and coupling
  Index size_ = 0, blocks_ = 0;
  Numbers weights_;  // of each cell's rows
  std::optional<Frontal> frontal_;
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
