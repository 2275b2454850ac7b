// A loss as one vector r with loss = r·r, and the Jacobian J = ∂r/∂θ.
//
// The reverse sweep of a tile gives the rows of J for its points if it does not sum over them. J is
// never whole in memory: a few tiles at a time fill a panel, which holds Jᵀ, one row a parameter.
#pragma once

#include <pinnjet/backend/dense.hpp>
#include <pinnjet/pde/loss/jacobian_kernels.hpp>
#include <pinnjet/pde/loss/loss.hpp>

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

namespace pinnjet::detail {

enum class Weighting {
  as_in_loss,  // an integral or slope recovery adds one entry: the root of its weighted loss
  none,        // the plain residuals of the squared terms alone, as in the NTK
};

/// Each rank has the entries of its own points. Vectors and matrices are in double, and in the
/// backend's memory. Entries that only fill up a tile are 0, as are their rows of J.
template <std::floating_point T, Backend B>
class Jacobian {
 public:
  /// With `free_only`, frozen parameters have no columns; otherwise theirs are 0.
  PINNJET_COLD explicit Jacobian(Loss<T, B>& loss, Weighting weighting = Weighting::as_in_loss,
                                 bool free_only = false)
      : loss_(loss), weighted_(weighting == Weighting::as_in_loss) {
    for (const ParameterBlock& block : loss.flat_.blocks()) {
      if (free_only && block.frozen) continue;
      if (runs_.empty() || runs_.back().offset + runs_.back().size != block.offset) {
        runs_.push_back({block.offset, parameters_, 0});
      }
      runs_.back().size += block.size();
      parameters_ += block.size();
    }
    for (int k = 0; k < loss.sampled_terms(); ++k) {
      loss.points(k).spec().require_exact();
      evaluator_.unfold(k, loss.points_[k]);
    }
    const Index preferred = std::clamp<Index>((Index{16} << 20) / (parameters_ + 1), 256, 1024);
    for (int k = 0; k < std::ssize(loss.terms_); ++k) {
      starts_.push_back(entries_);
      if (loss.terms_[k].squared) {
        add_pieces(k, preferred);
      } else if (weighted_) {
        require(k >= loss.sampled_terms() || loss.points(k).spec().reduction != Reduction::energy,
                "term '", loss.terms_[k].name,
                "' is an energy, not a sum of squares, so Gauss-Newton cannot minimise it; use "
                "SelfScaledBroyden");
        wholes_.push_back({{k, 0, granule}, entries_});
        entries_ += granule;
      }
    }
    panel_columns_ = std::min(preferred, std::max(entries_, granule));
  }

  Index parameters() const { return parameters_; }
  Index entries() const { return entries_; }

  /// Where a residual is in r; `point` counts this rank's points of a squared term.
  Index position(int term, Index point, Index equation = 0) const {
    return starts_[term] + equation * span(term) + point;
  }
  Index first_point(int term) const { return evaluator_.terms[term].first; }
  Index points(int term) const { return evaluator_.terms[term].tiles.points; }
  Index equations(int term) const { return evaluator_.terms[term].program.output.rows; }

  /// What the Gram matrices allocate beside their result.
  double work_bytes() const {
    return 2 * DenseMatrix<B>::bytes(parameters(), panel_columns_) +
           DenseMatrix<B>::bytes(loss_.size(), tile_columns_) * backend().workers();
  }

  void residuals(const T* x, double* r) {
    backend().zero(r, entries_);
    for (const Piece& whole : wholes_) {
      const double root = signed_root(x, whole.term, nullptr);
      if (ranks().is_root()) backend().upload(r + whole.position, &root, 1);
    }
    for_each_tile(x, nullptr, [&](int worker, const PointRun& at, T* /*share*/) {
      weigh(evaluator_.forward(worker, at, x, nullptr), at, 0, r);
    });
  }

