// One factor of a product, run once on its own points, forward and back.
#pragma once

#include <pinnjet/factored/layout.hpp>
#include <pinnjet/nn/graph.hpp>

#include <vector>

namespace pinnjet::detail::factored {

/// A factor's jets, or their adjoints, with the rank along the rows so that products of factors
/// vectorise. A row is one component at one point.
template <class T>
struct FactorRows {
  T* data;
  Index points, stride;

  PINNJET_INLINE T* at(int component, Index point) const {
    return data + (component * points + point) * stride;
  }
};

/// Each output has `rank` entries, in whole granules.
struct RankColumns {
  int outputs;
  Index rank, padded;

  Index width() const { return outputs * padded; }
};

/// A factor as a network of its own, whose parameters lie among the product's.
template <class Net>
struct Included {
  const Net& net;
  Index offset;

  int inputs() const { return net.inputs(); }
  int outputs() const { return net.outputs(); }
  template <class G>
  Node build(G& graph, Node coordinates) const {
    return graph.include(net, offset, coordinates);
  }
};

/// In its jets, the factor's coordinates are the axes from `first_axis` on.
template <PartialSet Q, class Net, class T, class B>
PINNJET_COLD Program record_factor(const Net& net, const FactorSite& site, int first_axis,
                                   Engine<T, B>& engine) {
  Program program = record<Q>(Included<Net>{net, site.offset}, engine,
                              {.dimension = site.dimension, .first_axis = first_axis});
  program.push.reset(new KernelOn<T, B, SlopeKernel<T, Q, Op::push>>({}));
  program.pull.reset(new KernelOn<T, B, SlopeKernel<T, Q, Op::pull>>({}));
  return program;
}

/// Its tiles each keep their own workspace, from the forward sweep until the adjoints are known.
template <class T, class B>
class Factor {
 public:
  PINNJET_COLD Factor(Engine<T, B>& engine, Program program, const FactorSite& site, Index points,
                      const RankColumns& columns, const std::vector<ParameterBlock>& blocks)
      : engine_(engine),
        program_(completed(std::move(program), blocks)),
        columns_(columns),
        tiles_(engine.backend, points, 2 * site.dimension, tile_size(points)),
        values_(rows_size()) {
    for (Index first = 0; first < points; first += tiles_.per_tile) {
      const Index padded = round_up(tiles_.run_from(first), granule);
      workspaces_.emplace_back(program_.rows * B::template stride<T>(program_.components * padded));
    }
  }

  Index points() const { return tiles_.points; }
  Index tiles() const { return std::ssize(workspaces_); }

  /// Roughly, in multiplications.
  Index cost(Index tile) const {
    constexpr Index of_row = 16;  // what is done entry by entry
    Index sum = of_row * program_.rows;
    for (const Step& s : program_.steps) sum += s.op == Op::product ? s.in.rows * s.out.rows : 0;
    return sum * program_.components * round_up(tiles_.run_from(tile * tiles_.per_tile), granule);
  }

  /// How many numbers a `FactorRows` of it has, and their layout.
  Index rows_size() const {
    return program_.components * rows_in(nullptr).points * rows_in(nullptr).stride;
  }
  FactorRows<T> rows_in(T* data) const {
    return {data, round_up(points(), granule), B::template stride<T>(columns_.width())};
  }
  FactorRows<T> values() const { return rows_in(values_.data()); }

  /// The table has the coordinates, and then the normals.
  void fill(const Matrix& table) { tiles_.fill(engine_.backend, table); }

  void forward(int worker, Index tile, const T* x, bool linearise) {
    Frame<T> f = frame(worker, tile, x);
    f.linearise = linearise;
    engine_.run(program_, program_.forward, f);
    for_each_part(f, tile, values(), [&](const Block<T>& output, const Block<T>& rows) {
      engine_.backend.transpose(output, rows);
    });
  }

  /// From the sum of the `adjoints`, which it spoils, to the gradient.
  void back(int worker, Index tile, const T* x, const std::vector<T*>& adjoints, T* gradient) {
    if (program_.back.empty()) return;
    Frame<T> f = frame(worker, tile, x);
    f.gradient = gradient;
    for_each_part(f, tile, rows_in(adjoints[0]), [&](const Block<T>& output, const Block<T>& sum) {
      for (std::size_t k = 1; k < adjoints.size(); ++k) {
        Block<T> other = sum;
        other.data = adjoints[k] + (sum.data - adjoints[0]);
        engine_.backend.for_each_pack(sum, Blend<T>{sum, other, 1, true});
      }
      engine_.backend.transpose(sum, output);
    });
    engine_.run(program_, program_.back, f);
  }

 private:
  static constexpr Index granule = B::template granule<T>;

  /// The outputs go to rows with room after them for a transpose's padding.
  static Program completed(Program program, const std::vector<ParameterBlock>& blocks) {
    const int rows = program.output.rows;
    const Slot roomy = program.allocate(rows + granule).slice(0, rows);
    program.steps.push_back({Op::blend, roomy, std::exchange(program.output, roomy)});
    program.forward = with_fused_biases(program);
    program.back = reversed(program, linearised(program, blocks));
    return program;
  }

  /// Tiles of equal size.
  Index tile_size(Index points) const {
    const Index most = engine_.reserve(program_, points);
    return round_up(ceil_div(points, ceil_div(points, most)), granule);
  }

  Frame<T> frame(int worker, Index tile, const T* x) const {
    const Index first = tile * tiles_.per_tile;
    Frame<T> f = engine_.frame(worker, program_,
                               tiles_.fetch(engine_.backend, first, tiles_.run_from(first)), x);
    f.workspace.data = workspaces_[tile].data();
    return f;
  }

  /// Visits each output's component in the workspace, with its transpose among the rows.
  template <class Visit>
  void for_each_part(const Frame<T>& f, Index tile, const FactorRows<T>& rows, Visit visit) const {
    const Block<T> all = f[program_.output];
    for (int j = 0; j < columns_.outputs; ++j) {
      for (int c = 0; c < program_.components; ++c) {
        visit({all.at(j * columns_.rank, c * all.points), columns_.rank, all.points, 1, all.stride},
              {rows.at(c, tile * tiles_.per_tile) + j * columns_.padded, all.points, columns_.rank,
               1, rows.stride});
      }
    }
  }

  Engine<T, B>& engine_;
  Program program_;
  RankColumns columns_;
  PointTiles<T, B> tiles_;
  Buffer<B, T> values_;
  std::vector<Buffer<B, T>> workspaces_;
};

}  // namespace pinnjet::detail::factored
