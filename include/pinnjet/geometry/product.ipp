// The definitions for product.hpp.
#pragma once

#include <pinnjet/geometry/product.hpp>

#include <algorithm>
#include <numeric>

namespace pinnjet {

PINNJET_COLD PINNJET_API Sensors::Sensors(const Sampler& where, std::vector<int> on)
    : points(where.points().coordinates), axes(std::move(on)) {
  if (axes.empty()) {
    axes.resize(points.cols());
    std::iota(axes.begin(), axes.end(), 0);
  }
  detail::require(std::ssize(axes) == points.cols(), "Sensors: they have ", points.cols(),
                  " coordinates but ", axes.size(), " axes are named");
  for (const int axis : axes) detail::require_at_least("Sensors: an axis", axis, 0);
}

namespace detail::geo {

PINNJET_COLD PINNJET_API std::string description_of(const Sensors& sensors) {
  const auto place = [&](Index row) {
    return coordinates_text(sensors.points, row, static_cast<int>(sensors.points.cols()));
  };
  return text(sensors.size(), " sensors from ", place(0), " to ", place(sensors.size() - 1));
}

PINNJET_COLD inline void require_same_sensors(const std::string& whose, const Sensors& given,
                                              const Sensors& made) {
  constexpr double rounding = 1e-6;  // of their extent, so that a file in float serves
  require(given.size() == made.size() && given.points.cols() == made.points.cols(), whose, " has ",
          description_of(given), ", but the network has ", description_of(made));
  require(given.axes == made.axes, whose, " depends on other axes than the network's sensors do");
  const int dimension = static_cast<int>(made.points.cols());
  for (int a = 0; a < dimension; ++a) {
    const auto [least, most] =
        std::minmax_element(&made.points(0, a), &made.points(0, a) + made.size());
    for (Index i = 0; i < made.size(); ++i) {
      if (std::abs(given.points(i, a) - made.points(i, a)) <= rounding * (*most - *least)) continue;
      fail(whose, " has sensor ", i, " at ", coordinates_text(given.points, i, dimension),
           ", but the network has it at ", coordinates_text(made.points, i, dimension));
    }
  }
}

PINNJET_COLD PINNJET_API SetProduct::SetProduct(std::vector<Sampler> samplers)
    : samplers_(std::move(samplers)) {
  constexpr Index most_points = Index{1} << 28;  // each takes some tens of bytes
  require(!samplers_.empty(), "product: there are no sets");
  for (int k = 0; k < std::ssize(samplers_); ++k) {
    const Sampler& set = samplers_[k];
    require(set.size() <= most_points / size_, "product: it would have more than ", most_points,
            " points; use smaller sets, and resample them");
    size_ *= set.size();
    first_axes_.push_back(dimension() + set.dimension());
    const auto& functions = plan_of(set).functions;
    if (!functions) {
      require(plain_sets_++ == k, "product: set ", k,
              " holds points, but follows a set of functions; put the functions last");
      continue;
    }
    require(plain_sets_ > 0, "product: it starts with a set of functions; put the points first");
    for (const Sensors& sensors : functions->sensors) {
      const int highest = *std::max_element(sensors.axes.begin(), sensors.axes.end());
      require(highest < plain_dimension(), "product: the functions of set ", k, " depend on axis ",
              highest, ", but the points have ", plain_dimension(), " coordinates");
    }
  }
}

PINNJET_API int SetProduct::boundary_set(const Sets& sets) const {
  int found = -1;
  for (int k = 0; k < plain_sets_; ++k) {
    if (sets[k].normals.size() == 0) continue;
    if (found >= 0) return -1;
    found = k;
  }
  return found;
}

PINNJET_COLD PINNJET_API void SetProduct::require_sensors(
    const std::vector<Sensors>& of_network) const {
  std::vector<Sensors> all;
  for (std::size_t k = plain_sets_; k < samplers_.size(); ++k) {
    for (const Sensors& own : plan_of(samplers_[k]).functions->sensors) all.push_back(own);
  }
  if (all.empty() || of_network.empty()) return;
  require(all.size() == of_network.size(), "the points have ", all.size(),
          " input functions but the network takes ", of_network.size());
  for (std::size_t k = 0; k < all.size(); ++k)
    require_same_sensors(text("input function ", k), all[k], of_network[k]);
}

PINNJET_API double SetProduct::measure() const {
  double all = 1;
  for (const Sampler& set : samplers_) all *= set.has_region() ? set.measure() : 1;
  return all;
}

PINNJET_API Sets SetProduct::draw(Random& random) const {
  Sets sets;
  for (const Sampler& set : samplers_) sets.push_back(set.draw(random));
  return sets;
}

/// to[k] = from[row / stride % size] for the chosen rows, or for all `count`.
inline void repeat(const double* from, Index stride, Index size, const std::vector<Index>& rows,
                   Index count, double* to) {
  for (const Index row : rows) *to++ = from[row / stride % size];
  for (Index done = 0; rows.empty() && done < count; done += stride * size) {
    if (stride == 1) to = std::copy_n(from, size, to);
    for (Index i = 0; stride > 1 && i < size; ++i) to = std::fill_n(to, stride, from[i]);
  }
}

PINNJET_API Points SetProduct::expand(const Sets& sets, int dimension,
                                      const std::vector<Index>& rows) const {
  std::vector<Index> strides{1};
  for (const Points& set : sets) strides.push_back(strides.back() * set.size());
  const auto place = [&](int k, const Matrix& from, Matrix& to, Index first,
                         const std::vector<Index>& chosen) {
    for (Index j = 0; j < from.cols(); ++j)
      repeat(&from(0, j), strides[k], sets[k].size(), chosen, to.rows(), &to(0, first + j));
  };
  const Index count = rows.empty() ? size_ : std::ssize(rows), places = strides[plain_sets_];
  Points all(Matrix(count, dimension));
  for (int k = 0; first_axes_[k] < dimension; ++k)
    place(k, sets[k].coordinates, all.coordinates, first_axes_[k], rows);
  if (const int wall = boundary_set(sets); wall >= 0) {
    all.normals.setZero(count, dimension);
    place(wall, sets[wall].normals, all.normals, first_axes_[wall], rows);
  }

  Index columns = 0;
  for (int k = 0; k < plain_sets_; ++k) columns += sets[k].data.cols();
  Matrix at(plain_sets_ < std::ssize(sets) ? places : 0, plain_dimension());
  for (int k = 0; k < plain_sets_ && at.rows() > 0; ++k)
    place(k, sets[k].coordinates, at, first_axes_[k], {});
  std::vector<Matrix> values(sets.size());
  for (std::size_t k = plain_sets_; k < sets.size(); ++k) {
    values[k] = plan_of(samplers_[k]).functions->evaluate(sets[k], at);
    columns += values[k].cols();
  }
  all.data.resize(columns > 0 ? count : 0, columns);
  Index column = 0;
  for (int k = 0; k < std::ssize(sets); ++k) {
    if (k < plain_sets_) place(k, sets[k].data, all.data, column, rows);
    column += k < plain_sets_ ? sets[k].data.cols() : 0;
    for (Index j = 0; j < values[k].cols(); ++j, ++column) {
      const auto of_row = [&](Index row) {
        return &values[k](row / strides[k] % sets[k].size() * places + row % places, j);
      };
      for (Index i = 0; i < std::ssize(rows); ++i) all.data(i, column) = *of_row(rows[i]);
      for (Index row = 0; rows.empty() && row < count; row += places)
        std::copy_n(of_row(row), places, &all.data(row, column));
    }
  }
  return all;
}

PINNJET_API Points SetProduct::fresh(Random& random, Index count) const {
  if (count == 0) return {Matrix(0, dimension())};
  Sets sets;
  for (const Sampler& set : samplers_)
    sets.push_back(set.has_others() ? set.fresh(random, set.size()) : set.points());
  std::vector<Index> rows(count);
  for (Index& row : rows) row = random.below(size_);
  return expand(sets, dimension(), rows);
}

}  // namespace detail::geo

PINNJET_COLD PINNJET_API Sampler product(const std::vector<Sampler>& sets) {
  using namespace detail::geo;
  std::vector<Sampler> flat;
  for (const Sampler& set : sets) {
    const auto& inner = plan_of(set).product;
    for (const Sampler& part : inner ? inner->samplers() : std::vector{set}) flat.push_back(part);
  }
  const auto all = std::make_shared<const SetProduct>(flat);
  Plan plan{.region = {all->dimension(), false, {}}, .count = all->size(), .product = all};
  plan.draw = [all](Random& random) { return all->expand(all->draw(random), all->dimension()); };
  Index stride = 1;
  for (const Sampler& set : flat) {
    plan.varies = plan.varies || set.is_random();
    if (set.has_others())
      plan.distribution = [all](Random& random, Index count) { return all->fresh(random, count); };
    if (const Vector& own = plan_of(set).weights; own.size() > 0) {
      if (plan.weights.size() == 0) plan.weights.setOnes(all->size());
      for (Index i = 0; i < all->size(); ++i) plan.weights[i] *= own[i / stride % set.size()];
    }
    stride *= set.size();
  }
  return Sampler(std::move(plan));
}

}  // namespace pinnjet