  /// out = J v.
  void times(const T* x, const double* v, double* out) {
    if (both_.size() == 0) both_ = Buffer<B, T>(2 * loss_.size());
    for (std::size_t k = tangents_.size(); k < evaluator_.terms.size(); ++k) {
      const auto& term = evaluator_.terms[k];
      tangents_.push_back(with_changes(term.program, term.program.steps, loss_.size(), false));
      evaluator_.reserve(term.program, 0, 2, term.tiles.per_tile);
    }
    T* const direction = both_.data() + loss_.size();
    backend().copy(both_.data(), x, loss_.size());
    backend().zero(direction, loss_.size());
    displace(1, v, direction);
    backend().zero(out, entries_);
    for (const Piece& whole : wholes_) {
      const double slope = slope_of_root(x, whole.term);
      const Block<T> gradient{loss_.spare_.data(), 1, loss_.size()};
      backend().add_dot(gradient, Block<T>{direction, 1, loss_.size()}, out + whole.position);
      backend().for_each(1, MultiplyBy{slope, out + whole.position});
    }
    evaluator_.bank.prepare_changes(backend(), x, direction);
    for_each_tile(x, nullptr, [&](int worker, const PointRun& at, T* /*share*/) {
      Frame<T> f = evaluator_.frame(worker, at, both_.data(), nullptr, 2);
      f.linearise = true;
      evaluator_.run(evaluator_.terms[at.term].program, tangents_[at.term], f);
      weigh(f, at, f.entry_change, out);
    });
  }

  /// out = Jᵀ v, summed over the ranks.
  void transpose_times(const T* x, const double* v, double* out) {
    for_each_tile(x, loss_.spare_.data(), [&](int worker, const PointRun& at, T* share) {
      back(evaluator_.forward(worker, at, x, share), at, v + position(at.term, at.first), 0);
    });
    loss_.finish_gradient(x, loss_.spare_.data());
    backend().zero(out, parameters());
    add_spare(1, out, 1);
    for (const Piece& whole : wholes_) {
      const double slope = slope_of_root(x, whole.term);
      add_spare(slope * fetch(backend(), v + whole.position), out, 1);
    }
    loss_.sum_(out, parameters());
    apply_units(out);
  }

  /// Moves the parameters `x` by `length` times `v`, which has an entry for each column.
  void displace(double length, const double* v, T* x) {
    const Index units = std::ssize(loss_.units);
    for (const Run& run : runs_) {
      backend().for_each(std::min(run.size, parameters_ - units - run.column),
                         AddScaled<double, T>{length, v + run.column, x + run.offset, 1});
    }
    for (Index k = 1; k <= units; ++k) {
      backend().for_each(1, AddScaled<double, T>{length * loss_.units[units - k],
                                                 v + parameters_ - k, x + loss_.size() - k, 1});
    }
  }

  /// Marquardt's scaling, for the unknowns alone, if the loss asks for it. One that has little
  /// effect so far would leap, so its unit lets it change by a factor of about three in a step with
  /// that `damping`, or if that is 0, with `relative` times the trace of JᵀJ. It spoils `scratch`.
  PINNJET_COLD void rescale(const T* x, const double* r, double damping, double relative,
                            double* scratch) {
    if (!loss_.adapts_units) return;
    const double trace = equalise_units(x);
    if (damping == 0) damping = relative * trace;
    transpose_times(x, r, scratch);
    std::vector<double>& units = loss_.units;
    const Index count = std::ssize(units);
    const std::vector<double> slopes = to_host(backend(), scratch + parameters_ - count, count);
    const std::vector<T> thetas = to_host(backend(), x + loss_.size() - count, count);
    for (Index k = 0; k < count; ++k) {
      const bool free = UnknownMap(loss_.unknowns().declared[k], 0).kind == UnknownMap::free;
      const double radius = free ? 2 * std::abs(thetas[k]) : 1;
      const double most = std::sqrt(radius * damping * units[k] / std::abs(slopes[k]));
      if (radius > 0 && is_finite(most)) units[k] = std::min(units[k], std::max(radius, most));
    }
  }

  /// Multiplies the unknowns' entries of a vector, or their rows of a panel, by their units.
  void apply_units(double* values, Index stride = 1, Index columns = 1) {
    const Index first = parameters() - std::ssize(loss_.units);
    for (Index k = 0; k < std::ssize(loss_.units); ++k) {
      backend().for_each(columns, MultiplyBy{loss_.units[k], values + (first + k) * stride});
    }
  }

