// The elements of some tiles and the faces between them, with their quadrature and their terms'
// data.
#pragma once

#include <pinnjet/adaptive/cutting/cut_box.hpp>
#include <pinnjet/adaptive/galerkin/data_rule.hpp>
#include <pinnjet/adaptive/galerkin/element_measures.hpp>

#include <algorithm>
#include <map>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// A tile with the degrees of its elements.
struct HpTile {
  Tile tile;
  Orders degrees;

  bool operator==(const HpTile&) const = default;
};

class ElementMesh {
 public:
  ElementMesh(const Formulation& formulation, const std::vector<HpTile>& given, WallFinder& walls,
              WallFinder& inner, const Workers& workers)
      : formulation(formulation), surfaces_(formulation.surfaces), workers_(workers) {
    std::map<Place, Orders> degrees;
    std::vector<Tile> plain;
    for (const HpTile& own : given)
      degrees[plain.emplace_back(own.tile).bounds.lower] = own.degrees;
    tree = Tree(plain, surfaces_.dimension);
    for (const Tile& tile : plain) tiles.push_back({tile, degrees[tile.bounds.lower]});
    make_elements();
    std::vector<std::vector<Face>> found(tiles.size());
    share(std::ssize(tiles),
          [&](int /*worker*/, Index k) { found[k] = faces_of(static_cast<int>(k)); });
    for (std::vector<Face>& own : found) {
      for (Face& face : own) add(std::move(face), face.elements[1] < 0 ? walls : inner);
    }
    std::vector<ModeTables> tables(workers.count());
    share(std::ssize(elements), [&](int worker, Index k) {
      Element& element = elements[k];
      element.has_jump = has_jump(element.frame, formulation.materials[element.material].terms);
      measure_element(element, faces, surfaces_, tables[worker]);
    });
    for (const LocatedTerm* term : formulation.pins) add_pins(*term);
    for (Element& element : elements) {
      if (workers.is_late()) throw OutOfTime{};
      element.tables = tables_for(element, element.rule.points);
      layout.append(element.set->size() * formulation.structure.outputs);
    }
  }

  const Formulation& formulation;
  Tree tree;
  std::vector<HpTile> tiles;   // in the tree's order
  std::vector<int> firsts{0};  // of each tile's elements
  std::vector<Element> elements;
  std::vector<Face> faces;
  Layout layout;

  /// With only so many of each element's modes.
  Layout layout_of(const std::function<Index(const ModeSet&)>& count) const {
    Layout own;
    for (const Element& element : elements)
      own.append(count(*element.set) * formulation.structure.outputs);
    return own;
  }

  /// −1 if there is none.
  int element_at(int tile, int material) const {
    for (int k = tile < 0 ? 0 : firsts[tile]; tile >= 0 && k < firsts[tile + 1]; ++k) {
      if (elements[k].material == material) return k;
    }
    return -1;
  }

  /// The element of a point, which may be just outside the domain.
  int nearest(const Place& x) const {
    const int tile = tree.nearest(x, [&](int k) { return firsts[k] < firsts[k + 1]; });
    return std::max(element_at(tile, surfaces_.shape_at(x)), firsts[tile]);
  }

  /// An element's rule for the data of other terms than its own.
  Rule rule_for(const Element& element, const std::vector<const LocatedTerm*>& terms) const {
    Orders counts = counts_of(element.tile);
    for (int& count : counts) count += 2;
    return element.is_cut ? element.rule : rule_on(element.frame, counts, terms);
  }

  void share(Index jobs, const std::function<void(int, Index)>& work) const {
    constexpr std::size_t few = 4;
    workers_.share(jobs, work, tiles.size() > few && surfaces_.dimension > 1);
  }

 private:
  struct Cut {
    Fineness fineness{};
    Interfaces interfaces{};  // none if the tile is whole
  };

  /// One node beyond the degree is exact for constant coefficients. Another, for the data, is dear
  /// in space.
  Orders counts_of(int tile) const {
    Orders counts = tiles[tile].degrees;
    for (int& count : counts)
      count += surfaces_.dimension < 3 || count == threshold::least_degree ? 2 : 1;
    return counts;
  }

  void make_elements() {
    std::vector<std::vector<Element>> found(tiles.size());
    cuts_.resize(tiles.size());
    share(std::ssize(tiles),
          [&](int /*worker*/, Index k) { found[k] = elements_of(static_cast<int>(k)); });
    for (std::vector<Element>& own : found) {
      for (Element& element : own) {
        const Orders& degrees = tiles[element.tile].degrees;
        element.set = &sets_.try_emplace(degrees, degrees).first->second;
        elements.push_back(std::move(element));
      }
      firsts.push_back(static_cast<int>(elements.size()));
    }
  }

