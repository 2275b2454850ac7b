// A function made of boxes, and its derivatives at any points.
#pragma once

#include <pinnjet/adaptive/space/history.hpp>
#include <pinnjet/adaptive/space/nodes.hpp>

#include <memory>
#include <span>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// What one equation's region takes of a tile.
struct Part {
  Bounds bounds;  // empty if nothing
  bool is_cut = false;
};

/// A tile with the coefficients of the outputs that are defined in it. A dead one has none.
struct Cell {
  Tile tile;
  Bounds frame;  // what its own coordinates span: the tile, or as much of it as the domain takes
  std::vector<Index> offsets{};  // of each output's coefficients; −1 outside its domain
  std::vector<Part> parts{};     // for each term

  bool has(int output) const { return offsets[output] >= 0; }
  bool is_live() const { return !frame.is_empty(); }
  bool is_cut() const {
    return std::any_of(parts.begin(), parts.end(), [](const Part& part) { return part.is_cut; });
  }
};

/// The cells of the whole domain, or of one slab of time.
struct PiecewiseField {
  std::shared_ptr<const Basis> basis;
  Tree tree;
  std::vector<Cell> cells{};    // in the tree's order
  std::vector<Index> starts{};  // of each cell's coefficients, and at the end of the unknowns
  Numbers weights{};            // those coefficients, and then the unknowns' θ
  Numbers second{};             // the same of the error estimate's second solution, or empty

  /// Where materials share a tile, each has coefficients of its own there. A layer holds those of
  /// one material, on the same tiles, with all other cells dead.
  struct Layer {
    geo::Csg::Pointer shape;
    std::shared_ptr<const PiecewiseField> field;
  };
  std::vector<Layer> layers{};

  int dimension() const { return basis->dimension; }
  int outputs() const { return static_cast<int>(cells[0].offsets.size()); }
  int size() const { return static_cast<int>(cells.size()); }
  const Bounds& bounds() const { return tree.bounds(); }
  std::span<const double> thetas() const { return std::span(weights).subspan(starts.back()); }

  std::vector<Tile> tiles() const {
    std::vector<Tile> all;
    for (const Cell& cell : cells) all.push_back(cell.tile);
    return all;
  }

  /// Gives each output that a cell has its coefficients, all zero, and puts `thetas` after them.
  void allot(std::span<const double> unknowns) {
    starts = {0};
    for (Cell& cell : cells) {
      Index next = starts.back();
      for (Index& offset : cell.offsets) {
        if (offset >= 0) offset = std::exchange(next, next + basis->size);
      }
      starts.push_back(next);
    }
    Numbers all(starts.back());
    all.insert(all.end(), unknowns.begin(), unknowns.end());
    weights.swap(all);
    second.clear();
  }

  /// The cell of a point, or else the nearest one that has the output.
  int find(const Place& x, int output) const {
    return tree.nearest(x, [&](int k) { return cells[k].has(output); });
  }

  /// The same for the coefficients that hold there: these, or a layer's. A point on a wall may be
  /// just outside every shape.
  const PiecewiseField& layer_at(const Place& x, int cell) const {
    const Place tolerance = moved({}, boundary_tolerance, bounds().widths());
    for (const bool is_exact : {true, false}) {
      for (const Layer& layer : layers) {
        if (!layer.field->cells[cell].is_live()) continue;
        const geo::Membership membership(*layer.shape, tolerance.data());
        if (is_exact ? membership.contains(x.data()) : membership.admit(Place(x).data()))
          return *layer.field;
      }
    }
    return *this;
  }

