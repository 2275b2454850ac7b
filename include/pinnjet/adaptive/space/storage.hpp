// The boxes of an answer as named tensors. They include the modes, so a file means the same
// function whatever basis a later release chooses.
#pragma once

#include <pinnjet/adaptive/space/history_storage.hpp>
#include <pinnjet/adaptive/space/piecewise_field.hpp>

#include <memory>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// A row of "cells" is the slab's number, whether the boundary cuts the cell, the tile's corners,
/// its path, the frame's corners, and then for each output whether the cell has it.
inline constexpr Index cell_columns = 2 + 5 * max_dimension;

PINNJET_COLD inline void append_cell(Numbers& rows, std::size_t slab, const Cell& cell) {
  rows.push_back(static_cast<double>(slab));
  rows.push_back(cell.is_cut() ? 1 : 0);
  const Place path{static_cast<double>(cell.tile.path[0]), static_cast<double>(cell.tile.path[1]),
                   static_cast<double>(cell.tile.path[2])};
  const Bounds& tile = cell.tile.bounds;
  for (const Place& part : {tile.lower, tile.upper, path, cell.frame.lower, cell.frame.upper}) {
    for (const double number : part) rows.push_back(number);
  }
  for (const Index offset : cell.offsets) rows.push_back(offset >= 0 ? 1 : 0);
}

PINNJET_COLD inline Cell read_cell(const double* row, int dimension, int outputs) {
  const auto place = [&](int n) { return Place{row[2 + 3 * n], row[3 + 3 * n], row[4 + 3 * n]}; };
  Cell cell{{{place(0), place(1)}}, {place(3), place(4)}};
  cell.parts = {{cell.frame, row[1] != 0}};
  for (int j = 0; j < outputs; ++j) cell.offsets.push_back(row[cell_columns + j] != 0 ? 0 : -1);
  const bool has_any = *std::max_element(cell.offsets.begin(), cell.offsets.end()) == 0;
  bool sound = has_any == cell.is_live();
  for (int a = 0; a < max_dimension; ++a) {
    const double width = cell.tile.bounds.width(a), path = place(2)[a];
    sound =
        sound && is_finite(width) && (width > 0) == (a < dimension) && path >= 1 && path < 0x1p53;
    sound = sound && (!has_any || a >= dimension || cell.frame.width(a) > 0);
    cell.tile.path[a] = sound ? static_cast<std::uint64_t>(path) : 1;
  }
  require(sound, "a saved box is damaged");
  return cell;
}

/// Version 1 has the same boxes as version 2, but its files have no domain beside them.
inline bool lacks_domain(const StateVisitor& visitor) { return visitor.has("format", "1"); }

/// Whether every output is defined on the whole of every box, so that no domain is needed.
inline bool fills_its_bounds(const Slabs& slabs) {
  return slabs.count([](const PiecewiseField& slab) {
    return std::count_if(slab.cells.begin(), slab.cells.end(), [](const Cell& cell) {
      return cell.is_cut() || *std::min_element(cell.offsets.begin(), cell.offsets.end()) < 0;
    });
  }) == 0;
}

/// Version 3 adds the error estimate's second solution, and layers. Returns whether it is that.
PINNJET_COLD inline bool visit_version(const StateVisitor& visitor, const Slabs& slabs) {
  const auto has_second = [](const auto& slab) { return !slab->second.empty(); };
  const bool is_third = visitor.loading()
                            ? !visitor.has("format", "2") && !lacks_domain(visitor)
                            : std::all_of(slabs.all.begin(), slabs.all.end(), has_second);
  if (!lacks_domain(visitor)) visitor.expect("format", is_third ? "3" : "2");
  return is_third;
}