  /// A rough rule finds the frames first, since the true one must be as fine as the smallest needs.
  std::vector<Element> elements_of(int k) {
    constexpr int rough_count = 4;
    constexpr double padding = 0.08;  // of a frame, beyond the outer nodes of the rough rule
    constexpr double sliver = 1e-7;   // of a tile, which is left out
    const Bounds& box = tiles[k].tile.bounds;
    const Orders counts = counts_of(k);
    Fineness& fineness =
        cuts_[k].fineness = {*std::max_element(counts.begin(), counts.end()), box.widths()};
    const Crossing crossing = surfaces_.crossing(box);
    const CutRules rough = crossing.is_empty() ? CutRules{}
                                               : cut_rules(surfaces_, crossing, box,
                                                           {rough_count, {tiny, tiny, tiny}});
    std::vector<Element> all;
    if (rough.interfaces.empty()) {
      const int material = surfaces_.shape_at(box.centre());
      if (material == Surfaces::outside) return all;
      all.push_back(
          {k, material, box, rule_on(box, counts, formulation.materials[material].terms)});
      return all;
    }
    for (const auto& [material, rule] : rough.volumes) {
      Bounds frame;
      for (const Place& x : rule.points) frame.include(x);
      frame = frame.grown(moved({}, padding, frame.widths())) & box;
      bool is_sliver = false;
      for (int a = 0; a < surfaces_.dimension; ++a)
        is_sliver = is_sliver || !(frame.width(a) > sliver * box.width(a));
      if (is_sliver) continue;
      all.push_back({k, material, frame, {}, true});
      for (int a = 0; a < surfaces_.dimension; ++a)
        fineness.widths[a] = std::min(fineness.widths[a], frame.width(a));
    }
    CutRules rules = cut_rules(surfaces_, crossing, box, fineness);
    for (Element& element : all) element.rule = std::move(rules.volumes[element.material]);
    std::erase_if(all, [](const Element& element) { return element.rule.size() == 0; });
    cuts_[k].interfaces = std::move(rules.interfaces);
    return all;
  }

  Rule rule_on(const Bounds& box, const Orders& counts,
               const std::vector<const LocatedTerm*>& terms) const {
    return data_rule(box, counts, formulation.structure.features, terms);
  }

  static void add_between(int behind, int ahead, Rule rule, std::vector<Face>& to) {
    if (std::max(behind, ahead) < 0 || rule.size() == 0) return;
    for (Place& normal : rule.normals) normal = moved({}, behind < 0 ? -1 : 1, normal);
    to.push_back({{behind < 0 ? ahead : behind, behind < 0 ? -1 : ahead}, std::move(rule)});
  }

  /// Those within a tile, on its upper sides, and on the lower sides of the whole mesh.
  std::vector<Face> faces_of(int k) {
    std::vector<Face> all;
    for (auto& [sides, rule] : cuts_[k].interfaces)
      add_between(element_at(k, sides.first), element_at(k, sides.second), std::move(rule), all);
    const Bounds& box = tiles[k].tile.bounds;
    tree.touching(box, [&](int j) {
      const Bounds& other = tiles[j].tile.bounds;
      const int axis = shared_face(box, other, surfaces_.dimension);
      if (axis >= 0 && other.lower[axis] == box.upper[axis])
        add_side({k, j}, box & other, axis, all);
    });
    for (int a = 0; a < surfaces_.dimension; ++a) {
      Bounds lower = box, upper = box;
      lower.upper[a] = box.lower[a];
      upper.lower[a] = box.upper[a];
      if (formulation.structure.periodic[a]) {
        if (box.upper[a] == tree.bounds().upper[a]) add_wrapped(k, a, all);
        continue;
      }
      if (box.lower[a] == tree.bounds().lower[a]) add_side({-1, k}, lower, a, all);
      if (box.upper[a] == tree.bounds().upper[a]) add_side({k, -1}, upper, a, all);
    }
    return all;
  }

  /// Joins the upper side of a tile to the tiles at the other end of a period.
  void add_wrapped(int k, int axis, std::vector<Face>& to) const {
    const Bounds& whole = tree.bounds();
    Bounds far = tiles[k].tile.bounds;
    far.lower[axis] = far.upper[axis] = whole.lower[axis];
    tree.touching(far, [&](int j) {
      Bounds side = far & tiles[j].tile.bounds;
      for (int a = 0; a < surfaces_.dimension; ++a) {
        if (a != axis && side.width(a) == 0) return;
      }
      side.lower[axis] = side.upper[axis] = whole.upper[axis];
      add_side({k, j}, side, axis, to);
    });
  }

