// Where each term is asked to hold: points in groups, each of which reads the same cells.
#pragma once

#include <pinnjet/adaptive/assembly/cells.hpp>

#include <map>
#include <memory>
#include <optional>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// The points are a grid's nodes where they can be, since the modes are then applied axis by axis.
struct Group {
  const LocatedTerm* term;
  std::vector<int> cells;  // that each slot reads
  std::optional<Grid> grid{};
  std::vector<Place> points{}, normals{};
  /// Of each point. For an integral they are its quadrature; otherwise they sum to about 1 over a
  /// whole cell, or a whole face of one.
  Numbers measures{};
  std::vector<Index> sources{};           // of given points, their rows
  std::shared_ptr<const Matrix> table{};  // of all the term's points
  Index first = 0;                        // its first row there

  Index size() const { return std::ssize(points); }
  const double* column(int j) const { return table->data() + j * table->rows() + first; }
};

class Collocation {
 public:
  Collocation(const Structure& structure, const PiecewiseField& field)
      : structure_(structure), field_(field) {}

  std::vector<Group> groups;

  /// Nodes on a term's whole region, as far as the mesh goes.
  void cover(const LocatedTerm& term) {
    if (term.is_on_given_points()) return scatter(term, term.probes);
    const std::size_t first = groups.size();
    std::vector<Place> points, normals;
    Numbers measures;
    const bool by_cell = term.is_equation() || term.kind == LocatedTerm::prior;
    if (by_cell) cover_cells(term);
    for (const QuadraturePatch& patch : term.patches) {
      if (by_cell) break;
      if (patch.is_aligned() && (patch.is_whole() || !term.is_integral())) {
        cover_aligned(term, patch);
        continue;
      }
      const double nodes = field_.basis->plain.size();
      patch.walk({[&](const Bounds& region) { return widths_for(term, region); },
                  (term.is_integral() ? for_integrals : for_residuals) * nodes,
                  term.is_integral() ? sharpenings[patch.parameters()] : 0,
                  [&](const QuadraturePatch::Spot& spot, double measure) {
                    points.push_back(spot.x);
                    normals.push_back(spot.normal);
                    measures.push_back(measure);
                  }});
    }
    sort_by_cell(term, points, normals, measures);
    tabulate(term, first, {});
  }

  /// Those of the given points that lie within the mesh.
  void scatter(const LocatedTerm& term, const Points& given) {
    const std::size_t first = groups.size();
    const std::vector<Place> points = places_of(given.coordinates);
    std::vector<Place> normals = places_of(given.normals);
    normals.resize(points.size());
    const Numbers measures(points.size(), 1 / static_cast<double>(points.size()));
    const std::vector<Index> order = sort_by_cell(term, points, normals, measures);
    tabulate(term, first, given.data.size() > 0 ? given.select(order).data : Matrix());
  }

  /// One output's values on a face of the mesh, as far as its domain goes.
  void cover_face(const LocatedTerm& term, const Bounds& face, const Place& inwards) {
    const std::size_t first = groups.size();
    const int output = term.outputs[0];
    for (int k = 0; k < field_.size(); ++k) {
      const Cell& cell = field_.cells[k];
      if (!cell.has(output)) continue;
      add_grid(term, cell.frame & face, k, cell.is_cut(), [&](const Place& x) {
        const bool real = structure_.holds(output, nudged(x, inwards, 1)) &&
                          structure_.holds(output, nudged(x, inwards, -1));
        return QuadraturePatch::Spot{x, {}, real};
      });
    }
    tabulate(term, first, {});
  }

 private:
  // A walk's points for each node of a cell, since a curve may cross that aslant.
  static constexpr double for_residuals = 1.4, for_integrals = 2;
  // Halvings towards a cut in an integral, by the patch's dimension, for some thousand pieces.
  static constexpr std::array sharpenings{0, 36, 14, 4};

  using Finder = std::function<QuadraturePatch::Spot(const Place&)>;

  /// Just beyond rounding, and within the smallest cell.
  Place nudged(Place x, const Place& direction, double sign) const {
    constexpr double nudge = 1e-14;
    for (int a = 0; a < structure_.dimension; ++a) {
      x[a] += sign * direction[a] * (2 * nudge * std::abs(x[a]) + nudge * field_.bounds().width(a));
    }
    return x;
  }

