// Runs programs over tiles of points. It owns the backend, the weights and the workspaces.
#pragma once

#include <pinnjet/core/matrix.hpp>
#include <pinnjet/nn/engine/program.hpp>
#include <pinnjet/nn/engine/weight_bank.hpp>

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

template <class T, class B>
class TangentBank;

template <class T, class B>
class Engine {
 public:
  B backend;
  WeightBank<T, B> bank;
  TangentBank<T, B>* tangents = nullptr;  // for the tangent pass

  explicit Engine(const Compute& compute) : backend(compute), workspaces_(backend.workers()) {}

  /// Makes room to run `program` on that many points, and returns the size of its tiles.
  Index reserve(const Program<T, B>& program, Index points) {
    const Index per_tile = backend.template tile_points<T>(
        {program.rows, program.components, std::max<Index>(points, 1)});
    const Index columns = program.components * per_tile;
    for (Workspace& workspace : workspaces_) {
      grow(workspace.values, program.rows * B::template stride<T>(columns));
      grow(workspace.scratch, B::template scratch_size<T>(program.widest, columns));
    }
    return per_tile;
  }

  Frame<T, B> frame(int worker, const Program<T, B>& program, const Block<const T>& tile,
                    const T* parameters, T* gradient) {
    const Workspace& workspace = workspaces_[worker];
    const Block<T> values{workspace.values.data(), program.rows, tile.points, program.components,
                          B::template stride<T>(program.components * tile.points)};
    return {backend, values, tile, parameters, gradient, workspace.scratch.data()};
  }

  /// The first `components` of the program's output at each row of `table`, after `bank.prepare`.
  /// `per_tile` comes from `reserve`. Each worker has its own of the `records`, if there are any.
  std::vector<Matrix> tabulate(const Program<T, B>& program, const Matrix& table, Index per_tile,
                               const T* parameters, Index components, double* records = nullptr,
                               Index record_stride = 0) {
    PointTiles<T, B> tiles(backend, table.rows(), table.cols(), per_tile);
    tiles.fill(backend, table);
    std::vector<Matrix> result(components, Matrix(table.rows(), program.output.rows));
    backend.on_workers([&](int worker) {
      std::vector<T> host;
      for (Index tile = worker; tile < tiles.count(); tile += backend.workers()) {
        Frame<T, B> f = frame(worker, program, tiles.fetch(backend, tile), parameters, nullptr);
        f.record = records + worker * record_stride;
        program.run(f);
        const Block<T> out = f[program.output];
        host.resize(out.rows * out.stride);
        backend.download(host.data(), out.data, std::ssize(host));
        for (Index row = 0; row < out.rows; ++row) {
          for (Index c = 0; c < components; ++c) {
            std::copy_n(&host[row * out.stride + c * out.points], tiles.size(tile),
                        &result[c](tiles.first(tile), row));
          }
        }
      }
    });
    return result;
  }

 private:
  struct Workspace {
    Buffer<B, T> values, scratch;
  };

  static void grow(Buffer<B, T>& buffer, Index size) {
    if (buffer.size() >= size) return;
    buffer = {};  // frees before it allocates
    buffer = Buffer<B, T>(size);
  }

  std::vector<Workspace> workspaces_;
};

}  // namespace pinnjet::detail
