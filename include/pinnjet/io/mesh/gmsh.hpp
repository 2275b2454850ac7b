// Gmsh's MSH files, versions 2.2 and 4.1, as text or binary. In 2.2 each element states its
// physical group. In 4.1 elements come in blocks, one for each entity of the model, and $Entities
// lists the groups of each entity.
#pragma once

#include <pinnjet/geometry/mesh/data.hpp>
#include <pinnjet/io/encoding.hpp>
#include <pinnjet/io/mesh/cursor.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

namespace pinnjet::detail::formats {

/// The usual reasons why a file lacks its cells.
inline constexpr const char* gmsh_advice =
    "Where a model has physical groups, Gmsh saves only their elements, so give the volume or "
    "plane surface a group too. A plane mesh must have the same z at all nodes";

class GmshReader {
 public:
  GmshReader(const Source& source, std::string_view bytes)
      : source_(source), cursor_(source, bytes) {}

  geo::MeshData read() {
    for (std::string_view word = cursor_.word(); !word.empty(); word = cursor_.word()) {
      if (!word.starts_with('$')) cursor_.unexpected(word, "a section, such as $Nodes,");
      const std::string end = "$End" + std::string(word.substr(1));
      cursor_.rest_of_line();
      if (!read_section(word)) {
        cursor_.skip_past(end);
      } else if (word = cursor_.word(); word != end) {
        cursor_.unexpected(word, end);
      }
    }
    return mesh();
  }

 private:
  /// A dimension and a tag, which together name an entity or a physical group.
  using Key = std::pair<Index, Index>;

  Index small(const char* what) { return cursor_.integer<std::int32_t>(what); }
  Index large(const char* what) {
    return is_old_ ? small(what) : cursor_.integer<std::int64_t>(what);
  }
  Index count(const char* what) { return cursor_.checked(large(what), what); }

  Index count_on_line(const char* what) {
    const Index found = cursor_.checked(cursor_.written_integer(what), what);
    cursor_.rest_of_line();
    return found;
  }

  bool read_section(std::string_view name) {
    if (name == "$MeshFormat") {
      read_format();
    } else if (name == "$PhysicalNames") {
      read_names();
    } else if (name == "$Entities") {
      read_entities();
    } else if (name == "$Nodes") {
      is_old_ ? read_old_nodes() : read_node_blocks();
    } else if (name == "$Elements") {
      is_old_ ? read_old_elements() : read_element_blocks();
    } else if (name == "$PartitionedEntities") {
      source_.fail(
          "the mesh is partitioned; mesh it again without -part or PartitionMesh, or open it in "
          "Gmsh and call gmsh.model.mesh.unpartition() before you save it");
    } else if (name == "$ParametricNodes") {
      source_.fail(name, " are not read; save the mesh with Mesh.SaveParametric = 0");
    } else {
      return false;
    }
    return true;
  }

  void read_format() {
    const std::string_view version = cursor_.word();
    is_old_ = version == "2" || version.starts_with("2.");
    if (!is_old_ && version != "4.1") {
      cursor_.fail("the format's version is ", excerpt(version),
                   "; save the mesh as 4.1 or 2.2, as with gmsh -format msh41");
    }
    if (cursor_.written_integer("0 for text or 1 for binary") == 0) {
      cursor_.rest_of_line();
      return;
    }
    if (cursor_.written_integer("the size of a number") != 8) {
      cursor_.fail("a binary file must have numbers of 8 bytes; save the mesh as text");
    }
    cursor_.rest_of_line();
    cursor_.read_binary(cursor_.take(4, "the mark of the byte order")[0] == 0);
  }

  void read_names() {
    for (Index n = count_on_line("the number of names"); n > 0; --n) {
      const Key key{cursor_.written_integer("a dimension"), cursor_.written_integer("a tag")};
      std::string_view name = cursor_.rest_of_line();
      if (name.size() > 1 && name.front() == '"' && name.back() == '"') {
        name = name.substr(1, name.size() - 2);
      }
      if (!name.empty()) names_[key] = as_utf8(std::string(name));
    }
  }

  void read_entities() {
    std::array<Index, 4> counts{};
    for (Index& n : counts) n = count("the number of entities");
    for (int dimension = 0; dimension < 4; ++dimension) {
      for (Index n = counts[dimension]; n > 0; --n) {
        std::vector<Index>& groups = entities_[{dimension, small("an entity's tag")}];
        for (int k = dimension == 0 ? 3 : 6; k > 0; --k) bound();
        for (Index k = count("the number of groups"); k > 0; --k) groups.push_back(small("a tag"));
        for (Index k = dimension > 0 ? count("the number of sides") : 0; k > 0; --k) small("a tag");
      }
    }
  }

  /// Passes over a bound of an entity, which as text may be rounded to beyond the largest double.
  void bound() { cursor_.is_binary() ? cursor_.take(8, "a bound") : cursor_.word(); }

  void add_tag(Index tag) {
    if (!numbers_.emplace(tag, static_cast<int>(numbers_.size())).second) {
      cursor_.fail("node ", tag, " is listed twice");
    }
  }

  void add_node() {
    nodes_.push_back({cursor_.coordinate(), cursor_.coordinate(), cursor_.coordinate()});
  }

  void read_old_nodes() {
    for (Index n = count_on_line("the number of nodes"); n > 0; --n) {
      add_tag(small("a node's tag"));
      add_node();
    }
  }

