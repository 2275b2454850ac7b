// Runs steps on tiles of points, through a backend's loops and products.
#pragma once

#include <pinnjet/core/matrix.hpp>
#include <pinnjet/nn/engine/linear_kernels.hpp>
#include <pinnjet/nn/engine/operands.hpp>
#include <pinnjet/nn/engine/passes.hpp>
#include <pinnjet/nn/engine/weight_bank.hpp>
#include <pinnjet/nn/inputs.hpp>

#include <algorithm>
#include <vector>

namespace pinnjet::detail {

/// Points cut into tiles, in the backend's precision. A tile has one row per column of the table.
template <class T, class B>
struct PointTiles {
  PointTiles(B& backend, Index count, Index width, Index tile)
      : points(count),
        columns(width),
        per_tile(tile),
        tiles(backend, ceil_div(count, tile), width * tile) {}

  /// How many there are from point `first` to the end of its tile.
  Index run_from(Index first) const {
    return std::min(per_tile - first % per_tile, points - first);
  }

  /// Takes rows from `first_row` on. The last tile is filled up with copies of the last point, at
  /// which all is known to be defined; `zeroed_column`, if any, is 0 for those.
  void fill(B& backend, const Matrix& table, Index first_row = 0, Index zeroed_column = -1) {
    T* to = tiles.edit(backend);
    for (Index first = 0; first < points; first += per_tile) {
      const Index present = run_from(first);
      for (Index column = 0; column < columns; ++column, to += per_tile) {
        const double* from = &table(first_row + first, column);
        for (Index i = 0; i < present; ++i) to[i] = static_cast<T>(from[i]);
        std::fill(to + present, to + per_tile, column == zeroed_column ? T(0) : to[present - 1]);
      }
    }
    tiles.commit(backend);
  }

  Block<const T> fetch(B& backend, Index first, Index count) const {
    return {tiles.fetch(backend, first / per_tile) + first % per_tile, columns,
            round_up(count, B::template granule<T>), 1, per_tile};
  }

  Index points, columns, per_tile;
  typename B::template Tiles<T> tiles;
};

/// A first derivative of a first layer's result is a column of its weights times a factor.
template <class T>
struct Column {
  int place, axis;  // of the component in a row, and of the column
  T factor;
};

/// What the steps see while one worker handles one tile.
template <class T>
struct Frame : Operands<T> {
  Block<T> workspace{};
  T* scratch = nullptr;
  T* gradient = nullptr;
  Block<T> per_point{};  // if set, parameters × points, and the gradient is not summed

  PINNJET_INLINE Block<T> operator[](const Slot& slot) const {
    return {workspace.at(slot.first, 0), slot.rows, workspace.points, slot.components,
            workspace.stride};
  }

  PINNJET_INLINE Operands<T> operands(const Step& s) const {
    Operands<T> on = *this;
    on.out = (*this)[s.out], on.in = (*this)[s.in], on.other = (*this)[s.other], on.add = s.add;
    if (s.bias >= 0) on.bias = on.parameters + s.bias;
    if (s.parameter >= 0) on.parameters += s.parameter;
    return on;
  }
};

template <class T, class B>
class Engine {
 public:
  B backend;
  WeightBank<T, B> bank;

  std::vector<Buffer<B, Feature>> features;
  std::vector<Buffer<B, int>> tables;         // of paired products
  std::vector<Buffer<B, Column<T>>> columns;  // of first layers

  explicit Engine(const Compute& compute) : backend(compute) {}

  /// Makes room to run `plan` on that many points, and returns the size of its tiles. With 2
  /// `copies` the room is another, which holds the changes too. A size that is given is kept.
  PINNJET_COLD Index reserve(const Plan& plan, Index points, Index copies = 1, Index per_tile = 0) {
    const Footprint pass{copies * plan.rows, plan.components, std::max<Index>(points, 1),
                         plan.largest};
    if (per_tile == 0) per_tile = backend.template tile_points<T>(pass);
    const Index columns = plan.components * per_tile;
    const Index sizes[] = {copies * plan.rows * B::template stride<T>(columns),
                           B::template scratch_size<T>(plan.widest, columns)};
    auto& room = rooms_[copies - 1];
    room.resize(Index{2} * backend.workers());
    for (Index i = 0; i < std::ssize(room); ++i) {
      if (room[i].size() >= sizes[i % 2]) continue;
      room[i] = {};  // frees before it allocates
      room[i] = Buffer<B, T>(sizes[i % 2]);
    }
    return per_tile;
  }

  Frame<T> frame(Index worker, const Program& program, const Block<const T>& tile, const T* x,
                 Index copies = 1) const {
    const Index stride = B::template stride<T>(program.components * tile.points);
    T* const rows = rooms_[copies - 1][2 * worker].data();
    return {{.tile = tile,
             .parameters = x,
             .factors = rows + program.factors.first * stride,
             .mixing = static_cast<const T*>(program.mixing),
             .entry_change = program.rows * stride},
            {rows, program.rows, tile.points, program.components, stride},
            rooms_[copies - 1][2 * worker + 1].data()};
  }