/// All but the layers.
PINNJET_COLD inline void visit_cells(const StateVisitor& visitor, Slabs& slabs, bool with_second) {
  constexpr int most_outputs = 1'000'000, most_in_space = 12;  // modes, whose strands fill `Lines`
  Numbers modes, cells, weights, second;
  std::array<std::int64_t, 5> sizes{};
  for (std::size_t s = 0; !visitor.loading() && s < slabs.all.size(); ++s) {
    const PiecewiseField& slab = *slabs.all[s];
    sizes = {slab.dimension(), slab.outputs(), slab.basis->count, slabs.time,
             std::ssize(slab.thetas())};
    for (const Cell& cell : slab.cells) append_cell(cells, s, cell);
    weights.insert(weights.end(), slab.weights.begin(), slab.weights.end());
    second.insert(second.end(), slab.second.begin(), slab.second.end());
    for (int k = 0; s == 0 && k < series_length * max_modes; ++k) {
      modes.push_back(slab.basis->modes[k / max_modes].at[k % max_modes]);
    }
  }
  visitor.array("sizes", std::span<std::int64_t>(sizes));
  const auto [dimension, outputs, count, time, unknowns] = sizes;
  require(dimension >= 1 && dimension <= max_dimension && outputs >= 1 && outputs < most_outputs &&
              count >= 1 && count <= (dimension == 3 ? most_in_space : max_modes) && time >= 0 &&
              time < dimension && unknowns >= 0,
          "the sizes of the saved boxes are damaged");
  modes.resize(Index{series_length} * max_modes);
  visitor.array("modes", std::span(modes), {series_length, max_modes});
  const Index columns = cell_columns + outputs;
  visit_rows(visitor, "cells", cells, columns);
  visit_rows(visitor, "weights", weights, 1);
  second.resize(weights.size());
  if (with_second) visitor.array("second", std::span(second), {std::ssize(second), 1});
  if (!visitor.loading()) return;

  Modes series{};
  for (int k = 0; k < series_length * max_modes; ++k)
    series[k / max_modes].at[k % max_modes] = modes[k];
  const int d = static_cast<int>(dimension);
  // A run keeps its own tables, since a second copy of their code may round otherwise.
  std::shared_ptr<const Basis> basis = slabs.all.empty() ? nullptr : slabs.all[0]->basis;
  const auto same = [](const Line& a, const Line& b) {
    return std::equal(a.at, a.at + max_modes, b.at);
  };
  if (!basis || basis->dimension != d || basis->count != count ||
      !std::equal(series.begin(), series.end(), basis->modes.begin(), same)) {
    basis = std::make_shared<const Basis>(series, d, count, count + 2);
  }
  Slabs loaded{{}, static_cast<int>(time)};
  Index taken = 0;
  for (Index row = 0; row < std::ssize(cells);) {
    std::vector<Cell> own;
    std::vector<Tile> tiles;
    for (const double number = cells[row];
         own.empty() || (row < std::ssize(cells) && cells[row] == number); row += columns) {
      tiles.push_back(own.emplace_back(read_cell(&cells[row], d, static_cast<int>(outputs))).tile);
    }
    PiecewiseField slab{basis, Tree(tiles, d), std::move(own)};
    require(tiles == slab.tiles() && unknowns <= std::ssize(weights),
            "the saved boxes are damaged");
    slab.allot(Numbers(unknowns));
    require(taken + std::ssize(slab.weights) <= std::ssize(weights),
            "the saved weights are too few");
    std::copy_n(weights.begin() + taken, slab.weights.size(), slab.weights.begin());
    if (with_second)
      slab.second.assign(second.begin() + taken, second.begin() + taken + std::ssize(slab.weights));
    taken += std::ssize(slab.weights);
    loaded.all.push_back(std::make_shared<const PiecewiseField>(std::move(slab)));
  }
  require(!loaded.all.empty() && taken == std::ssize(weights),
          "the saved boxes and weights do not match");
  slabs = std::move(loaded);
}

/// Only an answer of one slab has layers.
PINNJET_COLD inline void visit_slabs(const StateVisitor& visitor, Slabs& slabs) {
  if (visitor.loading() ? visitor.has("format", "4") : slabs.history != nullptr) {
    visitor.expect("format", "4");
    if (!visitor.loading()) return StoredHistory::save(visitor, *slabs.history);
    slabs = {.history = StoredHistory::load(visitor)};
    return;
  }
  const bool is_third = visit_version(visitor, slabs);
  visit_cells(visitor, slabs, is_third);
  if (!is_third) return;
  std::vector<PiecewiseField::Layer> layers = slabs.all[0]->layers;
  Index count = std::ssize(layers);
  visitor.scalar("layers", count);
  for (Index k = 0; k < count; ++k) {
    const StateVisitor within = visitor.within(text("layer", k));
    StoredShape shape;
    Slabs own;
    if (!visitor.loading()) {
      shape.append(*layers[k].shape, 0);
      own.all = {layers[k].field};
    }
    shape.visit(within);
    visit_cells(within, own, true);
    if (!visitor.loading()) continue;
    require(slabs.all.size() == 1 && own.all.size() == 1 && own.outputs() == slabs.outputs() &&
                own.all[0]->basis->size == slabs.all[0]->basis->size &&
                own.all[0]->tiles() == slabs.all[0]->tiles() &&
                std::all_of(own.all[0]->cells.begin(), own.all[0]->cells.end(),
                            [](const Cell& cell) {
                              return !cell.is_live() || *std::min_element(cell.offsets.begin(),
                                                                          cell.offsets.end()) >= 0;
                            }),
            "a saved layer does not match its boxes");
    layers.push_back({shape.read(slabs.all[0]->dimension()), own.all[0]});
  }
  if (!visitor.loading() || layers.empty()) return;
  PiecewiseField whole = *slabs.all[0];
  whole.layers = std::move(layers);
  slabs.all[0] = std::make_shared<const PiecewiseField>(std::move(whole));
}

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
