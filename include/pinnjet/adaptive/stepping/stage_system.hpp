// The equations of a slab's stages on one mesh, and an approximate inverse of their Jacobian.
//
// That Jacobian is D ⊗ M + I ⊗ K, for Radau's matrix D over the slab's length. Only one matrix of
// space is factored, S = σ M + K, and it serves for as long as the mesh does and σ is near the
// eigenvalues d of D. For each of those,
//
//   (d M + K)⁻¹ ≈ S⁻¹ − (1 − σ/d) σ S⁻¹ M S⁻¹,
//
// which is exact for the slowest modes of space and for the stiffest. It is Brugnano's blended
// iteration. All stages pass through the factor together. An equation of second order in time is a
// system for u and its rate, and the rate is eliminated in each solve.
#pragma once

#include <pinnjet/adaptive/algebra/block_solver.hpp>
#include <pinnjet/adaptive/fit/refiner.hpp>
#include <pinnjet/adaptive/galerkin/assembly.hpp>
#include <pinnjet/adaptive/stepping/inertia.hpp>
#include <pinnjet/adaptive/stepping/live_parts.hpp>

#include <optional>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// Its vectors have a row for each stage, in the layout of the mesh, and for an equation of second
/// order as many more for the rates.
class StageSystem {
 public:
  StageSystem(const Evolution& evolution, const std::vector<HpTile>& tiles, WallFinder& walls,
              WallFinder& inner, const Radau& radau, const Workers& workers, double memory)
      : mesh(*evolution.formulation, tiles, walls, inner, workers),
        evolution_(evolution),
        radau_(radau),
        workers_(workers),
        memory_(memory),
        n_(evolution.space.outputs),
        size_(mesh.layout.size()),
        stages_(radau.stages * size_) {
    const bool has_live_faces = evolution.has_live_faces();
    for (Element& element : mesh.elements) {
      for (const LocatedTerm* term : mesh.formulation.materials[element.material].terms)
        element.is_live = element.is_live || evolution.is_live(*term);
      volume += element.volume;
    }
    find_shares();
    for (Face& face : mesh.faces) {
      face.is_live = has_live_faces;
      for (const Applied& own : face.conditions)
        face.is_live = face.is_live || evolution.is_live(*own.term);
    }
  }

  ElementMesh mesh;
  double volume = 0;
  Numbers shares;  // of each element: in the domain, or among the readings if that is more
  std::vector<Inertia> inertia;  // of each element
  Couplings couplings;
  double rate = 0;  // σ; 0 if there is no factor
  double bare = 0;  // as in `WallRows`
  const LocatedTerm* not_finite = nullptr;

  bool is_linearised() const { return !inertia.empty(); }

  /// Frees all but the mesh.
  void release() {
    solver_.reset();
    live_parts_.reset();
    for (BlockMatrix* part : {&constant_, &live_, &wall_masses_, &matrix_}) *part = {};
  }

  /// At one state and time. The constant parts are assembled only the first time.
  void linearise(const Numbers& u, double t) {
    const auto booking = workers_.book(Activity::assembly);
    const bool is_first = !is_linearised();
    retime(t);
    inertia.resize(mesh.elements.size());
    std::vector<LocalState> states(workers_.count());
    mesh.share(std::ssize(inertia), [&](int worker, Index k) {
      Element& element = mesh.elements[k];
      if (!is_first && !element.is_live) return;
      states[worker].enter(mesh.formulation, element, &u[mesh.layout.starts[k]]);
      inertia[k] = Inertia(states[worker]);
      if (is_first) element.dissipation = inertia[k].dissipation(element, evolution_.slicer.span());
    });
    not_finite = nullptr;
    if (is_first) {
      anchor_ = u;
      constant_ = assembled(u, false, 0, &at_anchor_);
      live_parts_.emplace(evolution_, mesh, radau_, workers_);
    }
    live_ = assembled(u, true, 0);
    const auto reads_rate = [&](const LocatedTerm* term) { return evolution_.reads_rate(*term); };
    if (std::any_of(mesh.formulation.conditions.begin(), mesh.formulation.conditions.end(),
                    reads_rate))
      find_wall_masses(u);
    rate = 0;
  }

