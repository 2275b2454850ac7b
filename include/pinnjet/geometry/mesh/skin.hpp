// The surface of a mesh: found, shown to be closed, and turned to face outwards.
#pragma once

#include <pinnjet/geometry/mesh/data.hpp>
#include <pinnjet/geometry/mesh/enclosure.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <utility>
#include <vector>

namespace pinnjet::detail::geo {

/// The side of a simplex that is opposite corner `k`, and its direction in the simplex's outline.
inline std::pair<Simplex, int> side_of(Simplex s, int k) {
  std::copy(s.begin() + k + 1, s.end(), s.begin() + k);
  s[3] = no_node;
  const int sign = sort_corners(s);
  return {s, k % 2 == 0 ? sign : -sign};
}

/// Calls `take(first, last)` for each run of entries that start with the same simplex.
template <class Take>
void for_each_run(std::vector<std::pair<Simplex, int>>& entries, const Take& take) {
  std::sort(entries.begin(), entries.end());
  for (auto first = entries.begin(), last = first; first != entries.end(); first = last) {
    while (last != entries.end() && last->first == first->first) ++last;
    take(first, last);
  }
}

/// The sides that belong to one cell, or else the given facets less the pairs that lie back to
/// back. They are sorted, and so are their corners.
inline Simplices outer_facets(const Simplices& elements) {
  std::vector<std::pair<Simplex, int>> entries;
  entries.reserve(elements.list.size() * (elements.are_facets() ? 1 : elements.corners));
  for (Simplex s : elements.list) {
    const int sign = sort_corners(s);
    if (elements.are_facets()) entries.emplace_back(s, sign);
    for (int k = 0; !elements.are_facets() && k < elements.corners; ++k) {
      entries.push_back(side_of(s, k));
    }
  }
  Simplices facets{elements.dimension, elements.dimension, elements.nodes, {}};
  for_each_run(entries, [&](auto first, auto last) {
    if (!elements.are_facets() && last - first > 2) {
      fail("the cells overlap: ", last - first, " of them share the side at ",
           place_text(centroid(facets, first->first), facets.dimension));
    }
    if (elements.are_facets() ? first->second == (last - 1)->second : last - first == 1) {
      facets.list.push_back(first->first);
    }
  });
  return facets;
}

/// How facets meet at their own sides, which in space are edges and in the plane are nodes.
struct Seams {
  struct Neighbour {
    int facet = -1;  ///< −1 unless exactly two facets meet
    bool agrees = false;
  };
  std::vector<std::array<Neighbour, 3>> neighbours;
  std::vector<std::pair<Simplex, Index>> open;  ///< where an odd number meet, and that number

