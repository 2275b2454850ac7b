// A loss as one vector r with loss = r·r, and the Jacobian J = ∂r/∂θ.
//
// The reverse sweep of a tile gives the rows of J for its points if it does not sum over them. J is
// never whole in memory: a few tiles at a time fill a panel, which holds Jᵀ, one row a parameter.
#pragma once

#include <pinnjet/backend/dense.hpp>
#include <pinnjet/pde/jacobian_kernels.hpp>
#include <pinnjet/pde/loss.hpp>

#include <algorithm>
#include <cmath>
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
  PINNJET_COLD explicit Jacobian(Loss<T, B>& loss, Weighting weighting = Weighting::as_in_loss)
      : loss_(loss), weighted_(weighting == Weighting::as_in_loss) {
    for (int k = 0; k < std::ssize(loss.terms_); ++k) {
      starts_.push_back(entries_);
      if (loss.terms_[k].squared) {
        add_pieces(k);
      } else if (weighted_) {
        require(k >= loss.sampled_terms() || loss.points(k).spec().reduction != Reduction::energy,
                "term '", loss.terms_[k].name,
                "' is an energy, not a sum of squares, so Gauss-Newton cannot minimise it; use "
                "SelfScaledBroyden");
        wholes_.push_back({k, 0, 0, entries_, granule});
        entries_ += granule;
      }
    }
    starts_.push_back(entries_);
    const Index preferred = std::clamp<Index>((Index{16} << 20) / parameters(), 256, 1024);
    panel_columns_ = std::min(std::max(preferred, tile_columns_), std::max(entries_, granule));
  }

  Index parameters() const { return loss_.size(); }
  Index entries() const { return entries_; }

  /// Where a residual is in r; `point` counts this rank's points of a squared term.
  Index position(int term, Index point, Index equation = 0) const {
    return starts_[term] + equation * span(term) + point;
  }
  Index first_point(int term) const { return loss_.compiled_[term].first; }
  Index points(int term) const { return loss_.compiled_[term].count; }
  Index equations(int term) const { return loss_.compiled_[term].program.output.rows; }

  /// What the Gram matrices allocate beside their result.
  double work_bytes() const {
    return 2 * DenseMatrix<B>::bytes(parameters(), panel_columns_) +
           DenseMatrix<B>::bytes(parameters(), tile_columns_) * backend().workers();
  }

  void residuals(const T* x, double* r) {
    backend().zero(r, entries_);
    for (const Piece& whole : wholes_) {
      const double root = signed_root(x, whole.term, nullptr);
      if (ranks().is_root()) backend().upload(r + whole.position, &root, 1);
    }
    for_each_tile(x, [&](int worker, const Piece& piece) {
      const Frame<T, B> f = frame(worker, piece, x, nullptr);
      program(piece).run(f);
      backend().for_each(piece.columns, WeighResiduals<T>{entry_map(f, piece), r + piece.position});
    });
  }

  /// out = Jᵀ v, summed over the ranks.
  void transpose_times(const T* x, const double* v, double* out) {
    T* const sum = loss_.spare_.data();
    backend().on_workers(
        [&](int worker) { backend().zero(loss_.share_of(worker, sum), parameters()); });
    for_each_tile(x, [&](int worker, const Piece& piece) {
      Frame<T, B> f = frame(worker, piece, x, loss_.share_of(worker, sum));
      f.seeded = true;
      backend().for_each(piece.columns,
                         SeedAdjoints<T>{entry_map(f, piece), v + piece.position, 0});
      program(piece).run(f);
    });
    if (backend().workers() > 1) loss_.sum_workers(sum);
    loss_.finish_gradient(x, sum);
    backend().zero(out, parameters());
    backend().for_each(parameters(), AddScaled<T, double>{1, sum, out, 1});
    for (const Piece& whole : wholes_) {
      const double slope = slope_of_root(x, whole.term);
      const double factor = slope * fetch(backend(), v + whole.position);
      backend().for_each(parameters(), AddScaled<T, double>{factor, sum, out, 1});
    }
    sum_ranks(out, parameters());
    apply_units(out);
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
    const DenseMatrix<B> sums(count + 1, panel_columns_);
    for (Index first = 0; first < entries_;) {
      const Block<double> panel = fill(x, first, panels_[0]);
      for (Index k = 0; k <= count; ++k) {
        const Block<double> rows = k < count ? part_of(panel, network + k, 0, 1, panel.points)
                                             : part_of(panel, 0, 0, network, panel.points);
        const Block<double> to = part_of(sums.block(), k, 0, 1, panel.points);
        backend().for_each_pack(to, AddPointDot<double>{rows, rows, to});
      }
      first += panel.points;
    }
    std::vector<double> squares(count + 1);
    for (Index k = 0; k <= count; ++k) {
      for (const double part : to_host(backend(), sums.block().at(k, 0), panel_columns_)) {
        squares[k] += part;
      }
    }
    if (loss_.needs_host()) transport.sum(squares);
    for (Index k = 0; k < count; ++k) {
      const double unit = std::sqrt(0.1 * squares[count] / squares[k]);
      loss_.units.push_back(is_finite(unit) && unit > 0 ? unit : 1);
    }
    return squares[count];
  }

  /// JᵀJ, summed over the ranks, into the lower triangle of `gram`.
  void parameter_gram(const T* x, const DenseMatrix<B>& gram) {
    backend().zero(gram.data(), gram.size());
    for (Index first = 0; first < entries_;) {
      const Block<double> panel = fill(x, first, panels_[0]);
      algebra_.add_products(1, panel, panel, gram.block(), false);
      first += panel.points;
    }
    sum_ranks(gram.data(), gram.size());
  }

  /// JJᵀ, the kernel of this rank's entries, into the lower triangle of `gram`.
  void residual_gram(const T* x, const DenseMatrix<B>& gram) {
    backend().zero(gram.data(), gram.size());
    for (Index row = 0; row < entries_;) {
      const Block<double> left = fill(x, row, panels_[0]);
      for (Index column = 0; column <= row;) {
        const Block<double> right = column == row ? left : fill(x, column, panels_[1]);
        algebra_.add_products(1, left, right,
                              part_of(gram.block(), row, column, left.points, right.points), true);
        column += right.points;
      }
      row += left.points;
    }
  }

  /// The squared length of each row of J: the diagonal of JJᵀ.
  void row_squares(const T* x, double* out) {
    backend().zero(out, entries_);
    for (Index first = 0; first < entries_;) {
      const Block<double> panel = fill(x, first, panels_[0]);
      const Block<double> sums{out + first, 1, panel.points, 1, panel.points};
      backend().for_each_pack(sums, AddPointDot<double>{panel, panel, sums});
      first += panel.points;
    }
  }

 private:
  static constexpr Index granule = B::template granule<T>;

  /// The entries of one equation at one tile.
  struct Piece {
    int term;
    Index equation, tile, position, columns;
  };

  B& backend() const { return loss_.backend(); }
  const Program<T, B>& program(const Piece& piece) const {
    return loss_.compiled_[piece.term].program;
  }
  Index span(int term) const { return round_up(points(term), granule); }

  void add_pieces(int term) {
    const PointTiles<T, B>& tiles = loss_.compiled_[term].tiles;
    for (Index equation = 0; equation < equations(term); ++equation) {
      for (Index tile = 0; tile < tiles.count(); ++tile) {
        pieces_.push_back({term, equation, tile, entries_, round_up(tiles.size(tile), granule)});
        entries_ += pieces_.back().columns;
        tile_columns_ = std::max(tile_columns_, pieces_.back().columns);
      }
    }
  }

  Frame<T, B> frame(int worker, const Piece& piece, const T* x, T* gradient) {
    Frame<T, B> f = loss_.engine_.frame(
        worker, program(piece), loss_.compiled_[piece.term].tiles.fetch(backend(), piece.tile), x,
        gradient);
    f.record =
        loss_.records_.data() + worker * loss_.record_stride_ + Index{piece.term} * record_size;
    return f;
  }

  EntryMap<T> entry_map(const Frame<T, B>& f, const Piece& piece) const {
    const auto& term = loss_.compiled_[piece.term];
    return {f[term.program.output],       span(piece.term),
            term.tiles.size(piece.tile),  f.tile.at(loss_.points(piece.term).rows().weight(), 0),
            term.equation_weights.data(), weighted_ ? loss_.scalars_.data() + piece.term : nullptr};
  }

  template <std::invocable<int, const Piece&> Work>
  void for_each_tile(const T* x, Work work) {
    loss_.engine_.bank.prepare(backend(), x);
    backend().on_workers([&](int worker) {
      Index turn = 0;
      for (const Piece& piece : pieces_) {
        if (piece.equation == 0 && turn++ % backend().workers() == worker) work(worker, piece);
      }
    });
  }

  /// The entry of a term that is not a mean of squares; its sign keeps an integral's smooth.
  double signed_root(const T* x, int term, T* gradient) {
    double* const losses = loss_.spare_losses();
    loss_.evaluate(x, gradient, term, losses);
    const double root = std::sqrt(loss_.terms_[term].weight * fetch(backend(), losses + 1 + term));
    return std::copysign(root, fetch(backend(), loss_.scalars_.data() + term).pull);
  }

  /// Leaves the term's gradient in the loss's spare vector, and returns what makes it a row of J.
  double slope_of_root(const T* x, int term) {
    const double root = signed_root(x, term, loss_.spare_.data());
    return root == 0 || !ranks().is_root() ? 0 : 0.5 / root;
  }

  /// The rows of J from entry `first` on, as many whole pieces as fit.
  Block<double> fill(const T* x, Index first, DenseMatrix<B>& panel) {
    if (panel.size() == 0) panel = DenseMatrix<B>(parameters(), panel_columns_);
    if (tiles_.size() == 0) tiles_ = Buffer<B, T>(backend().workers() * tile_size());
    Index end = first;
    const auto inside = [&](const Piece& piece) {
      return piece.position >= first && piece.position + piece.columns <= first + panel_columns_;
    };
    const auto columns_of = [&](const Piece& piece) {
      return part_of(panel.block(), 0, piece.position - first, parameters(), piece.columns);
    };
    for (const Piece& piece : pieces_) {
      if (inside(piece)) end = piece.position + piece.columns;
    }
    loss_.engine_.bank.prepare(backend(), x);
    backend().on_workers([&](int worker) {
      for (Index i = worker; i < std::ssize(pieces_); i += backend().workers()) {
        if (inside(pieces_[i])) fill_piece(worker, pieces_[i], x, columns_of(pieces_[i]));
      }
    });
    for (const Piece& whole : wholes_) {
      if (!inside(whole)) continue;
      end = std::max(end, whole.position + whole.columns);
      const Block<double> to = columns_of(whole);
      const double slope = slope_of_root(x, whole.term);
      backend().for_each_pack(to, Widen<T>{{}, to});
      backend().for_each(parameters(),
                         AddScaled<T, double>{slope, loss_.spare_.data(), to.data, to.stride});
    }
    apply_units(panel.data(), panel.block().stride, end - first);
    return part_of(panel.block(), 0, 0, parameters(), end - first);
  }

  Index tile_size() const { return round_up(parameters() * tile_columns_, 16); }

  void fill_piece(int worker, const Piece& piece, const T* x, const Block<double>& to) {
    const Block<T> rows{tiles_.data() + worker * tile_size(), parameters(), piece.columns, 1,
                        piece.columns};
    backend().zero(rows.data, rows.rows * rows.stride);
    Frame<T, B> f = frame(worker, piece, x, rows.data);
    f.seeded = true;
    f.per_point = rows;
    backend().for_each(piece.columns,
                       SeedAdjoints<T>{entry_map(f, piece), nullptr, piece.equation});
    program(piece).run(f);
    loss_.finish_gradient(x, rows.data, piece.columns);
    backend().for_each_pack(to, Widen<T>{rows, to});
  }

  /// In pieces, so that neither the message nor MPI holds another copy of a whole matrix.
  void sum_ranks(double* values, Index count) {
    constexpr Index piece = 1 << 18;
    for (Index first = 0; loss_.needs_host() && first < count; first += piece) {
      message_.resize(std::min(piece, count - first));
      backend().download(message_.data(), values + first, std::ssize(message_));
      transport.sum(message_);
      backend().upload(values + first, message_.data(), std::ssize(message_));
    }
  }

  Loss<T, B>& loss_;
  bool weighted_;
  Algebra<B> algebra_{backend()};
  std::vector<Piece> pieces_, wholes_;
  std::vector<Index> starts_;
  Index entries_ = 0;
  Index tile_columns_ = granule;
  Index panel_columns_ = 0;
  DenseMatrix<B> panels_[2];
  Buffer<B, T> tiles_;
  std::vector<double> message_;
};

}  // namespace pinnjet::detail