  Index block_count() {
    const Index blocks = count("the number of blocks");
    for (int k = 0; k < 3; ++k) large("a total or a tag");
    return blocks;
  }

  void read_node_blocks() {
    for (Index blocks = block_count(); blocks > 0; --blocks) {
      const Index dimension = small("a dimension");
      small("an entity's tag");
      const Index parameters = small("0 or 1") == 0 ? 0 : dimension;
      const Index size = count("the number of nodes");
      for (Index n = 0; n < size; ++n) add_tag(large("a node's tag"));
      for (Index n = 0; n < size; ++n) {
        add_node();
        for (Index k = 0; k < parameters; ++k) cursor_.real("a node's parameter");
      }
    }
  }

  int element_dimension() {
    const Index type = small("an element's type");
    const std::array<Index, 4> simplices{15, 1, 2, 4};
    const auto found = std::find(simplices.begin(), simplices.end(), type);
    if (found != simplices.end()) return static_cast<int>(found - simplices.begin());
    cursor_.fail("there are elements of type ", type, ", but only triangles and tetrahedra of the ",
                 "first order are read; mesh with ",
                 type >= 3 && type <= 7 ? "nothing recombined" : "Mesh.ElementOrder = 1");
  }

  void add_element(int dimension, const std::vector<Index>& groups) {
    geo::Simplex s{geo::no_node, geo::no_node, geo::no_node, geo::no_node};
    for (int k = 0; k <= dimension; ++k) {
      const Index tag = large("a node's tag");
      const auto found = numbers_.find(tag);
      if (found == numbers_.end())
        cursor_.fail("an element has node ", tag, ", which is not listed");
      s[k] = found->second;
    }
    geo::sort_corners(s);  // version 2.2 repeats an element for each group, in either direction
    elements_[dimension].push_back(s);
    for (const Index tag : groups) {
      if (tag != 0) groups_[{dimension, std::abs(tag)}].push_back(s);  // a sign is a direction
    }
  }

  void read_old_elements() {
    for (Index left = count_on_line("the number of elements"); left > 0;) {
      // A binary file gives the type once for a run of elements, and their numbers after it.
      if (!cursor_.is_binary()) small("an element's number");
      const int dimension = element_dimension();
      Index run = cursor_.is_binary() ? count("the number of elements") : 1;
      const Index tags = count("the number of tags");
      for (left -= run; run > 0; --run) {
        if (cursor_.is_binary()) small("an element's number");
        const Index group = tags > 0 ? small("a tag") : 0;
        for (Index k = 1; k < tags; ++k) small("a tag");
        add_element(dimension, {group});
      }
    }
  }

  void read_element_blocks() {
    for (Index blocks = block_count(); blocks > 0; --blocks) {
      const Key entity{small("a dimension"), small("a tag")};
      const int dimension = element_dimension();
      if (!entities_.contains(entity)) lacks_entity_[dimension] = true;
      const std::vector<Index>& groups = entities_[entity];
      for (Index n = count("the number of elements"); n > 0; --n) {
        large("an element's number");
        add_element(dimension, groups);
      }
    }
  }

  /// Whether z is the same, to rounding, at all nodes.
  bool is_plane() const {
    double across = 0, up = 0;
    for (const geo::Xyz& x : nodes_) {
      const geo::Xyz apart = geo::difference(x, nodes_[0]);
      across = std::max({across, std::abs(apart[0]), std::abs(apart[1])});
      up = std::max(up, std::abs(apart[2]));
    }
    return up <= 1e-12 * across;
  }

  geo::MeshData mesh() {
    const int d = elements_[3].empty() && is_plane() ? 2 : 3;
    const int top = elements_[d].empty() ? d - 1 : d;
    source_.require(!elements_[top].empty(), "there are no triangles or tetrahedra. ", gmsh_advice);
    for (geo::Xyz& x : nodes_) x[2] = d == 2 ? 0 : x[2];
    std::map<std::pair<std::string, int>, std::vector<geo::Simplex>> named;
    for (const auto& [key, list] : groups_) {
      if (key.first < d - 1) continue;
      const std::string name = names_.contains(key) ? names_[key] : text(key.second);
      std::vector<geo::Simplex>& all = named[{name, static_cast<int>(key.first) + 1}];
      all.insert(all.end(), list.begin(), list.end());
    }
    geo::MeshData result{
        {d, top + 1, std::make_shared<const std::vector<geo::Xyz>>(std::move(nodes_)),
         std::move(elements_[top])},
        {}};
    for (auto& [key, list] : named) {
      result.groups.push_back({key.first, key.second, std::move(list)});
      if (!lacks_entity_[key.second - 1]) continue;
      result.groups.back().doubt =
          "may be incomplete, because the file's $Entities lacks some that have elements. meshio "
          "leaves out those without nodes of their own; have it write the format gmsh22";
    }
    return result;
  }

  const Source& source_;
  MeshCursor cursor_;
  bool is_old_ = false;
  std::map<Key, std::string> names_;
  std::map<Key, std::vector<Index>> entities_;
  std::array<bool, 4> lacks_entity_{};      // by dimension
  std::unordered_map<Index, int> numbers_;  // of the nodes, by tag
  std::vector<geo::Xyz> nodes_;
  std::array<std::vector<geo::Simplex>, 4> elements_;  // by dimension
  std::map<Key, std::vector<geo::Simplex>> groups_;
};

}  // namespace pinnjet::detail::formats