  /// Writes the derivatives at the points `rows` into those rows of `values`.
  void evaluate(std::span<const Place> points, std::span<const Index> rows,
                std::span<const Orders> wanted, Values& values) const {
    constexpr std::size_t at_once = 128;  // points, whose tables then stay in cache
    struct Found {
      int cell;
      const PiecewiseField* source;
      Index row;
      auto operator<=>(const Found&) const = default;
    };
    Orders highest{};
    for (const Orders& orders : wanted) {
      for (int a = 0; a < max_dimension; ++a) highest[a] = std::max(highest[a], orders[a]);
    }
    const bool alike = std::all_of(cells.begin(), cells.end(), [&](const Cell& cell) {
      return !cell.is_live() || *std::min_element(cell.offsets.begin(), cell.offsets.end()) >= 0;
    });
    const int together = alike ? outputs() : 1;
    for (int first = 0; first < outputs(); first += together) {
      std::vector<Found> found;
      for (const Index row : rows) {
        const int k =
            find(points[row], first);  // or none, if the output has no domain at this time
        if (k >= 0) found.push_back({k, layers.empty() ? this : &layer_at(points[row], k), row});
      }

      std::sort(found.begin(), found.end());
      for (auto begin = found.begin(), end = begin; begin != found.end(); begin = end) {
        const auto [k, source, first_row] = *begin;
        std::vector<Place> own;
        for (;
             end != found.end() && end->cell == k && end->source == source && own.size() < at_once;
             ++end) {
          own.push_back(points[end->row]);
        }
        const Cell& cell = source->cells[k];
        const Nodes nodes(*basis, cell.frame, own, highest);
        Numbers column(own.size());
        Lines lines;
        for (int output = first; output < first + together; ++output) {
          basis->unpack(&source->weights[cell.offsets[output]], lines);
          for (std::size_t n = 0; n < wanted.size(); ++n) {
            nodes.evaluate(lines, wanted[n], column.data());
            for (auto p = begin; p != end; ++p) values[n](p->row, output) = column[p - begin];
          }
        }
      }
    }
  }
};

/// The whole answer: one field, or one for each slab, in the order of time. The method of lines has
/// a `history` in their place.
struct Slabs {
  std::vector<std::shared_ptr<const PiecewiseField>> all{};
  int time = 0;

  std::shared_ptr<const History> history{};

  int inputs() const { return history ? history->inputs : all[0]->dimension(); }
  int outputs() const { return history ? history->outputs : all[0]->outputs(); }
  std::span<const double> thetas() const { return history ? history->thetas : all[0]->thetas(); }

  Index count(Index (*of)(const PiecewiseField&),
              Index (*of_slab)(const History::Slab&) = nullptr) const {
    Index sum = 0;
    for (std::size_t s = 0; history && s < history->slabs.size(); ++s)
      sum += of_slab(history->slabs[s]);
    for (const auto& slab : all) sum += of(*slab);
    return sum;
  }
  Index unknowns() const {
    return count(
        [](const PiecewiseField& slab) {  // a polynomial of low degree leaves many zeros
          const Numbers& all = slab.weights;
          return std::ssize(all) -
                 (slab.basis->is_legendre() ? std::count(all.begin(), all.end(), 0) : 0);
        },
        [](const History::Slab& slab) { return std::ssize(slab.weights); });
  }
  Index boxes() const {
    return count(
        [](const PiecewiseField& slab) {
          return std::count_if(slab.cells.begin(), slab.cells.end(), std::mem_fn(&Cell::is_live));
        },
        [](const History::Slab& slab) { return std::ssize(slab.space->frames); });
  }

  /// For each slab, the positions of the points in it.
  std::vector<std::vector<Index>> sort_by_slab(std::span<const Place> points) const {
    std::vector<std::vector<Index>> rows(all.size());
    for (Index p = 0; p < std::ssize(points); ++p) {
      const auto before = [&](const auto& slab) {
        return slab->bounds().upper[time] < points[p][time];
      };
      rows[std::partition_point(all.begin(), all.end() - 1, before) - all.begin()].push_back(p);
    }
    return rows;
  }

  /// On the workers' threads, if they are given.
  Values at(std::span<const Place> points, std::span<const Orders> wanted,
            const Workers* workers = nullptr) const {
    constexpr std::size_t batch = 4096;
    const std::vector<std::vector<Index>> rows = sort_by_slab(points);
    std::vector<std::pair<std::size_t, std::span<const Index>>> jobs;
    for (std::size_t s = 0; s < all.size(); ++s) {
      for (std::size_t first = 0; first < rows[s].size(); first += batch) {
        jobs.emplace_back(
            s, std::span(rows[s]).subspan(first, std::min(batch, rows[s].size() - first)));
      }
    }
    Values values(wanted.size(), Matrix(Matrix::Zero(std::ssize(points), outputs())));
    const auto work = [&](int /*worker*/, Index job) {
      all[jobs[job].first]->evaluate(points, jobs[job].second, wanted, values);
    };
    if (workers != nullptr) workers->share(std::ssize(jobs), work);
    for (Index job = 0; workers == nullptr && job < std::ssize(jobs); ++job) work(0, job);
    return values;
  }

  Matrix at(std::span<const Place> points, const Orders& orders = {},
            const Workers* workers = nullptr) const {
    return std::move(at(points, std::span(&orders, 1), workers)[0]);
  }
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
