// A domain as named tensors. Each shape is a list of steps in postfix order, and their numbers.
#pragma once

#include <pinnjet/adaptive/space/domain.hpp>
#include <pinnjet/core/state.hpp>

#include <algorithm>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace pinnjet::detail {

/// A matrix with `columns` columns, and as many rows as were saved.
PINNJET_COLD inline void visit_rows(const StateVisitor& visitor, const std::string& name,
                                    std::vector<double>& values, Index columns) {
  if (visitor.loading()) {
    const std::vector<Index>& shape = visitor.saved_shape(name);
    require(shape.size() == 2 && shape[1] == columns, "'", name, "' was saved with shape ",
            shape_text(shape), " but needs ", columns, " columns");
    values.resize(shape[0] * columns);
  }
  visitor.array(name, std::span(values), {std::ssize(values) / columns, columns});
}

struct StoredShape {
  /// A step is its kind, its first axis, its dimension, the count of its numbers and its precision.
  static constexpr Index columns = 5;
  /// Queries recurse, so a damaged file must not nest deeper than a thread's stack allows.
  static constexpr int deepest = 4096;

  std::vector<double> steps, numbers;

  void visit(const StateVisitor& visitor) {
    visit_rows(visitor, "steps", steps, columns);
    visit_rows(visitor, "numbers", numbers, 1);
  }

  PINNJET_COLD void append(const geo::Csg& shape, int axis) {
    if (!shape.is_primitive()) {
      append(*shape.first, axis);
      append(*shape.second, axis + (shape.kind == geo::Csg::product ? shape.first->dimension : 0));
    }
    const std::size_t before = numbers.size();
    const auto add = [&](const double* x) {
      for (int j = 0; j < shape.dimension; ++j) numbers.push_back(x[j]);
    };
    if (shape.kind == geo::Csg::box) {
      add(shape.lower.data());
      add(shape.upper.data());
    } else if (shape.kind == geo::Csg::ball) {
      add(shape.center.data());
      numbers.push_back(shape.radius);
    } else if (shape.kind == geo::Csg::facets) {
      const geo::Simplices& facets = shape.enclosure->facets();
      for (const geo::Simplex& s : facets.list) {
        for (int k = 0; k < facets.corners; ++k) add(facets.corner(s, k).data());
      }
    }
    for (const int entry : {static_cast<int>(shape.kind), axis, shape.dimension})
      steps.push_back(entry);
    steps.push_back(static_cast<double>(numbers.size() - before));
    steps.push_back(shape.precision);
  }

  PINNJET_COLD geo::Csg::Pointer read(int dimension) const {
    std::vector<std::pair<geo::Csg::Pointer, int>> stack;  // each with its depth
    std::span<const double> rest(numbers);
    check(std::all_of(rest.begin(), rest.end(), [](double x) { return std::abs(x) < 1e150; }));
    for (std::size_t row = 0; row < steps.size(); row += columns) {
      const auto kind = static_cast<geo::Csg::Kind>(integer(steps[row], geo::Csg::product));
      const Index d = integer(steps[row + 2], dimension);
      const auto own = rest.first(integer(steps[row + 3], std::ssize(rest)));
      rest = rest.subspan(own.size());
      if (kind <= geo::Csg::facets) {
        stack.emplace_back(primitive(kind, d, own, steps[row + 4]), 1);
        continue;
      }
      check(stack.size() >= 2);
      const auto [second, depth] = stack.back();
      stack.pop_back();
      check(kind == geo::Csg::product || stack.back().first->dimension == second->dimension);
      stack.back() = {geo::combined(kind, stack.back().first, second),
                      1 + std::max(depth, stack.back().second)};
      check(stack.back().first->dimension == d);
      require(stack.back().second <= deepest, "the saved domain nests more than ", deepest,
              " set operations");
    }
    check(stack.size() == 1 && rest.empty() && stack[0].first->dimension == dimension);
    return stack[0].first;
  }

  static void check(bool is_sound) { require(is_sound, "the saved domain is damaged"); }

  static Index integer(double number, Index most) {
    check(is_finite(number) && number >= 0 && number <= static_cast<double>(most));
    return static_cast<Index>(number);
  }

 private:
  static geo::Csg::Pointer primitive(geo::Csg::Kind kind, Index d, std::span<const double> own,
                                     double precision) {
    const Index count = std::ssize(own);
    check(d > 0 && is_finite(precision) && precision >= 0 && precision < 1);
    if (kind == geo::Csg::box) {
      check(count == 2 * d);
      return geo::box_csg({own.begin(), own.begin() + d}, {own.begin() + d, own.end()});
    }
    if (kind == geo::Csg::ball) {
      check(count == d + 1);
      return geo::ball_csg({own.begin(), own.end() - 1}, own.back());
    }
    check((d == 2 || d == 3) && count > 0 && count % (d * d) == 0);
    std::vector<geo::Xyz> corners(count / d);
    for (Index k = 0; k < count; ++k) corners[k / d][k % d] = own[k];
    for (Index j = 0; j < d; ++j) {
      const auto differs = [&](const geo::Xyz& x) { return x[j] != corners[0][j]; };
      check(std::any_of(corners.begin(), corners.end(), differs));
    }
    return geo::facets_csg(geo::loose_facets(static_cast<int>(d), std::move(corners)), precision);
  }
};

PINNJET_COLD inline void save_domain(const StateVisitor& file, Domain domain) {
  const StateVisitor visitor = file.within("domain");
  visitor.expect("format", "1");
  std::vector<double> shape_of(domain.shape_of.begin(), domain.shape_of.end());
  visitor.array("shapes", std::span(shape_of));
  visitor.array("tolerance", std::span(domain.tolerance));
  for (std::size_t k = 0; k < domain.shapes.size(); ++k) {
    StoredShape shape;
    shape.append(*domain.shapes[k], 0);
    shape.visit(visitor.within(text(k)));
  }
}

PINNJET_COLD inline std::shared_ptr<const Domain> load_domain(const StateVisitor& file,
                                                              int dimension, int outputs) {
  const StateVisitor visitor = file.within("domain");
  visitor.expect("format", "1");
  Domain domain{{}, {}, std::vector<double>(dimension)};
  std::vector<double> shape_of(outputs);
  visitor.array("shapes", std::span(shape_of));
  visitor.array("tolerance", std::span(domain.tolerance));
  for (const double tolerance : domain.tolerance)
    StoredShape::check(is_finite(tolerance) && tolerance >= 0);
  for (const double number : shape_of) {
    domain.shape_of.push_back(static_cast<int>(StoredShape::integer(number + 1, outputs)) - 1);
    while (std::ssize(domain.shapes) <= domain.shape_of.back()) {
      StoredShape shape;
      shape.visit(visitor.within(text(domain.shapes.size())));
      domain.shapes.push_back(shape.read(dimension));
    }
  }
  return std::make_shared<const Domain>(std::move(domain));
}

}  // namespace pinnjet::detail