  explicit Seams(const Simplices& facets) : neighbours(facets.list.size()) {
    std::vector<std::pair<Simplex, int>> entries;
    entries.reserve(facets.list.size() * facets.corners);
    for (int f = 0; f < std::ssize(facets.list); ++f) {
      for (int k = 0; k < facets.corners; ++k) {
        entries.emplace_back(side_of(facets.list[f], k).first, 3 * f + k);
      }
    }
    for_each_run(entries, [&](auto first, auto last) {
      if ((last - first) % 2 == 1) open.emplace_back(first->first, last - first);
      if (last - first != 2) return;
      const int a = first[0].second, b = first[1].second;
      const bool agrees =
          side_of(facets.list[a / 3], a % 3).second != side_of(facets.list[b / 3], b % 3).second;
      neighbours[a / 3][a % 3] = {b / 3, agrees};
      neighbours[b / 3][b % 3] = {a / 3, agrees};
    });
  }
};

[[noreturn]] inline void refuse_open(const Simplices& facets, const Seams& seams) {
  const auto& [side, count] = seams.open[0];
  const auto at = [&, &side = side](int k) {
    return place_text(facets.corner(side, k), facets.dimension);
  };
  if (facets.dimension == 2) {
    fail("the outline is not closed at ", seams.open.size(), " nodes. At ", at(0), ", ",
         count == 1 ? "a segment ends alone" : text(count, " segments meet"));
  }
  fail("the surface is not closed along ", seams.open.size(), " edges. The edge from ", at(0),
       " to ", at(1), " belongs to ",
       count == 1 ? "one triangle only; fill the hole there"
                  : text(count, " triangles; remove the inner wall there, or mesh the volume"));
}

/// Turns facets to agree with their neighbours. Returns the number of each one's connected sheet.
inline std::vector<int> align(Simplices& facets, const Seams& seams) {
  std::vector<int> sheet(facets.list.size(), -1);
  std::vector<std::pair<int, bool>> pending;  // a facet, and whether it is to be turned
  for (int start = 0, sheets = 0; start < std::ssize(sheet); ++start) {
    if (sheet[start] >= 0) continue;
    sheet[start] = sheets++;
    for (pending = {{start, false}}; !pending.empty();) {
      const auto [f, turned] = pending.back();
      pending.pop_back();
      if (turned) std::swap(facets.list[f][0], facets.list[f][1]);
      for (const Seams::Neighbour& next : seams.neighbours[f]) {
        if (next.facet < 0 || sheet[next.facet] >= 0) continue;
        sheet[next.facet] = sheet[start];
        pending.emplace_back(next.facet, turned == next.agrees);
      }
    }
  }
  return sheet;
}

/// At a point of a facet: 1 if the inside lies just behind it and the outside just ahead, −1 if it
/// is the other way round, and 0 if the two sides are alike.
inline int facing(const Simplices& facets, const Enclosure& enclosure, const Simplex& s,
                  const Xyz& x) {
  const Xyz area = facets.area_vector(s);
  const auto holds = [&](double side) {
    Xyz near = x;
    for (int j = 0; j < facets.dimension; ++j) {
      const double width = enclosure.tree().upper()[j] - enclosure.tree().lower()[j];
      near[j] += side * area[j] / facets.measure(s) * (1e-11 * width + 1e-14 * std::abs(x[j]));
    }
    return enclosure.contains(near.data());
  };
  return facets.measure(s) > 0 ? holds(-1) - holds(1) : 0;
}

/// Turns each sheet outwards, by a vote of points spread over the surface. Where bodies overlap or
/// touch, some points dissent, and more than the share `tolerated` of them is an error.
inline void face_outwards(Simplices& facets, const std::vector<int>& sheet,
                          const Enclosure& enclosure, double tolerated) {
  const int sheets = 1 + *std::max_element(sheet.begin(), sheet.end());
  std::vector<int> votes(sheets), largest(sheets, -1);
  struct Ballot {
    Xyz x;
    int sheet, vote;
  };
  std::vector<Ballot> ballots(8192);
  const Shares shares(facets);
  Random fixed;
  const Sequence next = sobol_points(2, std::ssize(ballots), fixed);
  for (Ballot& ballot : ballots) {
    Xyz u{}, normal{};
    next(u.data());
    const auto [f, along] = shares.find(u[0]);
    u[0] = along;
    facets.place(facets.list[f], u.data(), ballot.x.data(), normal.data());
    ballot.sheet = sheet[f];
    votes[sheet[f]] += ballot.vote = facing(facets, enclosure, facets.list[f], ballot.x);
  }
  std::erase_if(ballots, [&](const Ballot& b) { return b.vote * votes[b.sheet] > 0; });
  if (static_cast<double>(ballots.size()) > tolerated * 8192) {
    fail("the surface crosses or touches itself near ", place_text(ballots[0].x, facets.dimension),
         ". Join bodies that overlap or touch before meshing them, as Gmsh's BooleanUnion and "
         "BooleanFragments do, or read them apart and join them with |");
  }
  for (int f = 0; f < std::ssize(sheet); ++f) {
    int& best = largest[sheet[f]];
    if (best < 0 || facets.measure(facets.list[f]) > facets.measure(facets.list[best])) best = f;
  }
  for (int k = 0; k < sheets; ++k) {  // those too small to have had a point
    const Simplex& s = facets.list[largest[k]];
    if (votes[k] == 0) votes[k] = facing(facets, enclosure, s, centroid(facets, s));
  }
  for (std::size_t f = 0; f < sheet.size(); ++f) {
    if (votes[sheet[f]] < 0) std::swap(facets.list[f][0], facets.list[f][1]);
  }
}

struct Skin {
  Simplices facets;  ///< facing outwards, in the order of `outer_facets`
  std::shared_ptr<const Enclosure> enclosure;
};

/// It may join nodes of `mesh`, to close its seams.
inline Skin skin_of(MeshData& mesh) {
  Simplices facets = outer_facets(mesh.elements);
  Seams seams(facets);
  if (!seams.open.empty()) {
    std::vector<int> loose;
    for (const auto& [side, count] : seams.open) {
      loose.insert(loose.end(), side.begin(), side.begin() + facets.corners - 1);
    }
    join_close_nodes(mesh, loose);
    facets = outer_facets(mesh.elements);
    seams = Seams(facets);
    if (!seams.open.empty()) refuse_open(facets, seams);
  }
  for (int j = 0; j < facets.dimension; ++j) {
    const auto differs = [&](const Simplex& s) {
      return facets.corner(s, 1)[j] != facets.corner(facets.list[0], 0)[j] ||
             facets.corner(s, facets.corners - 1)[j] != facets.corner(s, 0)[j];
    };
    require(std::any_of(facets.list.begin(), facets.list.end(), differs),
            "the elements enclose nothing");
  }
  const double area = Shares(facets).total();
  require(is_finite(area) && area > 0, "the surface has the measure ", area,
          "; it must be positive and finite");
  const std::vector<int> sheet = align(facets, seams);
  auto enclosure = std::make_shared<const Enclosure>(facets);
  // A scanned surface often has a few tiny folds. Cells that do not match leave a false wall.
  face_outwards(facets, sheet, *enclosure, mesh.has_cells ? 0 : 1e-3);
  return {std::move(facets), std::move(enclosure)};
}

}  // namespace pinnjet::detail::geo
