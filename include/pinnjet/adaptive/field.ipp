// The definitions for field.hpp.
#pragma once

#include <pinnjet/adaptive/field.hpp>
#include <pinnjet/adaptive/space/components.hpp>
#include <pinnjet/adaptive/space/storage.hpp>

namespace pinnjet {
namespace detail {

PINNJET_API void blank_outside(const Domain& domain, const Matrix& points,
                               std::vector<Matrix>& components) {
  domain.blank(points, components);
}

PINNJET_API Matrix gaps_in(const Domain* domain) {
  if (domain == nullptr) return {};
  const std::vector<std::vector<double>> gaps = domain->gaps();
  Matrix points(std::ssize(gaps), domain->dimension());
  for (Index k = 0; k < points.size(); ++k) points(k) = gaps[k % points.rows()][k / points.rows()];
  return points;
}

}  // namespace detail

namespace detail::inline PINNJET_ISA::boxes {

inline Matrix points_within(const Slabs& slabs, const LocationTable& at) {
  const auto [lower, upper] = corners_of(slabs);
  Matrix points(at.table.rows(), at.dimension);
  for (int a = 0; a < at.dimension; ++a) {
    for (Index i = 0; i < at.table.rows(); ++i) {
      points(i, a) = std::clamp(at.table(i, a), lower[a], upper[a]);
      if (std::abs(at.table(i, a) - points(i, a)) <= boundary_tolerance * (upper[a] - lower[a]))
        continue;
      fail("predict: point ", i, " is at ", coordinates_text(at.table, i, at.dimension),
           ", but along axis ", a, " the field was solved from ", lower[a], " to ", upper[a]);
    }
  }
  return points;
}

/// The places at which to evaluate the boxes, for points that may be outside the domain. A point
/// just outside is taken on the boundary, since a small box's series grows fast beyond it. So a
/// point at an interface may have a place on each side.
struct Admitted {
  static constexpr Index outside = -1;

  Matrix places;
  std::vector<Index> points;  // of each place
  std::vector<Index> chosen;  // the place for each point, and then for each shape

