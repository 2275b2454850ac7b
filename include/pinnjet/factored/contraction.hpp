// One term on a product: from its factors' jets to its residuals, and back to their adjoints.
//
// A tile is some points of the left side by some of the right. Matrix products write its jets in
// the layout of any other tile, so the residual's steps are the usual ones.
#pragma once

#include <pinnjet/factored/modes.hpp>
#include <pinnjet/pde/loss/evaluator.hpp>

#include <algorithm>
#include <vector>

namespace pinnjet::detail::factored {

/// out = the residuals times all that weighs their squares in the term's sum.
template <class T>
struct WeighSquares {
  PointLoss<T> loss;
  Block<T> out;

  template <class V>
  PINNJET_INLINE void run(Index equation, Index point) const {
    store(out.at(equation, point), T(loss.equation_weights[equation]) *
                                       load<V>(loss.weights + point) *
                                       load<V>(loss.residuals.at(equation, point)));
  }
};

/// As `SeedLoss`, from those.
template <class T>
struct SeedSquares {
  PointLoss<T> loss;
  Block<T> weighed;

  template <class V>
  PINNJET_INLINE void run(Index equation, Index point) const {
    store(loss.residuals.at(equation, point),
          T(2 * loss.scalars->weight * loss.scalars->scale) * load<V>(weighed.at(equation, point)));
  }
};

template <class T, class B>
class Contraction {
 public:
  /// What a worker needs for its tiles of this term. Each side has its modes as points × rank, the
  /// transpose of that, and their adjoints.
  struct Room {
    Buffer<B, T> left, left_transposed, left_adjoints;
    Buffer<B, T> right, right_transposed, right_adjoints;
    std::vector<Buffer<B, T>> adjoints;  // of each factor
  };

  const int term;
  std::vector<Factor<T, B>> factors;

  /// `residual` starts from the rows that are `given`, one for each of the `outputs` that it reads.
  PINNJET_COLD Contraction(Evaluator<T, B>& evaluator, int number, Layout layout,
                           std::vector<Factor<T, B>> made, Program residual,
                           const RankColumns& columns, const TermSpec& spec, const TileRows& rows)
      : term(number),
        factors(std::move(made)),
        evaluator_(evaluator),
        layout_(std::move(layout)),
        residual_(std::move(residual)),
        columns_(columns),
        outputs_(spec.outputs),
        squares_(spec.reduction == Reduction::squares),
        weighed_(residual_.allocate(residual_.output.rows).values()),
        table_columns_(rows.weight() + 1) {
    for (int j = 0; spec.outputs.empty() && j < columns.outputs; ++j) outputs_.push_back(j);
    choose_tiles();
    tables_ = {backend_, tiles(), table_columns_ * height_ * width_};
  }

  Index tiles() const { return ceil_div(layout_.left.points, height_) * tiles_across(); }
  Index tile_cost() const {
    constexpr Index of_residual = 8;  // for each component, in multiplications by the rank
    return height_ * width_ *
           (std::ssize(layout_.pairs) * columns_.rank + of_residual * residual_.components);
  }

  PINNJET_COLD Room room() const {
    const Index left = left_.count() * round_up(height_, granule), right = right_.count() * width_;
    const Index width = columns_.width();
    const auto sized = [](Index rows, Index columns) {
      return Buffer<B, T>(rows * B::template stride<T>(columns));
    };
    Room room{sized(left, width),
              sized(width, left),
              sized(left, width),
              sized(right, width),
              sized(width, right),
              sized(width, right),
              {}};
    for (const Factor<T, B>& factor : factors) room.adjoints.emplace_back(factor.rows_size());
    return room;
  }