  std::optional<Place> widths_for(const LocatedTerm& term, const Bounds& region) const {
    std::optional<Place> own = least_widths(field_, region);
    if (!own || !term.is_paired()) return own;
    const Place other = least_widths(field_, region.shifted(1, term.shift)).value_or(*own);
    for (int a = 0; a < max_dimension; ++a) (*own)[a] = std::min((*own)[a], other[a]);
    return own;
  }

  /// On a face between two cells, a point belongs to the one behind its normal.
  std::vector<int> cells_at(const LocatedTerm& term, const Place& x, const Place& normal) const {
    std::vector<int> cells;
    for (int slot = 0; slot < term.slots; ++slot) {
      const int output = term.outputs[slot];
      const bool as_before = slot > 0 && term.member(slot) == term.member(slot - 1) &&
                             cells.back() >= 0 && field_.cells[cells.back()].has(output) &&
                             has_all(cells.back());
      const Place at = nudged(moved(x, term.member(slot), term.shift), normal, -1);
      cells.push_back(as_before ? cells.back() : field_.find(at, output));
    }
    return cells;
  }

  bool has_all(int cell) const {
    return field_.starts[cell + 1] - field_.starts[cell] == structure_.outputs * field_.basis->size;
  }

  /// A grid on a box or a face in one cell, less what `find` rejects. A cut one gets the `fine`
  /// rule.
  void add_grid(const LocatedTerm& term, const Bounds& piece, int cell, bool fine,
                const Finder& find) {
    if (piece.is_empty()) return;
    const Basis& basis = *field_.basis;
    Group group{&term, {}, Grid{piece, fine ? &basis.fine : &basis.plain, structure_.dimension}};
    const Bounds unit{{}, {1, 1, 1}};
    const double size = piece.share_of(term.is_integral() ? unit : field_.cells[cell].frame);
    group.grid->for_each([&](int position, const Place& x, double weight) {
      const QuadraturePatch::Spot spot = find(x);
      if (!spot.real) return;
      group.grid->kept.push_back(position);
      group.points.push_back(x);
      if (term.rows.normals > 0) group.normals.push_back(spot.normal);
      group.measures.push_back(weight * size);
    });
    if (group.size() == 0) return;
    if (!fine && group.size() < group.grid->size()) return add_grid(term, piece, cell, true, find);
    const Index middle = group.size() / 2;
    group.cells = cells_at(term, group.points[middle],
                           term.rows.normals > 0 ? group.normals[middle] : Place{});
    if (*std::min_element(group.cells.begin(), group.cells.end()) < 0) return;
    groups.push_back(std::move(group));
  }

  void cover_cells(const LocatedTerm& term) {
    const bool plain_box = term.patches.size() == 1 && term.patches[0].is_whole();
    for (int k = 0; k < field_.size(); ++k) {
      const Part& part = field_.cells[k].parts[term.region];
      if (part.bounds.is_empty()) continue;
      const bool whole = plain_box && !part.is_cut;
      for (const Bounds& piece :
           term.is_paired() ? pieces(term, part.bounds) : std::vector{part.bounds}) {
        add_grid(term, piece, k, part.is_cut, [&](const Place& x) {
          return QuadraturePatch::Spot{x, {}, whole || term.holds(x)};
        });
      }
    }
  }

  /// A flat patch along the axes gets a grid in each cell that it passes through.
  void cover_aligned(const LocatedTerm& term, const QuadraturePatch& patch) {
    const Bounds within = patch.bounds() & field_.bounds();
    if (within.is_empty() || !overlaps(patch.bounds(), field_.bounds())) return;
    for (const Bounds& piece : pieces(term, within)) {
      const Place centre = piece.centre();
      const int k = cells_at(term, centre, patch.find(centre).normal)[0];
      if (k < 0) continue;
      const Cell& cell = field_.cells[k];
      Bounds own = piece;  // less what is beyond a cut cell's frame
      for (int a = 0; a < structure_.dimension; ++a) {
        if (piece.width(a) == 0) continue;
        own.lower[a] = std::max(own.lower[a], cell.frame.lower[a]);
        own.upper[a] = std::min(own.upper[a], cell.frame.upper[a]);
      }
      if (!overlaps(piece, own) || !cell.tile.bounds.touches(piece)) continue;
      add_grid(term, own, k, false, [&](const Place& x) { return patch.find(x); });
    }
  }

  /// Whether a tile takes more of a piece than an edge.
  bool overlaps(const Bounds& piece, const Bounds& tile) const {
    const Bounds both = piece & tile;
    for (int a = 0; a < structure_.dimension; ++a) {
      const double slack = tile.slack(a);
      if (both.width(a) <= (piece.width(a) > 0 ? slack : -slack - tiny)) return false;
    }
    return true;
  }