  /// Whether a constant in a multiplier changes no residual, as with a pressure between walls.
  bool leaves_free(int output) const {
    constexpr double rounding = 1e-5;  // or the quadrature of a cut element
    Numbers sums(size_), sizes(size_);
    for (const BlockMatrix* part : {&constant_, &live_}) {
      for (int k = 0; k < std::ssize(part->rows); ++k) {
        for (const auto& [j, block] : part->rows[k]) {
          for (Index m = 0; m < block.columns(); ++m) {
            const double entry =
                block[output][m] / (mesh.elements[j].is_cut ? mesh.elements[j].transform[0][0] : 1);
            sums[mesh.layout.starts[k] + m] += m % n_ == output ? 0 : entry;
            sizes[mesh.layout.starts[k] + m] += m % n_ == output ? 0 : std::abs(entry);
          }
        }
      }
    }
    return dot(sums, sums) <= rounding * rounding * dot(sizes, sizes);
  }

  /// The outputs in `floating` are held at one place, since nothing else fixes their level.
  void factor(double sigma, const std::vector<int>& floating) {
    const auto booking = workers_.book(Activity::factorisation);
    solver_.reset();
    rate = sigma;
    matrix_.rows.resize(mesh.elements.size());
    mesh.share(std::ssize(mesh.elements),
               [&](int /*worker*/, Index k) { make_row(static_cast<int>(k)); });
    couplings = Couplings(matrix_, n_, evolution_.space.dimension, true);
    const auto largest =
        std::max_element(mesh.elements.begin(), mesh.elements.end(),
                         [](const Element& a, const Element& b) { return a.volume < b.volume; });
    for (const int j : floating) matrix_.rows[largest - mesh.elements.begin()][0].values[j][j] *= 2;
    std::vector<Layout> coarser;
    const int d = evolution_.space.dimension;
    for (const Index modes :
         {(d + 1) * (d + 2) / 2, d + 1}) {  // up to degree 2, and up to degree 1
      if (d > 1) coarser.push_back(mesh.layout_of([=](const ModeSet&) { return modes; }));
    }
    solver_.emplace(matrix_, mesh.layout, coarser, Numbers(n_, 1), memory_ / 2, workers_,
                    worth_of_factor());
    constexpr double matrices = 2.5;  // the parts, their sum and their padding
    const double bytes =
        solver_->bytes() + matrices * sizeof(double) * matrix_.entries(mesh.layout);
    if (bytes > memory_) throw OutOfMemory{bytes};
    solver_->factor();
    solver_->round();
  }

  void begin(double from, double to) {
    const auto booking = workers_.book(Activity::assembly);
    length_ = to - from;
    live_parts_->begin(from, to);
  }

  /// `start` has a row for the solution at the slab's start, and one for any rate.
  Numbers residual(const Numbers& x, const Numbers& start) {
    const bool has_rates = evolution_.order == 2;
    const Several all{radau_.stages, size_, size_};
    Numbers r(x.size());
    changes_.resize(x.size());
    rates_.resize(x.size());
    const StageValues values{
        {x.data(), has_rates ? &x[stages_] : rates_.data(), has_rates ? &rates_[stages_] : nullptr},
        {start.data(), has_rates ? &start[size_] : nullptr}};
    share([&](int worker, int k, Index first, Index size) {
      for (Index row = 0; row < std::ssize(x) / size_; ++row) {
        const double *const own = &x[row * size_ + first],
                            *const from = &start[row / radau_.stages * size_ + first];
        for (Index m = 0; m < size; ++m) changes_[row * size_ + first + m] = own[m] - from[m];
        std::fill_n(&rates_[row * size_ + first], size, 0.0);
      }
      for (Index level = 0; level < std::ssize(x); level += stages_)
        add_combined(1 / length_, radau_.derivative, &changes_[level + first],
                     &rates_[level + first], size, size_);
      for (Index at = first; at < stages_; at += size_) {
        for (Index m = 0; m < size; ++m) changes_[at + m] = x[at + m] - anchor_[first + m];
        for (Index m = 0; m < size && has_rates; ++m)
          r[stages_ + at + m] = rates_[at + m] - x[stages_ + at + m];
      }
      live_parts_->trace(worker, k, values);
    });
    share([&](int worker, int k, Index first, Index size) {
      for (Index at = first; at < stages_; at += size_)
        std::copy_n(&at_anchor_[first], size, &r[at]);
      for (const auto& [j, block] : constant_.rows[k])
        add_applied(true, 1, block.part(0, 0, block.rows(), size), &changes_[mesh.layout.starts[j]],
                    &r[first], all);
      for (int order = 1; order <= evolution_.order && !mesh.elements[k].is_live; ++order)
        inertia[k].masses[order - 1].add_product(1, n_, size, values.stages[order] + first,
                                                 &r[first], all);
      live_parts_->add(worker, k, values, r.data());
    });
    not_finite = live_parts_->not_finite();
    return r;
  }