  void run(const Program& program, const Steps& steps, const Frame<T>& frame) {
    for (const Step& step : steps) run(program, step, frame);
  }

  /// From the adjoints of the residuals, in their place, to the gradient. The highest partials
  /// share one adjoint if at each point they matter in one output only. A GPU cannot stop to look.
  void run_back(const Program& program, const Frame<T>& f) {
    run(program, program.seed, f);
    bool collapses = !program.shorter.empty();
    if (collapses && program.shorter[0].in.rows > 1) {
      const Collapse<T> seeds{f[program.shorter[0].in], nullptr, program.lower * f.tile.points};
      collapses = B::steps_in_flight == 1;
      for (Index i = 0; collapses && i < f.tile.points; ++i) collapses = seeds.rank(i) <= 1;
    }
    run(program, collapses ? program.shorter : program.back, f);
  }

  /// The program's output at each row of `table`, component by component, after `bank.prepare`.
  /// `per_tile` comes from `reserve`. Each worker has its own of the `records`, if there are any.
  PINNJET_COLD std::vector<Matrix> tabulate(const Program& program, const Matrix& table,
                                            Index per_tile, const T* parameters,
                                            double* records = nullptr, Index record_stride = 0) {
    PointTiles<T, B> tiles(backend, table.rows(), table.cols(), per_tile);
    tiles.fill(backend, table);
    std::vector<Matrix> result(program.output.components);
    for (Matrix& component : result) component.resize(table.rows(), program.output.rows);
    backend.on_workers([&](int worker) {
      std::vector<T> host;
      for (Index first = worker * per_tile; first < table.rows();
           first += backend.workers() * per_tile) {
        const Index count = tiles.run_from(first);
        Frame<T> f = frame(worker, program, tiles.fetch(backend, first, count), parameters);
        f.record = records + worker * record_stride;
        run(program, program.forward, f);
        const Block<T> out = f[program.output];
        host.resize(out.rows * out.stride);
        backend.download(host.data(), out.data, std::ssize(host));
        for (Index row = 0; row < out.rows; ++row) {
          for (Index c = 0; c < out.components; ++c) {
            std::copy_n(&host[row * out.stride + program.places[c] * out.points], count,
                        &result[c](first, row));
          }
        }
      }
    });
    return result;
  }

 private:
  void run(const Program& program, const Step& s, const Frame<T>& f) {
    const Block<T> out = f[s.out], in = f[s.in], other = f[s.other];
    const T* const own = s.parameter < 0 ? nullptr : f.parameters + s.parameter;

    const auto blend = [&](const Blend<T>& kernel) { backend.for_each_pack(kernel.out, kernel); };
    const bool summed = f.per_point.data == nullptr;
    switch (s.op) {
      case Op::call:
      case Op::paired:
      case Op::push:
      case Op::pull:
      case Op::collapsed_pull: {
        const Operands<T> on = f.operands(s);
        return program.kernel(s).launch(&backend, &on);
      }
      case Op::first_outer: {
        Frame<T> on = f;
        on.in = in;
        if (summed) on.gradient += s.parameter;
        if (!summed) on.per_point = f.per_point.slice(s.parameter, 0);
        return program.kernel(s).launch(&backend, static_cast<const Operands<T>*>(&on));
      }
      case Op::product:
        return backend.multiply(bank[s.table], in, out, s.add);
      case Op::transposed:
        return backend.multiply_transposed(bank[s.table], in, out, s.add);
      case Op::shift:
      case Op::scale:
      case Op::blend:
        return blend({out, in, static_cast<T>(s.factor), s.add, own, s.per_row});
      case Op::contract:
        return backend.for_each_pack(out, Contract<T>{out, in, other, s.add});
      case Op::spread:
        return backend.for_each_pack(out.values(), Spread<T>{out, in, other, s.add});
      case Op::collapse:
        return backend.for_each_pack(other.values(),
                                     Collapse<T>{in, f.factors, program.lower * in.points});
      case Op::fold:
        return backend.for_each_pack(in.values(), fold(in, f.factors, program.lower));
      case Op::row_sums:
        if (summed) return backend.add_row_sums(in, f.gradient + s.parameter);
        return blend({f.per_point.slice(s.parameter, in.rows), in, 1, true});
      case Op::outer:
        if (summed) return backend.add_outer(in, other, f.gradient + s.parameter, f.scratch);
        return backend.for_each_pack(
            in.values(), AddPointOuter<T>{in, other, f.per_point.slice(s.parameter, 0)});
    }
  }

  std::vector<Buffer<B, T>> rooms_[2];  // each worker's workspace and scratch
};

}  // namespace pinnjet::detail