  /// A box or a face, cut at the edges of the tiles that the term reads there.
  std::vector<Bounds> pieces(const LocatedTerm& term, const Bounds& whole) const {
    std::vector<Bounds> tiles, result;
    for (int member = 0; member < term.rows.members; ++member) {
      const Bounds read = whole.shifted(member, term.shift);
      const Place all{1, 1, 1};
      field_.tree.touching({nudged(read.lower, all, -1), nudged(read.upper, all, 1)}, [&](int k) {
        if (!field_.cells[k].is_live()) return;
        tiles.push_back(field_.cells[k].tile.bounds.shifted(-member, term.shift));
      });
    }
    divide(whole, tiles, result);
    return result;
  }

  void divide(const Bounds& piece, std::vector<Bounds> tiles, std::vector<Bounds>& result) const {
    std::erase_if(tiles, [&](const Bounds& tile) { return !overlaps(piece, tile); });
    if (tiles.empty()) return;
    // An edge of the widest tile crosses the fewest others. Nearness to the middle breaks a tie.
    std::tuple best{0.0, 0, 0.0};
    for (const Bounds& tile : tiles) {
      for (int a = 0; a < structure_.dimension; ++a) {
        for (const double edge : {tile.lower[a], tile.upper[a]}) {
          const double room = std::min(edge - piece.lower[a], piece.upper[a] - edge);
          if (room <= 4 * piece.slack(a)) continue;
          best = std::max(best, {(tile.width(a) + room / 64) / piece.width(a), a, edge});
        }
      }
    }
    const auto [score, axis, edge] = best;
    if (score == 0) return result.push_back(piece);
    Bounds below = piece, above = piece;
    below.upper[axis] = above.lower[axis] = edge;
    divide(below, tiles, result);
    divide(above, tiles, result);
  }

  /// Makes groups of scattered points, and returns the order in which it took them.
  std::vector<Index> sort_by_cell(const LocatedTerm& term, const std::vector<Place>& points,
                                  const std::vector<Place>& normals, const Numbers& measures) {
    std::map<std::vector<int>, std::vector<Index>> sorted;
    const int time = std::max(structure_.time, 0);
    const Bounds& bounds = field_.bounds();
    for (Index i = 0; i < std::ssize(points); ++i) {
      const double t =
          std::clamp(points[i][time], structure_.bounds.lower[time], structure_.bounds.upper[time]);
      if (t < bounds.lower[time] || t > bounds.upper[time]) continue;
      sorted[cells_at(term, points[i], normals[i])].push_back(i);
    }
    const double whole_face = term.is_on_given_points()
                                  ? 1
                                  : std::pow(field_.basis->plain.size(), structure_.dimension - 1);
    std::vector<Index> order;
    for (const auto& [cells, rows] : sorted) {
      if (*std::min_element(cells.begin(), cells.end()) < 0) continue;
      Group& group = groups.emplace_back(Group{&term, cells});
      group.sources = rows;
      const double share = 1 / std::max(static_cast<double>(rows.size()), whole_face);
      double mean = 0;
      for (const Index i : rows) mean += measures[i] / static_cast<double>(rows.size());
      for (const Index i : rows) {
        group.points.push_back(points[i]);
        if (term.rows.normals > 0) group.normals.push_back(normals[i]);
        group.measures.push_back(term.is_integral() ? measures[i] : share * measures[i] / mean);
        order.push_back(i);
      }
    }
    return order;
  }

  /// The user's functions of a point run here, on one thread, once for all of a term's groups.
  void tabulate(const LocatedTerm& term, std::size_t first, const Matrix& data) {
    std::vector<Place> points, normals;
    for (std::size_t g = first; g < groups.size(); ++g) {
      groups[g].first = std::ssize(points);
      points.insert(points.end(), groups[g].points.begin(), groups[g].points.end());
      normals.insert(normals.end(), groups[g].normals.begin(), groups[g].normals.end());
    }
    if (points.empty()) return;
    const auto table = std::make_shared<const Matrix>(term.tabulate(
        {matrix_of(points, structure_.dimension), matrix_of(normals, term.rows.normals), data}));
    for (std::size_t g = first; g < groups.size(); ++g) groups[g].table = table;
  }

  const Structure& structure_;
  const PiecewiseField& field_;
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