  /// What to subtract from the stages, for that residual.
  Numbers correction(Numbers r) const {
    Numbers first_solve = solve(std::move(r));
    Numbers load(first_solve.size());
    const bool has_rates = evolution_.order == 2;
    share([&](int /*worker*/, int k, Index first, Index size) {
      add_mass(k, evolution_.order, 1, &first_solve[(has_rates ? stages_ : 0) + first],
               &load[first]);
      for (Index at = first; at < stages_ && has_rates; at += size_)
        std::copy_n(&first_solve[at], size, &load[stages_ + at]);
    });
    const Numbers second = solve(std::move(load));
    Tableau blend = radau_.integral;
    for (int k = 0; k < radau_.stages * radau_.stages; ++k) {
      double& entry = blend[k / radau_.stages][k % radau_.stages];
      entry = rate * length_ * entry - (k / radau_.stages == k % radau_.stages ? 1 : 0);
    }
    share([&](int /*worker*/, int /*k*/, Index first, Index size) {
      for (Index at = first; at < std::ssize(second); at += stages_)
        add_combined(rate, blend, &second[at], &first_solve[at], size, size_);
    });
    return first_solve;
  }

  /// S⁻¹ of any number of rows.
  Numbers solve_in_space(Numbers r) const { return solver_->precondition(std::move(r), true); }

  /// Calls work(worker, element, its first unknown, their number).
  template <std::invocable<int, int, Index, Index> Work>
  void share(const Work& work) const {
    constexpr Index together = 4;  // elements, so that threads seldom write to one cache line
    const Index count = std::ssize(mesh.elements);
    workers_.share(
        ceil_div(count, together),
        [&](int worker, Index job) {
          for (int k = static_cast<int>(job * together); k < std::min(count, (job + 1) * together);
               ++k)
            work(worker, k, mesh.layout.starts[k], mesh.layout.size(k));
        },
        size_ > threshold::parallel_weights / 2);
  }

 private:
  void find_shares() {
    shares.resize(mesh.elements.size());
    for (const LocatedTerm& term : evolution_.space.terms) {
      for (Index i = 0; term.kind == LocatedTerm::readings && i < term.probes.size(); ++i)
        shares[mesh.nearest(evolution_.slicer.place_in(term.probes.coordinates, i))] +=
            1 / static_cast<double>(term.probes.size());
    }
    for (std::size_t k = 0; k < shares.size(); ++k)
      shares[k] = std::max(shares[k], mesh.elements[k].volume / volume);
  }

  /// What a whole factor may cost, as `BlockSolver` takes it. An incomplete one does as well where
  /// the mass outweighs all else.
  double worth_of_factor() const {
    constexpr double each = 200, least = 300, most = 2000;
    double logarithms = 0;
    for (std::size_t k = 0; k < inertia.size(); ++k) {
      double stiffness = 0;
      for (int j = 0; j < n_; ++j)
        stiffness = std::max(
            stiffness,
            std::abs(matrix_.rows[k][0].values[j][j]) /
                (inertia[k].mass(j) * mesh.elements[k].volume *
                     std::pow(
                         std::abs(rate),
                         mesh.formulation.materials[mesh.elements[k].material].sources[j].in_time) +
                 tiny));
      logarithms +=
          std::log(std::min(each * stiffness, most * most)) / static_cast<double>(inertia.size());
    }
    return std::clamp(std::exp(logarithms), least, most);
  }

  void retime(double t) {
    const auto renew = [&](const LocatedTerm& term, Matrix& table) {
      if (evolution_.of(term).moves() && !evolution_.of(term).has_constant_slopes())
        table = evolution_.at_times(term, table, std::span(&t, 1));
    };
    const auto renew_all = [&](const Element& element, std::vector<Matrix>& tables) {
      for (std::size_t k = 0; k < tables.size(); ++k)
        renew(*mesh.formulation.materials[element.material].terms[k], tables[k]);
    };
    for (Element& element : mesh.elements) renew_all(element, element.tables);
    for (Face& face : mesh.faces) {
      for (int side = 0; side < 2 && face.is_live && face.elements[side] >= 0; ++side)
        renew_all(mesh.elements[face.elements[side]], face.tables[side]);
      for (std::size_t c = 0; c < face.conditions.size(); ++c)
        renew(*face.conditions[c].term, face.condition_tables[c]);
    }
  }