  void send_points(const TermPoints& points) {
    for (std::size_t f = 0; f < factors.size(); ++f)
      factors[f].fill(layout_.table_of(layout_.factors[f], points.product(), points.sets()));
    TileRows rows;
    const Matrix table = points.product_table(points.product().plain_dimension(), rows);
    const Index across = layout_.right.points;
    const Index skipped = layout_.blocks.back().first * layout_.left.strides.back();
    T* const all = tables_.edit(backend_);
    for (Index tile = 0; tile < tiles(); ++tile) {
      const Index top = tile / tiles_across() * height_, first = tile % tiles_across() * width_;
      const Index present = std::min(width_, across - first);
      for (Index column = 0; column < table_columns_; ++column) {
        T* to = all + (tile * table_columns_ + column) * height_ * width_;
        for (Index i = top; i < std::min(top + height_, layout_.left.points); ++i, to += width_) {
          narrow(&table((skipped + i) * across + first, column), present, to);
          std::fill(to + present, to + width_, column == rows.weight() ? T(0) : to[present - 1]);
        }
      }
    }
    tables_.commit(backend_);
  }

  /// Takes the tiles from `first` to `end`. With a gradient, which gets the unknowns' part, it
  /// leaves the factors' adjoints in `room`.
  void run(int worker, Index first, Index end, Room& room, const T* x, T* gradient,
           double* record) {
    for (const Buffer<B, T>& own : room.adjoints) {
      if (gradient != nullptr) backend_.zero(own.data(), own.size());
    }
    for (Index tile = first; tile < end;) {
      const Index top = tile / tiles_across() * height_;
      Chunk<T> left = chunk(left_, top, layout_.left.points, height_, room.left);
      left_.build(left);
      if (gradient != nullptr) {
        backend_.transpose(left.rows, transposed(left, room.left_transposed));
        backend_.zero(room.left_adjoints.data(), room.left_adjoints.size());
      }
      do {
        run_tile(worker, tile, left, room, x, gradient, record);
      } while (++tile < end && tile % tiles_across() != 0);
      left.rows.data = room.left_adjoints.data();
      if (gradient != nullptr) left_.pull(left, room.adjoints);
    }
  }

 private:
  static constexpr Index granule = B::template granule<T>;

  /// On the CPU, a tile of this many points stays in level 2. The right side's modes are built for
  /// each tile, so it is tall.
  static constexpr Index least_pairs = 4096, tallest = 160;

  void choose_tiles() {
    const Index across = round_up(layout_.right.points, granule), down = layout_.left.points;
    const Index pairs = std::max(least_pairs, evaluator_.reserve(residual_, across * down));
    const auto evenly = [](Index all, Index most) { return ceil_div(all, ceil_div(all, most)); };
    height_ = evenly(down, std::max(tallest, pairs / across));
    width_ = granule * evenly(across / granule, std::max<Index>(3, pairs / height_ / granule));
    backend_.template tile_points<T>({1, 1, height_ * width_});  // a GPU readies its sums for it
    evaluator_.reserve(residual_, 0, 1, height_ * width_);
  }

  Index tiles_across() const { return ceil_div(layout_.right.points, width_); }

  /// In runs of a fixed length, which compilers vectorise.
  static void narrow(const double* __restrict from, Index count, T* __restrict to) {
    constexpr Index run = 8;
    Index i = 0;
    for (; i + run <= count; i += run) {
      for (Index k = 0; k < run; ++k) to[i + k] = static_cast<T>(from[i + k]);
    }
    for (; i < count; ++i) to[i] = static_cast<T>(from[i]);
  }

  Chunk<T> chunk(const Modes<T, B>& side, Index first, Index all, Index most,
                 const Buffer<B, T>& in) const {
    const Index room = round_up(most, granule), width = columns_.width();
    return {first, std::min(first + most, all), room,
            Block<T>{in.data(), side.count() * room, width, 1, B::template stride<T>(width)}};
  }

  static Block<T> transposed(const Chunk<T>& chunk, const Buffer<B, T>& in) {
    return {in.data(), chunk.rows.points, chunk.rows.rows, 1,
            B::template stride<T>(chunk.rows.rows)};
  }

  static Block<T> part(const Block<T>& whole, Index row, Index column, Index rows, Index columns) {
    return {whole.at(row, column), rows, columns, 1, whole.stride};
  }

  /// The first row settles most cases. A GPU cannot stop to look.
  bool is_zero(const Block<T>& block) const {
    if constexpr (B::steps_in_flight > 1) return false;
    if (std::any_of(block.data, block.at(1, 0), [](T x) { return x != 0; })) return false;
    const Block<T> all{block.data, 1, block.rows * block.points};
    double squares = 0;
    backend_.add_dot(all, all, &squares);
    return squares == 0;
  }

