// Between a vector on an `ElementMesh` and a `PiecewiseField`, which is what users get and save.
#pragma once

#include <pinnjet/adaptive/galerkin/element_mesh.hpp>
#include <pinnjet/adaptive/space/piecewise_field.hpp>

#include <algorithm>
#include <memory>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// Whose modes are the Legendre polynomials themselves.
PINNJET_COLD inline std::shared_ptr<const Basis> legendre_basis(int dimension, int count) {
  Modes modes{};
  for (int i = 0; i < count; ++i) modes[i].at[i] = 1;
  return std::make_shared<const Basis>(modes, dimension, count, count + 2);
}

/// The place of a product among a cell's coefficients.
inline Index position_in(const Basis& basis, const Orders& mode) {
  const int last = basis.dimension - 1;
  const std::array index{last > 0 ? mode[0] : 0, last > 1 ? mode[1] : 0};
  const auto is_before = [&](const Strand& strand) { return strand.index < index; };
  return std::partition_point(basis.strands.begin(), basis.strands.end(), is_before)->offset +
         mode[last];
}

/// With one element of each tile, or −1. `vectors` are the solution and the second one.
inline PiecewiseField field_of(const ElementMesh& mesh, const std::shared_ptr<const Basis>& basis,
                               const std::vector<int>& chosen,
                               std::array<const Numbers*, 2> vectors) {
  const int n = mesh.formulation.structure.outputs;
  PiecewiseField field{basis, mesh.tree};
  for (std::size_t k = 0; k < chosen.size(); ++k) {
    Cell& cell = field.cells.emplace_back(
        Cell{mesh.tiles[k].tile, {}, std::vector<Index>(n, chosen[k] < 0 ? -1 : 0)});
    if (chosen[k] < 0) continue;
    cell.frame = mesh.elements[chosen[k]].frame;
    cell.parts = {{cell.frame, mesh.elements[chosen[k]].is_cut}};
  }
  field.allot({});
  field.second = field.weights;
  for (std::size_t k = 0; k < chosen.size(); ++k) {
    for (int c = 0; c < 2 * n && chosen[k] >= 0; ++c) {
      const Element& element = mesh.elements[chosen[k]];
      const Numbers own =
          element.products(&(*vectors[c / n])[mesh.layout.starts[chosen[k]]], c % n, n);
      double* const to = &(c < n ? field.weights : field.second)[field.cells[k].offsets[c % n]];
      for (Index m = 0; m < element.set->size(); ++m)
        to[position_in(*basis, element.set->modes[m])] = own[m];
    }
  }
  return field;
}

/// A tile that several materials share has a layer for each.
inline PiecewiseField field_of(const ElementMesh& mesh, const Numbers& x, const Numbers& second) {
  int degree = 0;
  std::vector<int> firsts(mesh.tiles.size(), -1);
  std::map<int, std::vector<int>> shared;
  for (int e = 0; e < std::ssize(mesh.elements); ++e) {
    const Element& element = mesh.elements[e];
    const int k = element.tile;
    degree = std::max(degree,
                      *std::max_element(element.set->degrees.begin(), element.set->degrees.end()));
    firsts[k] = mesh.firsts[k];
    if (mesh.firsts[k + 1] > firsts[k] + 1)
      shared.try_emplace(element.material, firsts.size(), -1).first->second[k] = e;
  }
  const auto basis = legendre_basis(mesh.formulation.structure.dimension, degree + 1);
  PiecewiseField field = field_of(mesh, basis, firsts, {&x, &second});
  for (const auto& [material, chosen] : shared) {
    field.layers.push_back(
        {mesh.formulation.surfaces.shapes[material],
         std::make_shared<const PiecewiseField>(field_of(mesh, basis, chosen, {&x, &second}))});
  }
  return field;
}

/// As `SolverState::plan` holds them.
inline Numbers plan_of(const std::vector<HpTile>& tiles) {
  Numbers rows;
  for (const auto& [tile, degrees] : tiles) {
    for (int a = 0; a < max_dimension; ++a)
      rows.insert(rows.end(), {tile.bounds.lower[a], tile.bounds.upper[a],
                               static_cast<double>(tile.path[a]), 1.0 * degrees[a]});
  }
  return rows;
}

inline std::vector<HpTile> tiles_of(const Numbers& plan, const Bounds& domain, int dimension) {
  std::vector<HpTile> tiles;
  double covered = 0;
  for (const double* row = plan.data(); row != plan.data() + plan.size();) {
    auto& [tile, degrees] = tiles.emplace_back();
    for (int a = 0; a < max_dimension; ++a, row += 4) {
      const bool is_sound = a < dimension ? row[0] < row[1] && row[3] >= threshold::least_degree &&
                                                row[3] <= threshold::most_degrees[dimension - 1]
                                          : row[0] == 0 && row[1] == 0 && row[3] == 0;
      require(is_sound && row[2] >= 1 && row[2] < 0x1p53, "a saved box is damaged");
      std::tie(tile.bounds.lower[a], tile.bounds.upper[a]) = std::pair(row[0], row[1]);
      tile.path[a] = static_cast<std::uint64_t>(row[2]);
      degrees[a] = static_cast<int>(row[3]);
    }
    covered += tile.bounds.share_of(domain);
  }
  constexpr double rounding = 1e-9;
  require(std::abs(covered - 1) < rounding, "the saved boxes do not cover the domain");
  return tiles;
}

/// The projection of a function that `values` gives as points × outputs.
inline Numbers projected(const ElementMesh& mesh,
                         const std::function<Matrix(const std::vector<Place>&)>& values) {
  const int n = mesh.formulation.structure.outputs;
  Numbers x(mesh.layout.size());
  std::vector<Place> points;
  std::vector<Index> firsts;
  for (const Element& element : mesh.elements) {
    firsts.push_back(std::ssize(points));
    points.insert(points.end(), element.rule.points.begin(), element.rule.points.end());
  }
  const Matrix known = values(points);
  mesh.share(std::ssize(mesh.elements), [&](int /*worker*/, Index k) {
    const Element& element = mesh.elements[k];
    ModeTables tables;
    for (Index first = 0; first < element.rule.size(); first += ModeTables::batch) {
      tables.reset(element, element.rule, first);
      const Dense& modes = tables.modes(0);
      for (int j = 0; j < n; ++j) {
        Numbers weighted(tables.count);
        add_products(tables.weights.data(), &known(firsts[k] + first, j), weighted.data(),
                     tables.count);
        for (Index m = 0; m < modes.rows(); ++m)
          x[mesh.layout.starts[k] + m * n + j] +=
              dot(modes[m], weighted.data(), tables.count) / element.volume;
      }
    }
  });
  return x;
}

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
