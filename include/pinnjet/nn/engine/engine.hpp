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
class PointTiles {
 public:
  PointTiles() = default;
  PointTiles(B& backend, Index points, Index columns, Index per_tile)
      : points_(points),
        columns_(columns),
        per_tile_(per_tile),
        tiles_(backend, count(), columns * per_tile) {}

  Index count() const { return ceil_div(points_, per_tile_); }
  Index first(Index tile) const { return tile * per_tile_; }
  Index size(Index tile) const { return std::min(per_tile_, points_ - first(tile)); }

  /// Takes rows from `first_row` on. The last tile is filled up with copies of the last point, at
  /// which all is known to be defined; `zeroed_column`, if any, is 0 for those.
  void fill(B& backend, const Matrix& table, Index first_row = 0, Index zeroed_column = -1) {
    T* to = tiles_.edit(backend);
    for (Index tile = 0; tile < count(); ++tile) {
      const Index present = size(tile);
      for (Index column = 0; column < columns_; ++column, to += per_tile_) {
        const double* from = &table(first_row + first(tile), column);
        for (Index i = 0; i < present; ++i) to[i] = static_cast<T>(from[i]);
        std::fill(to + present, to + per_tile_, column == zeroed_column ? T(0) : to[present - 1]);
      }
    }
    tiles_.commit(backend);
  }

  Block<const T> fetch(B& backend, Index tile) const {
    return {tiles_.fetch(backend, tile), columns_, round_up(size(tile), B::template granule<T>), 1,
            per_tile_};
  }

 private:
  Index points_ = 0;
  Index columns_ = 0;
  Index per_tile_ = 1;
  typename B::template Tiles<T> tiles_;
};

/// What the steps see while one worker handles one tile.
template <class T>
struct Frame {
  Block<T> workspace;
  Block<const T> tile;
  T* scratch;
  const T* parameters = nullptr;
  T* gradient = nullptr;
  double* record = nullptr;
  bool linearise = false;
  Block<T> per_point{};  // if set, parameters × points, and the gradient is not summed
  Index size = 0;        // of the parameters, where their changes follow them

  PINNJET_INLINE Block<T> operator[](const Slot& slot) const {
    return {workspace.at(slot.first, 0), slot.rows, workspace.points, slot.components,
            workspace.stride};
  }
};

/// Each worker's rows.
template <class T, class B>
class Workspaces {
 public:
  /// Makes room for the tiles of a plan; with 2 `copies`, for their changes too.
  PINNJET_COLD void reserve(int workers, const Plan& plan, Index per_tile, Index copies = 1) {
    const Index columns = plan.components * per_tile;
    buffers_.resize(Index{2} * workers);
    for (Index i = 0; i < std::ssize(buffers_); ++i) {
      const Index size = i % 2 == 0 ? copies * plan.rows * B::template stride<T>(columns)
                                    : B::template scratch_size<T>(plan.widest, columns);
      if (buffers_[i].size() >= size) continue;
      buffers_[i] = {};  // frees before it allocates
      buffers_[i] = Buffer<B, T>(size);
    }
  }

  Frame<T> frame(Index worker, const Plan& plan, const Block<const T>& tile, const T* x) const {
    const Index stride = B::template stride<T>(plan.components * tile.points);
    return {{buffers_[2 * worker].data(), plan.rows, tile.points, plan.components, stride},
            tile,
            buffers_[2 * worker + 1].data(),
            x};
  }

 private:
  std::vector<Buffer<B, T>> buffers_;
};

template <class T, class B>
class Engine {
 public:
  B backend;
  WeightBank<T, B> bank;
  Workspaces<T, B> workspaces;
  std::vector<Buffer<B, int>> lists;  // of `gather`
  std::vector<Buffer<B, Feature>> features;

  explicit Engine(const Compute& compute) : backend(compute) {}

  /// Makes room to run `plan` on that many points, and returns the size of its tiles.
  Index reserve(const Plan& plan, Index points, Index copies = 1) {
    const Index per_tile = backend.template tile_points<T>(
        {copies * plan.rows, plan.components, std::max<Index>(points, 1)});
    workspaces.reserve(backend.workers(), plan, per_tile, copies);
    return per_tile;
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
      for (Index tile = worker; tile < tiles.count(); tile += backend.workers()) {
        Frame<T> f = workspaces.frame(worker, program, tiles.fetch(backend, tile), parameters);
        f.record = records + worker * record_stride;
        run(program, program.forward, f);
        const Block<T> out = f[program.output];
        host.resize(out.rows * out.stride);
        backend.download(host.data(), out.data, std::ssize(host));
        for (Index row = 0; row < out.rows; ++row) {
          for (Index c = 0; c < out.components; ++c) {
            std::copy_n(&host[row * out.stride + program.places[c] * out.points], tiles.size(tile),
                        &result[c](tiles.first(tile), row));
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
    T* const factors = f[program.factors].data;
    const Index highest = program.lower * out.points;
    const auto launch = [&](const Kernel& kernel) {
      const Operands<T> on{out,
                           in,
                           other,
                           f.tile,
                           own == nullptr ? f.parameters : own,
                           s.bias < 0 ? nullptr : f.parameters + s.bias,
                           factors,
                           static_cast<const T*>(program.mixing),
                           f.record,
                           program.rows * out.stride,
                           f.size,
                           s.add,
                           f.linearise};
      kernel.launch(&backend, &on);
    };
    const auto blend = [&](const Blend<T>& kernel) { backend.for_each_pack(kernel.out, kernel); };
    const bool summed = f.per_point.data == nullptr;
    switch (s.op) {
      case Op::call:
        return launch(*program.calls[s.table].kernel);
      case Op::push:
        return launch(*program.push);
      case Op::pull:
        return launch(*program.pull);
      case Op::collapsed_pull:
        return launch(*program.collapsed_pull);
      case Op::product:
        return backend.multiply(bank[s.table], in, out, s.add);
      case Op::transposed:
        return backend.multiply_transposed(bank[s.table], in, out, s.add);
      case Op::shift:
      case Op::scale:
      case Op::blend:
        return blend({out, in, static_cast<T>(s.factor), s.add, own, s.per_row});
      case Op::gather:
        return backend.for_each_pack(out, Gather<T>{out, in, lists[s.table].data(), s.add});
      case Op::contract:
        return backend.for_each_pack(out, Contract<T>{out, in, other, s.add});
      case Op::spread:
        return backend.for_each_pack(out.values(), Spread<T>{out, in, other, s.add});
      case Op::collapse:
        return backend.for_each_pack(other.values(), Collapse<T>{in, factors, highest});
      case Op::fold:
        return backend.for_each_pack(in.values(), Fold<T>{in, factors, highest});
      case Op::row_sums:
        if (summed) return backend.add_row_sums(in, f.gradient + s.parameter);
        return blend({f.per_point.slice(s.parameter, in.rows), in, 1, true});
      case Op::outer:
        if (summed) return backend.add_outer(in, other, f.gradient + s.parameter, f.scratch);
        return backend.for_each_pack(
            in.values(), AddPointOuter<T>{in, other, f.per_point.slice(s.parameter, 0)});
    }
  }
};

}  // namespace pinnjet::detail