  /// Gives each unknown the unit in which its column of J has a tenth of the squared length of all
  /// the network's together. Returns the latter.
  double equalise_units(const T* x) {
    const Index count = std::ssize(loss_.unknowns().thetas), network = parameters() - count;
    loss_.units.clear();
    const Buffer<B, double> sums(count + 1);
    for_each_panel(x, [&](Index /*first*/, const Block<double>& panel) {
      for (Index k = 0; k <= count; ++k) {
        const Block<double> rows =
            k < count ? panel.slice(network + k, 1) : panel.slice(0, network);
        backend().add_dot(rows, rows, sums.data() + k);
      }
    });
    loss_.sum_(sums.data(), count + 1);
    const std::vector<double> squares = to_host(backend(), sums.data(), count + 1);
    for (Index k = 0; k < count; ++k) {
      const double unit = std::sqrt(0.1 * squares[count] / squares[k]);
      loss_.units.push_back(is_finite(unit) && unit > 0 ? unit : 1);
    }
    return squares[count];
  }

  /// JᵀJ, summed over the ranks, into the lower triangle of `gram`.
  void parameter_gram(const T* x, const DenseMatrix<B>& gram) {
    backend().zero(gram.data(), gram.size());
    for_each_panel(x, [&](Index /*first*/, const Block<double>& panel) {
      algebra_.add_products(1, panel, panel, gram.block(), false);
    });
    loss_.sum_(gram.data(), gram.size());
  }

  /// JJᵀ, the kernel of this rank's entries, into the lower triangle of `gram`.
  void residual_gram(const T* x, const DenseMatrix<B>& gram) {
    backend().zero(gram.data(), gram.size());
    for_each_panel(x, [&](Index row, const Block<double>& left) {
      for (Index column = 0; column <= row;) {
        const Block<double> right = column == row ? left : fill(x, column, panels_[1]);
        algebra_.add_products(1, left, right,
                              part_of(gram.block(), row, column, left.points, right.points), true);
        column += right.points;
      }
    });
  }

  /// The squared length of each row of J: the diagonal of JJᵀ.
  void row_squares(const T* x, double* out) {
    backend().zero(out, entries_);
    for_each_panel(x, [&](Index first, const Block<double>& panel) {
      const Block<double> sums{out + first, 1, panel.points, 1, panel.points};
      backend().for_each_pack(sums, Contract<double>{sums, panel, panel, true});
    });
  }

 private:
  static constexpr Index granule = B::template granule<T>;

  /// The entries of one equation at some points.
  struct Piece : PointRun {
    Index position, equation = 0;
    Index columns() const { return round_up(count, granule); }
  };

  /// Some consecutive parameters, and where their columns start.
  struct Run {
    Index offset, column, size;
  };

  B& backend() const { return loss_.backend(); }
  Index span(int term) const { return round_up(points(term), granule); }

  /// A GPU's tiles are far larger than a panel, and are cut up.
  void add_pieces(int term, Index most) {
    for (Index equation = 0; equation < equations(term); ++equation) {
      for (Index first = 0; first < points(term); first += pieces_.back().count) {
        const Index count =
            std::min(evaluator_.terms[term].tiles.run_from(first), most / granule * granule);
        pieces_.push_back({{term, first, count}, entries_, equation});
        entries_ += pieces_.back().columns();
        tile_columns_ = std::max(tile_columns_, pieces_.back().columns());
      }
    }
  }

  void weigh(const Frame<T>& f, const PointRun& at, Index shift, double* r) {
    EntryMap<T> map = entry_map(f, at);
    map.residuals.data += shift;
    backend().for_each(f.tile.points, WeighResiduals<T>{map, r + position(at.term, at.first)});
  }

  void back(const Frame<T>& f, const PointRun& at, const double* adjoints, Index equation) {
    backend().for_each(f.tile.points, SeedAdjoints<T>{entry_map(f, at), adjoints, equation});
    evaluator_.run_back(evaluator_.terms[at.term].program, f);
  }

  /// to[column · stride] += factor times that parameter's entry of the loss's spare vector.
  void add_spare(double factor, double* to, Index stride) {
    for (const Run& run : runs_) {
      backend().for_each(run.size, AddScaled<T, double>{factor, loss_.spare_.data() + run.offset,
                                                        to + run.column * stride, stride});
    }
  }

  EntryMap<T> entry_map(const Frame<T>& f, const PointRun& at) const {
    return {evaluator_.point_loss(at.term, f), span(at.term), at.count, weighted_};
  }