  /// The Jacobian of the live parts or of the others, with each block transposed in its place.
  BlockMatrix assembled(const Numbers& u, bool live, double of_rates, Numbers* residual = nullptr) {
    Assembly assembly(mesh, workers_, live);
    assembly.rate = of_rates;
    Numbers own = assembly.residual(u, true);
    if (residual != nullptr) residual->swap(own);
    if (assembly.not_finite != nullptr) not_finite = assembly.not_finite;
    bare += assembly.bare;
    mesh.share(std::ssize(mesh.elements), [&](int /*worker*/, Index k) {
      std::vector<BlockMatrix::Entry>& row = assembly.matrix.rows[k];
      for (BlockMatrix::Entry& entry : row) {
        const Dense block = std::exchange(
            entry.values, Dense(round_up(entry.values.columns(), grain), entry.values.rows()));
        entry.values.reshape(block.columns(), block.rows());
        transpose<double>(block.part(0, 0, block.rows(), block.columns()), entry.values[0],
                          entry.values.stride());
      }
    });
    return std::move(assembly.matrix);
  }

  void find_wall_masses(const Numbers& u) {
    const double trial = 1 / evolution_.slicer.span();
    wall_masses_ = assembled(u, true, trial);
    for (std::size_t k = 0; k < live_.rows.size(); ++k) {
      wall_masses_.rows[k].resize(std::min<std::size_t>(wall_masses_.rows[k].size(), 1));
      for (const auto& [j, block] : wall_masses_.rows[k]) {
        for (Index r = 0; r < block.rows(); ++r) {
          for (Index c = 0; c < block.columns(); ++c)
            block[r][c] = (block[r][c] - live_.rows[k][0].values[r][c]) / trial;
        }
      }
    }
  }

  void add_mass(int k, int order, double factor, const double* x, double* y) const {
    const Several all{radau_.stages, size_, size_};
    const Index size = mesh.layout.size(k);
    inertia[k].masses[order - 1].add_product(factor, n_, size, x, y, all);
    if (order == 1 && !wall_masses_.rows.empty() && !wall_masses_.rows[k].empty())
      add_applied(true, factor, wall_masses_.rows[k][0].values.part(0, 0, size, size), x, y, all);
  }

  /// Of the transpose of S.
  void make_row(int k) {
    std::vector<BlockMatrix::Entry>& row = matrix_.rows[k];
    const auto add = [&](int j, double factor, const Dense* block) {
      auto entry = std::find_if(row.begin(), row.end(),
                                [&](const BlockMatrix::Entry& own) { return own.column == j; });
      if (entry == row.end())
        entry = row.insert(entry, {j, Dense(mesh.layout.size(k), mesh.layout.size(j))});
      for (Index r = 0; block != nullptr && r < block->rows(); ++r)
        add_multiple(factor, (*block)[r], entry->values[r], block->columns());
    };
    for (BlockMatrix::Entry& entry : row)
      entry.values.reset(entry.values.rows(), entry.values.columns());
    add(k, 0, nullptr);
    for (const BlockMatrix* part : {&constant_, &live_, &wall_masses_}) {
      for (std::size_t c = 0; !part->rows.empty() && c < part->rows[k].size(); ++c) {
        const int j = part->rows[k][c].column;
        add(j, part == &wall_masses_ ? rate : 1, &part->at(j, k));
      }
    }
    for (int order = 1; order <= evolution_.order; ++order)
      inertia[k].masses[order - 1].add_transposed(std::pow(rate, order), n_, row[0].values);
  }

  /// With σ in place of each derivative in time. For rates v, the rows that say so are σ u − v.
  Numbers solve(Numbers r) const {
    if (evolution_.order == 1) return solve_in_space(std::move(r));
    Numbers load(r.begin(), r.begin() + stages_);
    share([&](int /*worker*/, int k, Index first, Index /*size*/) {
      add_mass(k, 1, 1, &r[stages_ + first], &load[first]);
      add_mass(k, 2, rate, &r[stages_ + first], &load[first]);
    });
    const Numbers u = solve_in_space(std::move(load));
    for (Index m = 0; m < stages_; ++m) r[stages_ + m] = rate * (r[m] = u[m]) - r[stages_ + m];
    return r;
  }

  const Evolution& evolution_;
  const Radau& radau_;
  const Workers& workers_;
  double memory_;
  int n_;
  Index size_, stages_;  // the length of a row, and of one for each stage
  double length_ = 0;

  // The constant parts' residual is `at_anchor_` + `constant_` (u − `anchor_`).
  BlockMatrix constant_, live_, wall_masses_, matrix_;
  Numbers anchor_, at_anchor_;
  std::optional<LiveParts> live_parts_;
  std::optional<BlockSolver> solver_;
  Numbers changes_, rates_;
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