  void add_side(std::array<int, 2> both, const Bounds& side, int axis,
                std::vector<Face>& to) const {
    Orders counts{};
    Fineness fineness{0, {infinity, infinity, infinity}};
    std::array<int, 2> materials{Surfaces::outside, Surfaces::outside};
    bool is_cut = false;
    for (const int s : {0, 1}) {
      const int k = both[s];
      if (k < 0 || firsts[k] == firsts[k + 1]) continue;
      materials[s] = elements[firsts[k]].material;
      is_cut = is_cut || elements[firsts[k]].is_cut;
      fineness.count = std::max(fineness.count, cuts_[k].fineness.count);
      for (int a = 0; a < max_dimension; ++a) {
        counts[a] = std::max(counts[a], counts_of(k)[a]);
        fineness.widths[a] = std::min(fineness.widths[a], cuts_[k].fineness.widths[a]);
      }
    }
    if (fineness.count == 0) return;
    Interfaces rules;
    if (is_cut) {
      rules = face_rules(surfaces_, side, axis, fineness);
    } else {
      const bool is_wall = std::min(materials[0], materials[1]) == Surfaces::outside;
      rules[{materials[0], materials[1]}] = rule_on(
          side, counts, is_wall ? formulation.conditions : std::vector<const LocatedTerm*>());
    }
    Place normal{};
    normal[axis] = 1;
    for (auto& [sides, rule] : rules) {
      rule.normals.assign(rule.size(), normal);
      Rule wrapped = both[1] >= 0 && side.lower[axis] == tree.bounds().upper[axis] ? rule : Rule{};
      for (Place& x : wrapped.points) x[axis] = tree.bounds().lower[axis];
      const int beyond = wrapped.size() > 0
                             ? surfaces_.shape_at(surfaces_.beside(wrapped.points[0], normal, 1))
                             : sides.second;
      const std::array pair{element_at(both[0], sides.first), element_at(both[1], beyond)};
      if (wrapped.size() > 0 && std::min(pair[0], pair[1]) < 0) continue;
      add_between(pair[0], pair[1], std::move(rule), to);
      if (wrapped.size() > 0) to.back().wrapped = std::move(wrapped);
    }
  }

  /// Splits a face by the conditions on it. A value that is fixed on an inner face makes two walls.
  void add(Face&& face, WallFinder& finder) {
    constexpr double of_mixed = 0.03;  // what a rule may make of a jump between its nodes
    if (workers_.is_late()) throw OutOfTime{};
    if (finder.is_empty() || face.wrapped.size() > 0) return keep(std::move(face));
    std::map<std::vector<Applied>, Rule> parts;
    std::vector<Applied> found;
    const Rule& whole = face.rule;
    bool is_mixed = false;
    const Rule* last = nullptr;
    for (Index p = 0; p < whole.size(); ++p) {
      finder.find(whole.points[p], whole.normals[p], found);
      Rule& part = parts[found];
      part.add(whole.points[p], whole.weights[p], whole.normals[p]);
      is_mixed = is_mixed || (std::exchange(last, &part) != &part && p > 0 &&
                              whole.normals[p] == whole.normals[p - 1]);
    }
    if (is_mixed) elements[face.elements[0]].doubt = of_mixed;
    for (auto& [conditions, rule] : parts) {
      const auto is_flux = [](const Applied& own) {
        return own.term->spec.form == Form::wall_flux;
      };
      if (face.elements[1] < 0 || std::all_of(conditions.begin(), conditions.end(), is_flux)) {
        keep({face.elements, std::move(rule), false, conditions});
        continue;
      }
      keep({{face.elements[0], -1}, rule, false, conditions});
      Face back{{face.elements[1], -1}, std::move(rule), false, conditions};
      for (Place& normal : back.rule.normals) normal = moved({}, -1, normal);
      for (Applied& own : back.conditions) own.sign = -own.sign;
      keep(std::move(back));
    }
  }

  /// A coefficient may jump on a face, so each side reads its data just beside that.
  void keep(Face face) {
    const Features& features = formulation.structure.features;
    for (int side = 0; side < 2 && face.elements[side] >= 0; ++side) {
      Element& element = elements[face.elements[side]];
      std::vector<Place> points = face.rule_of(side).points;
      for (Index p = 0; p < face.rule.size(); ++p) {
        for (int a = 0; a < surfaces_.dimension; ++a)
          points[p][a] += (side == 0 ? -2 : 2) * features.margin(a) * face.rule.normals[p][a];
      }
      face.tables[side] = tables_for(element, points);
      element.faces.emplace_back(faces.size(), side);
    }
    for (const auto& [term, sign, given] : face.conditions) {
      std::vector<Place> normals = face.rule.normals;
      for (Place& normal : normals) normal = moved({}, sign, normal);
      face.condition_tables.push_back(given >= 0 ? term->tabulate(term->probes.select({given}))
                                                 : table_at(*term, face.rule.points, normals));
    }
    faces.push_back(std::move(face));
  }

  std::vector<Matrix> tables_for(const Element& element, const std::vector<Place>& points) const {
    std::vector<Matrix> all;
    for (const LocatedTerm* term : formulation.materials[element.material].terms)
      all.push_back(table_at(*term, points));
    return all;
  }

  void add_pins(const LocatedTerm& term) {
    for (Index i = 0; i < term.probes.size(); ++i) {
      const Place x = row_of(term.probes.coordinates, i);
      const int k = nearest(x);
      Face pin{{k, -1}, {}, true, {{&term, 1, i}}};
      pin.rule.add(x, elements[k].volume / elements[k].frame.width(0), {1, 0, 0});
      keep(std::move(pin));
    }
  }

  const Surfaces& surfaces_;
  const Workers& workers_;
  std::map<Orders, ModeSet> sets_;
  std::vector<Cut> cuts_;  // of each tile
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