  template <std::invocable<int, PointRun, T*> Work>
  void for_each_tile(const T* x, T* gradient, Work work) {
    loss_.deadline.check();
    evaluator_.bank.prepare(backend(), x);
    evaluator_.for_each_tile(
        gradient, [&](int k) { return loss_.terms_[k].squared; }, work);
  }

  template <std::invocable<Index, Block<double>> Work>
  void for_each_panel(const T* x, Work work) {
    for (Index first = 0; first < entries_;) {
      const Block<double> panel = fill(x, first, panels_[0]);
      work(std::exchange(first, first + panel.points), panel);
    }
  }

  /// The entry of a term that is not a mean of squares; its sign keeps an integral's smooth.
  double signed_root(const T* x, int term, T* gradient) {
    double* const losses = loss_.spare_losses();
    loss_.evaluate(x, gradient, term, losses);
    const double root = std::sqrt(loss_.terms_[term].weight * fetch(backend(), losses + 1 + term));
    return std::copysign(root, fetch(backend(), evaluator_.scalars.data() + term).pull);
  }

  /// Leaves the term's gradient in the loss's spare vector, and returns what makes it a row of J.
  double slope_of_root(const T* x, int term) {
    const double root = signed_root(x, term, loss_.spare_.data());
    return root == 0 || !ranks().is_root() ? 0 : 0.5 / root;
  }

  /// The rows of J from entry `first` on, as many whole pieces as fit.
  Block<double> fill(const T* x, Index first, DenseMatrix<B>& panel) {
    loss_.deadline.check();
    if (panel.size() == 0) panel = DenseMatrix<B>(parameters(), panel_columns_);
    if (tiles_.size() == 0) tiles_ = Buffer<B, T>(backend().workers() * tile_size());
    Index end = first;
    const auto inside = [&](const Piece& piece) {
      return piece.position >= first && piece.position + piece.columns() <= first + panel_columns_;
    };
    const auto columns_of = [&](const Piece& piece) {
      return part_of(panel.block(), 0, piece.position - first, parameters(), piece.columns());
    };
    for (const Piece& piece : pieces_) {
      if (inside(piece)) end = piece.position + piece.columns();
    }
    evaluator_.bank.prepare(backend(), x);
    backend().on_workers([&](int worker) {
      for (Index i = worker; i < std::ssize(pieces_); i += backend().workers()) {
        if (inside(pieces_[i])) fill_piece(worker, pieces_[i], x, columns_of(pieces_[i]));
      }
    });
    for (const Piece& whole : wholes_) {
      if (!inside(whole)) continue;
      end = std::max(end, whole.position + whole.columns());
      const Block<double> to = columns_of(whole);
      const double slope = slope_of_root(x, whole.term);
      backend().for_each_pack(to, Widen<T>{{}, to});
      add_spare(slope, to.data, to.stride);
    }
    apply_units(panel.data(), panel.block().stride, end - first);
    return part_of(panel.block(), 0, 0, parameters(), end - first);
  }

  Index tile_size() const { return round_up(loss_.size() * tile_columns_, 16); }

  void fill_piece(int worker, const Piece& piece, const T* x, const Block<double>& to) {
    const Block<T> rows{tiles_.data() + worker * tile_size(), loss_.size(), piece.columns(), 1,
                        piece.columns()};
    backend().zero(rows.data, rows.rows * rows.stride);
    Frame<T> f = evaluator_.forward(worker, piece, x, rows.data);
    f.per_point = rows;
    back(f, piece, nullptr, piece.equation);
    loss_.finish_gradient(x, rows.data, piece.columns());
    for (const Run& run : runs_) {
      const Block<double> part = to.slice(run.column, run.size);
      backend().for_each_pack(part, Widen<T>{rows.slice(run.offset, run.size), part});
    }
  }

  Loss<T, B>& loss_;
  Evaluator<T, B>& evaluator_ = loss_.evaluator_;
  bool weighted_;
  Algebra<B> algebra_{backend()};
  std::vector<Piece> pieces_, wholes_;
  std::vector<Index> starts_;
  std::vector<Run> runs_;
  Index parameters_ = 0, entries_ = 0;
  Index tile_columns_ = granule;
  Index panel_columns_ = 0;
  DenseMatrix<B> panels_[2];
  Buffer<B, T> tiles_, both_;
  std::vector<Steps> tangents_;
};

}  // namespace pinnjet::detail