  void run_tile(int worker, Index tile, const Chunk<T>& left, Room& room, const T* x, T* gradient,
                double* record) {
    const Index height = left.end - left.first, rank = columns_.rank;
    const Chunk<T> right =
        chunk(right_, tile % tiles_across() * width_, layout_.right.points, width_, room.right);
    right_.build(right);
    const Block<T> by_rank = transposed(right, room.right_transposed);
    backend_.transpose(right.rows, by_rank);

    const Block<const T> table{tables_.fetch(backend_, tile), table_columns_, height * width_, 1,
                               height_ * width_};
    Frame<T> f = evaluator_.Engine<T, B>::frame(worker, residual_, table, x);
    f.gradient = gradient;
    f.linearise = gradient != nullptr;
    f.record = record;
    const Block<T> jets = f[residual_.given];
    const auto for_each_product = [&](auto visit) {
      for (Index row = 0; row < jets.rows; ++row) {
        for (std::size_t k = 0; k < layout_.pairs.size(); ++k) {
          const ModePair& pair = layout_.pairs[k];
          visit(Block<T>{jets.at(row, pair.component * jets.points), height, width_, 1, width_},
                pair.left * left.room, pair.right * width_, outputs_[row] * columns_.padded,
                k > 0 && layout_.pairs[k - 1].component == pair.component);
        }
      }
    };
    for_each_product([&](const Block<T>& u, Index l, Index r, Index j, bool add) {
      backend_.multiply(part(left.rows, l, j, height, rank), part(by_rank, j, r, rank, width_), u,
                        add);
    });
    evaluator_.run(residual_, residual_.forward, f);
    sum_loss(f);
    if (gradient == nullptr) return;

    evaluator_.run(residual_, residual_.seed, f);
    const Block<T> left_by_rank = transposed(left, room.left_transposed);
    const Block<T> right_adjoints = transposed(right, room.right_adjoints);
    Block<T> left_adjoints = left.rows;
    left_adjoints.data = room.left_adjoints.data();
    backend_.zero(room.right_adjoints.data(), room.right_adjoints.size());
    for_each_product([&](const Block<T>& u, Index l, Index r, Index j, bool /*add*/) {
      if (is_zero(u)) return;  // as are most lower partials, which the residual does not read
      backend_.multiply(part(left_by_rank, j, l, rank, height), u,
                        part(right_adjoints, j, r, rank, width_), true);
      backend_.multiply(u, part(right.rows, r, j, width_, rank),
                        part(left_adjoints, l, j, height, rank), true);
    });
    backend_.transpose(right_adjoints, right.rows);
    right_.pull(right, room.adjoints);
  }

  /// Adds to the term's sum, and for a gradient leaves the residuals' adjoints in their place.
  void sum_loss(const Frame<T>& f) {
    const PointLoss<T> loss{f[residual_.output], f.tile.at(f.tile.rows - 1, 0),
                            evaluator_.terms[term].equation_weights.data(),
                            evaluator_.scalars.data() + term};
    if (!squares_) {
      backend_.add_sum(f.tile.points, loss, f.record + record_sum);
      if (f.linearise) backend_.for_each(f.tile.points, SeedLoss<T>{loss});
      return;
    }
    const Block<T> weighed = f[weighed_];
    backend_.for_each_pack(weighed, WeighSquares<T>{loss, weighed});
    backend_.add_dot(weighed, loss.residuals, f.record + record_sum);
    if (f.linearise) backend_.for_each_pack(weighed, SeedSquares<T>{loss, weighed});
  }

  Evaluator<T, B>& evaluator_;
  B& backend_ = evaluator_.backend;
  Layout layout_;
  Program residual_;
  RankColumns columns_;
  std::vector<int> outputs_;
  bool squares_;
  Slot weighed_;
  Index table_columns_;
  Modes<T, B> left_{backend_, layout_.left, factors}, right_{backend_, layout_.right, factors};
  Index height_ = 0, width_ = 0;  // of a tile
  typename B::template Tiles<T> tables_;
};

}  // namespace pinnjet::detail::factored
