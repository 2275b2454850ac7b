// The table that a term's tiles are cut from: a row for each point, and the columns of `TileRows`.
#pragma once

#include <pinnjet/pde/term.hpp>

#include <algorithm>
#include <string>
#include <vector>

namespace pinnjet::detail {

/// What a table depends on, beside the term and its points.
struct Tabulation {
  bool in_float;
  Substitution nodes;
  Random directions;
};

/// The coordinates of each point's further members: its partner, or the nodes of its integral.
PINNJET_ONCE Matrix other_members(const TermSpec& spec, const Matrix& own, const Matrix& nodes) {
  const Index count = spec.partner.empty() ? nodes.cols() / 2 : 1, points = own.rows();
  Matrix all(points, count * own.cols());
  for (Index member = 0; member < count; ++member) {
    double* const first = all.data() + member * own.size();
    std::copy_n(own.data(), own.size(), first);
    if (spec.integration)
      std::copy_n(&nodes(0, 2 * member), points, first + spec.integration->axis * points);
    for (Index a = 0; a < std::ssize(spec.partner); ++a) {
      for (Index i = 0; i < points; ++i) first[a * points + i] += spec.partner[a];
    }
  }
  return all;
}

PINNJET_ONCE Matrix tabulate(const TermSpec& spec, const Points& points, Tabulation how,
                             TileRows& rows) {
  std::vector<const Matrix*> parts;
  Index width = 0;
  const auto append = [&](const Matrix& columns, const char* what) {
    if (columns.size() == 0) return;
    require(columns.rows() == points.size(), spec.who(), ": there are ", points.size(),
            " points but ", columns.rows(), " rows of ", what);
    const std::string entry = spec.who() + ": " + what;
    how.in_float ? require_representable<float>(columns, entry)
                 : require_representable<double>(columns, entry);
    parts.push_back(&columns);
    width += columns.cols();
  };
  append(points.coordinates, "coordinate");
  Matrix extras;
  if (spec.integration) extras = nodes_of(*spec.integration, points, how.nodes, spec.who());
  const Matrix members = other_members(spec, points.coordinates, extras);
  append(members, "shifted coordinate");
  append(points.normals, "normal component");
  rows = {points.dimension(), static_cast<int>(points.normals.cols()), 0,
          1 + static_cast<int>(members.cols()) / points.dimension()};

  const Matrix target = spec.target ? spec.target(points) : Matrix();
  append(target, "target");
  append(points.data, "data column");
  std::vector<Matrix> data(spec.data.size());
  for (std::size_t k = 0; k < data.size(); ++k)
    append(data[k] = spec.data[k](points), "data column");
  rows.data = static_cast<int>(width) - rows.first_data();

  if (spec.directions) extras = directions_of(*spec.directions, points, {}, how.directions);
  append(extras, spec.directions ? "direction entry" : "quadrature entry");
  rows.extras = static_cast<int>(extras.cols());

  const Matrix weights = spec.point_weights ? spec.point_weights(points) : Matrix();
  append(weights, "weight");
  for (Index i = 0; i < weights.size(); ++i) {
    require(weights(i) >= 0, spec.who(), ": the weight of point ", i, " is ", weights(i),
            "; it must not be negative");
  }
  require(!spec.point_weights || weights.size() == points.size(), spec.who(), ": there are ",
          points.size(), " points but ", weights.size(), " weights");

  Matrix table(points.size(), rows.weight() + 1);
  double* to = table.data();
  for (const Matrix* part : parts) to = std::copy_n(part->data(), part->size(), to);
  std::fill(to, table.data() + table.size(), 1.0);
  return table;
}

}  // namespace pinnjet::detail
