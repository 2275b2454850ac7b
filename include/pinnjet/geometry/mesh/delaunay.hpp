// The simplex of a Delaunay triangulation that holds a point, found without the triangulation.
//
// Wolfe's method (1976) finds the nearest point of a convex hull. It keeps a few corners, moves to
// their nearest combination, and adds any point that lies beyond them in the direction of the
// target. Here the corners are also kept on a sphere with no point inside, which makes them a
// Delaunay face: the point to add is the first that the sphere meets as its centre moves in that
// direction.
#pragma once

#include <pinnjet/core/matrix.hpp>
#include <pinnjet/core/random.hpp>
#include <pinnjet/geometry/box_tree.hpp>

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

namespace pinnjet::detail::geo {

/// A convex combination of data points, and its distance from the point that was asked for.
struct Blend {
  std::vector<Index> rows;
  std::vector<double> weights;
  double distance = 0;
};

class Delaunay {
 public:
  /// Distinct points in the unit cube, one a column.
  explicit Delaunay(Matrix points)
      : points_(std::move(points)),
        tree_(static_cast<int>(points_.rows()), as_boxes(points_)),
        lifts_(points_.cols()) {
    // Points on one sphere, like a square's corners, have several triangulations. A small addition
    // to the squared distances of each point makes every query choose the same one.
    std::vector<double> lifts;
    Random fixed;
    for (Index i = 0; i < points_.cols(); ++i) {
      lifts.push_back(1e-6 * fixed.uniform() * nearest(points_.col(i), i).second);
    }
    lifts_ = std::move(lifts);
  }

  /// Of a target outside the hull, the hull's nearest point.
  Blend locate(const Vector& target) const {
    Blend blend{{nearest(target, -1).first}, {1}};
    Vector centre = Vector::Zero(target.size());  // from the target, as are all places below
    Vector gap = target - points_.col(blend.rows[0]);
    while ((blend.distance = gap.norm()) > tolerance && std::ssize(blend.rows) <= target.size()) {
      const Index added = inflate(target, blend.rows[0], gap / blend.distance, centre);
      if (added < 0) break;
      blend.rows.push_back(added);
      blend.weights.push_back(0);
      gap = settle(target, blend);
      if (gap.norm() >= blend.distance) break;  // rounding leaves nothing to gain
    }
    return blend;
  }

 private:
  static constexpr double tolerance = 1e-13, far = std::numeric_limits<double>::max();

  static std::vector<double> as_boxes(const Matrix& points) {
    std::vector<double> bounds;
    for (Index i = 0; i < points.cols(); ++i) {
      for (Index k = 0; k < 2 * points.rows(); ++k) bounds.push_back(points(k % points.rows(), i));
    }
    return bounds;
  }

  /// The point with the least lifted square of the distance, and that square.
  std::pair<Index, double> nearest(const Vector& target, Index except) const {
    std::pair<Index, double> best{-1, far};
    const auto square = [&](const double* lower, const double* upper) {
      double sum = 0;
      for (Index j = 0; j < target.size(); ++j) {
        const double y = std::clamp(target[j], lower[j], upper[j]) - target[j];
        sum += y * y;
      }
      return sum;
    };
    tree_.search(
        target.data(),
        [&](const double* lower, const double* upper) {
          return square(lower, upper) < best.second;
        },
        [&](Index i) {
          const double lifted = square(&points_(0, i), &points_(0, i)) + lifts_[i];
          if (i != except && lifted < best.second) best = {i, lifted};
        });
    return best;
  }

  /// Moves the centre of the sphere through `corner` along `direction` until it meets a point.
  /// Returns that point, or −1 if none lies that way.
  Index inflate(const Vector& target, Index corner, const Vector& direction, Vector& centre) const {
    // Over a box: the least of |y − c|² − |v − c|², where v is the corner and c the centre moved by
    // `step`, and the most of (y − v) · direction.
    const auto extremes = [&](const double* lower, const double* upper, double step) {
      double power = -lifts_[corner], ahead = 0;
      for (Index j = 0; j < target.size(); ++j) {
        const double v = points_(j, corner), c = centre[j] + step * direction[j] + (target[j] - v);
        const double y = std::clamp(c, lower[j] - v, upper[j] - v);
        power += y * (y - 2 * c);
        ahead += direction[j] * ((direction[j] > 0 ? upper[j] : lower[j]) - v);
      }
      return std::pair(power, ahead);
    };
    Index met = -1;
    double step = 0;
    tree_.search(
        target.data(),
        [&](const double* lower, const double* upper) {
          const auto [power, ahead] = extremes(lower, upper, step);
          return ahead > tolerance && (met < 0 || power < 0);
        },
        [&](Index i) {
          const auto [power, ahead] = extremes(&points_(0, i), &points_(0, i), 0);
          if (ahead <= tolerance || (met >= 0 && power + lifts_[i] >= 2 * ahead * step)) return;
          met = i;
          step = (power + lifts_[i]) / (2 * ahead);
        });
    centre += step * direction;
    return met;
  }

  /// The weights of the nearest point in the corners' flat, and the gap from there to the target.
  /// Gram–Schmidt, done twice, keeps even a tiny gap at right angles to the flat.
  Vector project(const Vector& target, const std::vector<Index>& rows, Vector& weights) const {
    const Index n = std::ssize(rows);
    Matrix q(target.size(), n), r = Matrix::Zero(n, n);
    for (Index k = 0; k < n; ++k) {  // the edges from the first corner, and last the target
      q.col(k) = k + 1 < n ? Vector(points_.col(rows[k + 1])) : target;
      q.col(k) -= points_.col(rows[0]);
      for (Index pass = 0; pass < 2 * k; ++pass) {
        const double along = q.col(pass % k).dot(q.col(k));
        r(pass % k, k) += along;
        q.col(k) -= along * q.col(pass % k);
      }
      if (k + 1 < n) q.col(k) /= r(k, k) = q.col(k).norm();
    }
    weights = Vector::Ones(n);
    for (Index k = n - 2; k >= 0; --k) {
      double rest = r(k, n - 1);
      for (Index j = k + 1; j < n - 1; ++j) rest -= r(k, j) * weights[j + 1];
      weights[0] -= weights[k + 1] = rest / r(k, k);
    }
    return q.col(n - 1);
  }

  /// Moves the weights towards those of the projection, dropping each corner whose weight runs out.
  Vector settle(const Vector& target, Blend& blend) const {
    while (true) {
      Vector wanted;
      Vector gap = project(target, blend.rows, wanted);
      Index dropped = -1;
      double part = 1;
      for (Index k = 0; k < wanted.size(); ++k) {
        if (wanted[k] >= 0) continue;
        const double until = blend.weights[k] / (blend.weights[k] - wanted[k]);
        if (until > part) continue;
        dropped = k;
        part = until;
      }
      for (Index k = 0; k < wanted.size(); ++k) {
        blend.weights[k] = std::max(0.0, (1 - part) * blend.weights[k] + part * wanted[k]);
      }
      if (dropped < 0) return gap;
      blend.rows.erase(blend.rows.begin() + dropped);
      blend.weights.erase(blend.weights.begin() + dropped);
    }
  }

  Matrix points_;
  BoxTree tree_;
  std::vector<double> lifts_;
};

}  // namespace pinnjet::detail::geo
