// Gmsh's MSH files, versions 2.2 and 4.1, as text or binary. In 2.2 each element states its
// physical group. In 4.1 elements come in blocks, one for each entity of the model, and $Entities
// lists the groups of each entity.
#pragma once

#include <pinnjet/io/encoding.hpp>
#include <pinnjet/io/mesh/cursor.hpp>
#include <pinnjet/io/mesh/listing.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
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

/// Where Gmsh lists each node that follows the corners, if not where VTK does.
inline std::vector<int> gmsh_order(const geo::ElementType& type) {
  if (type.shape.dimension < 3) return {};
  switch (type.shape.corners) {
    case geo::topology::tetrahedron.corners:
      return {4, 5, 6, 7, 9, 8};
    case geo::topology::pyramid.corners:
      return {5, 8, 10, 6, 7, 9, 11, 12, 13};
    case geo::topology::prism.corners:
      return {6, 9, 7, 12, 14, 13, 8, 10, 11, 15, 17, 16};
    default:
      return {8, 11, 13, 9, 16, 18, 19, 17, 10, 12, 14, 15, 22, 23, 21, 24, 20, 25, 26};
  }
}

class GmshReader {
 public:
  GmshReader(const Source& source, std::string_view bytes)
      : source_(source), cursor_(source, bytes) {}

  geo::ElementMesh read() {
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
  using Key = MeshListing::Key;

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
      if (!name.empty()) listing_.names[key] = as_utf8(std::string(name));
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
    listing_.nodes.push_back({cursor_.coordinate(), cursor_.coordinate(), cursor_.coordinate()});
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

  const geo::ElementType& element_type() {
    const Index number = small("an element's type");
    for (const geo::ElementType& type : geo::element_types) {
      if (type.gmsh == number) return type;
    }
    cursor_.fail("there are elements of type ", number,
                 ", which is none of the first or second order; mesh with Mesh.ElementOrder = 2");
  }

  void add_element(const geo::ElementType& type, const std::vector<Index>& groups) {
    std::array<int, geo::max_element_nodes> listed{};
    for (int k = 0; k < type.nodes; ++k) {
      const Index tag = large("a node's tag");
      const auto found = numbers_.find(tag);
      if (found == numbers_.end())
        cursor_.fail("an element has node ", tag, ", which is not listed");
      listed[k] = found->second;
    }
    std::array<int, geo::max_element_nodes> nodes = listed;
    const std::vector<int> order = type.is_second_order() ? gmsh_order(type) : std::vector<int>();
    for (std::size_t k = 0; k < order.size(); ++k) nodes[type.shape.corners + k] = listed[order[k]];
    const int dimension = type.shape.dimension;
    listing_.elements[dimension].add({&type, nodes});
    for (const Index tag : groups) {  // a sign is a direction
      if (tag != 0) listing_.groups[{dimension, std::abs(tag)}].add({&type, nodes});
    }
  }

  void read_old_elements() {
    for (Index left = count_on_line("the number of elements"); left > 0;) {
      // A binary file gives the type once for a run of elements, and their numbers after it.
      if (!cursor_.is_binary()) small("an element's number");
      const geo::ElementType& type = element_type();
      Index run = cursor_.is_binary() ? count("the number of elements") : 1;
      const Index tags = count("the number of tags");
      for (left -= run; run > 0; --run) {
        if (cursor_.is_binary()) small("an element's number");
        const Index group = tags > 0 ? small("a tag") : 0;
        for (Index k = 1; k < tags; ++k) small("a tag");
        add_element(type, {group});
      }
    }
  }

  void read_element_blocks() {
    for (Index blocks = block_count(); blocks > 0; --blocks) {
      const Key entity{small("a dimension"), small("a tag")};
      const geo::ElementType& type = element_type();
      if (!entities_.contains(entity)) lacks_entity_[type.shape.dimension] = true;
      const std::vector<Index>& groups = entities_[entity];
      for (Index n = count("the number of elements"); n > 0; --n) {
        large("an element's number");
        add_element(type, groups);
      }
    }
  }

  geo::ElementMesh mesh() {
    geo::ElementMesh result = std::move(listing_).mesh();
    source_.require(!result.elements.empty(), "there are no cells or surface elements. ",
                    gmsh_advice);
    for (geo::ElementGroup& group : result.groups) {
      if (!lacks_entity_[group.dimension]) continue;
      group.doubt =
          "may be incomplete, because the file's $Entities lacks some that have elements. meshio "
          "leaves out those without nodes of their own; have it write the format gmsh22";
    }
    return result;
  }

  const Source& source_;
  MeshCursor cursor_;
  bool is_old_ = false;
  std::map<Key, std::vector<Index>> entities_;
  std::array<bool, 4> lacks_entity_{};      // by dimension
  std::unordered_map<Index, int> numbers_;  // of the nodes, by tag
  MeshListing listing_;
};

}  // namespace pinnjet::detail::formats