  Admitted(const Domain& domain, const Matrix& all, const Workers& workers) {
    constexpr Index batch = 4096;
    const Index count = all.rows(), shapes = std::ssize(domain.shapes);
    using Coordinates = std::array<double, max_dimension + 1>;
    std::vector<Coordinates> moved(count * shapes);
    chosen.resize(moved.size());
    workers.share(ceil_div(count, batch), [&](int /*worker*/, Index job) {
      for (Index i = job * batch; i < std::min(count, (job + 1) * batch); ++i) {
        for (int shape = 0; shape < shapes; ++shape) {
          Coordinates& x = moved[i * shapes + shape];
          for (Index a = 0; a < all.cols(); ++a) x[a] = all(i, a);
          if (!domain.admit(shape, x.data())) chosen[i * shapes + shape] = outside;
        }
      }
    });
    std::vector<Coordinates> kept;
    kept.reserve(count);
    points.reserve(count);
    for (Index i = 0; i < count; ++i) {
      for (Index k = i * shapes; k < (i + 1) * shapes; ++k) {
        if (chosen[k] == outside) continue;
        if (points.empty() || points.back() != i || kept.back() != moved[k]) {
          kept.push_back(moved[k]);
          points.push_back(i);
        }
        chosen[k] = std::ssize(kept) - 1;
      }
    }
    places.resize(std::ssize(kept), all.cols());
    for (Index k = 0; k < places.size(); ++k)
      places(k) = kept[k % places.rows()][k / places.rows()];
  }
};

PINNJET_API std::vector<Matrix> predict(const Slabs& slabs, const Domain* domain,
                                        const LocationTable& at,
                                        const std::vector<Partial>& components,
                                        const Compute& compute) {
  const int dimension = slabs.inputs();
  require(at.table.rows() > 0, "predict: there are no points");
  require(at.dimension == dimension, "predict: the points have ", at.dimension,
          " coordinates but the field has ", dimension);
  require_representable<double>(at.table, "predict: coordinate");
  const Matrix points = points_within(slabs, at);
  const auto given_normals = at.table.rightCols(at.table.cols() - dimension);
  const Workers workers(compute);
  if (domain == nullptr) return components_at(slabs, points, given_normals, components, workers);

  const Admitted admitted(*domain, points, workers);
  Matrix normals(std::ssize(admitted.points), given_normals.cols());
  for (Index a = 0; a < normals.cols(); ++a) {
    for (Index k = 0; k < normals.rows(); ++k) normals(k, a) = given_normals(admitted.points[k], a);
  }
  Values values = components_at(slabs, admitted.places, normals, components, workers);
  for (Matrix& component : values) {
    Matrix all(points.rows(), component.cols());
    for (Index j = 0; j < all.cols(); ++j) {
      for (Index i = 0; i < all.rows(); ++i) {
        const Index k = admitted.chosen[i * std::ssize(domain->shapes) + domain->shape_of[j]];
        all(i, j) = k == Admitted::outside ? not_a_number : component(k, j);
      }
    }
    component.swap(all);
  }
  return values;
}

PINNJET_API int time_of(const Slabs& slabs) {
  return slabs.history          ? slabs.history->time
         : slabs.all.size() > 1 ? slabs.time
                                : slabs.inputs() - 1;
}

inline std::shared_ptr<const PiecewiseField> second_of(PiecewiseField field) {
  field.weights.swap(field.second);
  for (PiecewiseField::Layer& layer : field.layers) layer.field = second_of(*layer.field);
  return std::make_shared<const PiecewiseField>(std::move(field));
}

PINNJET_API std::shared_ptr<const Slabs> second_of(const Slabs& slabs) {
  if (slabs.history && !slabs.history->second) return nullptr;
  Slabs second{{}, slabs.time, slabs.history ? slabs.history->second : nullptr};
  for (const auto& slab : slabs.all) {
    if (slab->second.empty()) return nullptr;
    second.all.push_back(second_of(*slab));
  }
  return std::make_shared<const Slabs>(std::move(second));
}

PINNJET_API void move_behind(const Slabs& slabs, Points& points) {
  constexpr double clearly = 4e-11;  // of the domain: beyond how far a tile may end from a surface
  if (!slabs.history && !slabs.all[0]->basis->is_legendre()) return;
  const auto [lower, upper] = corners_of(slabs);
  for (int a = 0; a < std::min<Index>(points.normals.cols(), slabs.inputs()); ++a) {
    const double rounding = 16 * threshold::last_digit * (std::abs(lower[a]) + std::abs(upper[a]));
    add_multiple(-clearly * (upper[a] - lower[a]) - rounding, &points.normals(0, a),
                 &points.coordinates(0, a), points.size());
  }
}

PINNJET_API void save_parts(const StateVisitor& file, const Slabs* slabs, const Domain* domain) {
  if (domain != nullptr) save_domain(file, *domain);
  if (slabs == nullptr) return;
  Slabs copy = *slabs;
  file.expect("network", "boxes");
  visit_slabs(file.within("boxes"), copy);
  // Boxes that came from a file without a domain go back into one.
  if (domain == nullptr) file.expect("boxes.format", "1");
}

PINNJET_API AdaptiveField fallback_field(Fallback network, const std::vector<Equations>& terms,
                                         std::uint64_t seed) {
  std::vector<const TermSpec*> specs;
  for (const Equations& term : terms) specs.push_back(&term.spec);
  Domain domain = domain_of_network(specs, network.outputs(), seed);
  return AdaptiveField(
      std::make_shared<const Fallback>(std::move(network)),
      domain.is_known() ? std::make_shared<const Domain>(std::move(domain)) : nullptr);
}

PINNJET_API std::function<Matrix(const Points&)> data_from(const AdaptiveField& field,
                                                           std::vector<int> outputs) {
  for (const int j : outputs) {
    require(j >= 0 && j < field.outputs(), "values_of: there is no output ", j, "; the field has ",
            field.outputs());
  }
  if (outputs.empty()) {
    for (int j = 0; j < field.outputs(); ++j) outputs.push_back(j);
  }
  return [field, outputs](const Points& points) {
    const Matrix all = field.predict(points);
    Matrix data(all.rows(), std::ssize(outputs));
    for (Index k = 0; k < data.cols(); ++k) {
      for (Index i = 0; i < data.rows(); ++i) {
        if (is_finite(data(i, k) = all(i, outputs[k]))) continue;
        fail("values_of: output ", outputs[k], " of the field is not defined at ",
             coordinates_text(points.coordinates, i, points.dimension()),
             "; keep the term within its domain",
             data.cols() > 1 ? ", or choose outputs as in values_of(field, {0})" : "");
      }
    }
    return data;
  };
}

}  // namespace detail::inline PINNJET_ISA::boxes

inline namespace PINNJET_ISA {

PINNJET_API AdaptiveField::AdaptiveField(detail::boxes::Slabs slabs,
                                         std::shared_ptr<const detail::Domain> domain)
    : slabs_(std::make_shared<const detail::boxes::Slabs>(std::move(slabs))),
      domain_(std::move(domain)) {}

PINNJET_API AdaptiveField::AdaptiveField(std::shared_ptr<const detail::boxes::Fallback> network,
                                         std::shared_ptr<const detail::Domain> domain)
    : network_(std::move(network)), domain_(std::move(domain)) {}

PINNJET_API int AdaptiveField::inputs() const {
  return slabs_ ? slabs_->inputs() : network_->inputs();
}

PINNJET_API int AdaptiveField::outputs() const {
  return slabs_ ? slabs_->outputs() : network_->outputs();
}

PINNJET_API Matrix AdaptiveField::boxes() const {
  const int d = inputs();
  Matrix corners(slabs_ ? slabs_->boxes() : 0, 2 * d);
  const detail::boxes::History* const history = slabs_ ? slabs_->history.get() : nullptr;
  for (Index s = 0, row = 0; history != nullptr && s < std::ssize(history->slabs); ++s) {
    const auto& [space, from, to, count, weights] = history->slabs[s];
    for (const detail::boxes::Frames::Frame& frame : space->frames) {
      const auto both = history->corners(space->tiles[frame.tile].bounds, from, to);
      for (int k = 0; k < 2 * d; ++k) corners(row, k) = both[k / d][k % d];
      ++row;
    }
  }
  for (Index s = 0, row = 0; slabs_ && s < std::ssize(slabs_->all); ++s) {
    for (const detail::boxes::Cell& cell : slabs_->all[s]->cells) {
      for (int a = 0; a < d && cell.is_live(); ++a) {
        corners(row, a) = cell.tile.bounds.lower[a];
        corners(row, d + a) = cell.tile.bounds.upper[a];
      }
      row += cell.is_live() ? 1 : 0;
    }
  }
  return corners;
}

}  // namespace PINNJET_ISA
}  // namespace pinnjet
