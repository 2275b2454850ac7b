// A plane section of a cut box, and quadrature on it to any order.
//
// The surfaces meet the plane in segments and circles. These are split where they meet, into pieces
// that are each the graph of a function of the outer axis. Between the ends of the pieces the
// rectangle falls into strips, and each strip into layers between two graphs. A layer is the smooth
// image of a square, and so takes a product of Gauss's rules.
#pragma once

#include <pinnjet/adaptive/cutting/rule.hpp>
#include <pinnjet/adaptive/cutting/surfaces.hpp>

#include <algorithm>
#include <functional>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// How fine a rule must be: `count` nodes along each axis of a box with these widths.
struct Fineness {
  int count;
  Place widths;
};

class Section {
 public:
  /// `rectangle` has no width along `across`. It may have none along `outer` either.
  Section(const Surfaces& surfaces, const Crossing& crossing, const Bounds& rectangle, int across,
          int outer)
      : surfaces_(surfaces),
        rectangle_(rectangle),
        across_(across),
        outer_(outer),
        inner_(3 - across - outer) {
    for (const Flat& flat : crossing.flats) add(flat);
    for (const Round& round : crossing.rounds) add(round);
    for (std::size_t k = 0; k < curves_.size(); ++k) {
      for (std::size_t j = 0; j < k; ++j) intersect(curves_[k], curves_[j]);
    }
    for (Curve& curve : curves_) split(curve);
  }

  /// Drops the pieces that have the same shape on both sides, and visits the others:
  /// `visit(behind, ahead, x, length, normal)`.
  void trace(const Fineness& fineness,
             const std::function<void(int, int, const Place&, double, const Place&)>& visit) {
    std::erase_if(pieces_, [&](const Piece& piece) {
      const Curve& curve = *piece.curve;
      const Place middle = at(curve, (piece.first + piece.last) / 2);
      Place aside = normal_at(curve, middle);
      const double slant = std::hypot(aside[outer_], aside[inner_]);
      aside[across_] = 0;
      const int behind = surfaces_.shape_at(surfaces_.beside(middle, aside, -1 / slant));
      const int ahead = surfaces_.shape_at(surfaces_.beside(middle, aside, 1 / slant));
      if (behind == ahead) return true;
      const Place step = moved(piece.to, -1, piece.from);
      const double share = std::max(std::abs(step[outer_]) / fineness.widths[outer_],
                                    std::abs(step[inner_]) / fineness.widths[inner_]);
      const int count = nodes_for_share(fineness.count, share) + (curve.round ? more_on_arcs : 0);
      const double speed =
          curve.round ? curve.radius : std::hypot(curve.step[outer_], curve.step[inner_]);
      for_each_node(piece.first, piece.last, count, {}, [&](double t, double weight) {
        const Place x = at(curve, t);
        visit(behind, ahead, x, speed * weight, normal_at(curve, x));
      });
      return false;
    });
  }

  /// Covers the rectangle. `rule_at` gives the rule for the layer that holds a point, or null.
  void cover(const Fineness& fineness, double factor,
             const std::function<Rule*(const Place&)>& rule_at) const {
    Numbers ends{rectangle_.lower[outer_], rectangle_.upper[outer_]};
    if (ends[0] == ends[1]) return cover_strip(ends[0], ends[1], fineness, factor, rule_at);
    for (const Piece& piece : pieces_) {
      for (const double end : {piece.from[outer_], piece.to[outer_]})
        ends.push_back(std::clamp(end, ends[0], ends[1]));
    }
    std::sort(ends.begin(), ends.end());
    if (surfaces_.dimension == max_dimension && std::ssize(pieces_) > most_pieces) {
      for (const Index k : {0, 1, 2}) {
        const Index last = std::ssize(ends) - 1;
        for_each_node(ends[k * last / 3], ends[(k + 1) * last / 3], fineness.count - 1, {},
                      [&](double x, double weight) {
                        if (ends[k * last / 3] < ends[(k + 1) * last / 3])
                          cover_strip(x, x, fineness, factor * weight, rule_at);
                      });
      }
      return;
    }
    for (std::size_t k = 1, from = 0; k < ends.size(); ++k) {
      if (ends[k] - ends[from] <= rectangle_.slack(outer_)) continue;
      cover_strip(ends[std::exchange(from, k)], ends[k], fineness, factor, rule_at);
    }
  }

 private:
  /// In space. Among more, as on a finely faceted surface, each corner is slight and is passed
  /// over.
  static constexpr Index most_pieces = 10;

  /// The segment `origin` + t `step` for t from 0 to 1, or the circle about `origin` at angle t.
  struct Curve {
    Place origin, step{}, normal{};
    const Round* round = nullptr;
    double radius = 0;
    Numbers stops{};  // values of t
  };

  struct Piece {
    const Curve* curve;
    double first, last;
    Place from, to;
  };

  Place at(const Curve& curve, double t) const {
    if (curve.round == nullptr) return moved(curve.origin, t, curve.step);
    Place x = curve.origin;
    x[outer_] += curve.radius * std::cos(t);
    x[inner_] += curve.radius * std::sin(t);
    return x;
  }

  static Place normal_at(const Curve& curve, const Place& x) {
    return curve.round != nullptr ? curve.round->normal_at(x) : curve.normal;
  }

  /// The inner coordinate of a piece at an outer one.
  double height(const Piece& piece, double outer) const {
    const Curve& curve = *piece.curve;
    const double gap = outer - curve.origin[outer_];
    const double rise =
        curve.round == nullptr
            ? gap / curve.step[outer_] * curve.step[inner_]
            : std::copysign(std::sqrt(std::max((curve.radius - gap) * (curve.radius + gap), 0.0)),
                            pi<> - piece.first / 2 - piece.last / 2);
    return std::clamp(curve.origin[inner_] + rise, rectangle_.lower[inner_],
                      rectangle_.upper[inner_]);
  }

  double cross(const Place& a, const Place& b) const {
    return a[outer_] * b[inner_] - a[inner_] * b[outer_];
  }
  double product(const Place& a, const Place& b) const {
    return a[outer_] * b[outer_] + a[inner_] * b[inner_];
  }

  void add(const Flat& flat) {
    const double level = rectangle_.lower[across_], margin = surfaces_.margins[across_];
    std::vector<Place> points;
    for (std::size_t k = 0; k < flat.corners.size(); ++k) {
      const Place &from = flat.corners[k], &to = flat.corners[(k + 1) % flat.corners.size()];
      const double p = from[across_] - level, q = to[across_] - level;
      if ((p > 0) != (q > 0)) {
        points.push_back(moved(from, p / (p - q), moved(to, -1, from)));
      } else if (std::abs(p) <= margin && std::abs(p) < 1e-3 * std::abs(q - p)) {
        points.push_back(from);  // a flat may end on the face that this section is
      }
    }
    add_segment(std::move(points), flat.normal);
  }

  void add(const Round& round) {
    const double gap = round.axes[across_] ? rectangle_.lower[across_] - round.centre[across_] : 0;
    if (std::abs(gap) >= round.radius) return;
    const double radius = std::sqrt((round.radius - gap) * (round.radius + gap));
    Place centre = round.centre;
    centre[across_] = rectangle_.lower[across_];
    if (round.axes[outer_] && round.axes[inner_])
      return curves_.push_back({.origin = centre, .round = &round, .radius = radius});
    const int along = round.axes[outer_] ? inner_ : outer_;  // a cylinder's axis
    for (const double side : {-radius, radius}) {
      std::vector<Place> ends(2, centre);
      for (Place& x : ends) x[outer_ + inner_ - along] += side;
      ends[0][along] = rectangle_.lower[along];
      ends[1][along] = rectangle_.upper[along];
      add_segment(ends, round.normal_at(ends[0]));
    }
  }

  /// The segment that spans some points of a line, joined with those that it continues or repeats.
  void add_segment(std::vector<Place> points, const Place& normal) {
    const auto is_before = [&](const Place& a, const Place& b) {
      return cross(normal, a) < cross(normal, b);
    };
    const Place& margins = surfaces_.margins;
    const double margin =
        std::abs(normal[outer_]) * margins[outer_] + std::abs(normal[inner_]) * margins[inner_];
    const double reach =
        std::abs(normal[inner_]) * margins[outer_] + std::abs(normal[outer_]) * margins[inner_];
    if (points.size() < 2) return;
    const auto [first, last] = std::minmax_element(points.begin(), points.end(), is_before);
    Place from = *first, to = *last;
    constexpr double parallel = 1e-7;  // the sine of the angle between two normals
    std::erase_if(curves_, [&](const Curve& other) {
      const Place apart = geo::cross(normal, other.normal);
      if (other.round != nullptr || geo::inner(apart, apart) > parallel * parallel) return false;
      const auto [a, b] = std::minmax({other.origin, at(other, 1)}, is_before);
      if (std::abs(product(normal, moved(a, -1, from))) > margin ||
          cross(normal, moved(a, -1, to)) > reach || cross(normal, moved(from, -1, b)) > reach)
        return false;
      from = std::min(from, a, is_before);
      to = std::max(to, b, is_before);
      return true;
    });
    from[across_] = to[across_] = rectangle_.lower[across_];
    if (from != to) curves_.push_back({from, moved(to, -1, from), normal});
  }

  void intersect(Curve& a, Curve& b) const {
    if (a.round == nullptr && b.round != nullptr) return intersect(b, a);
    const Place gap = moved(b.origin, -1, a.origin);
    if (a.round == nullptr) {
      constexpr double beyond = 1e-9;  // so that one which ends on the other splits it
      const double sine = cross(a.step, b.step), s = cross(gap, b.step), t = cross(gap, a.step);
      if (sine == 0 || std::max(std::abs(s / sine - 0.5), std::abs(t / sine - 0.5)) > 0.5 + beyond)
        return;
      a.stops.push_back(s / sine);
      b.stops.push_back(t / sine);
      return;
    }
    // Both points lie at one angle to either side of a direction from the circle's centre.
    const Place towards = b.round != nullptr ? gap : b.normal;
    const double length = std::sqrt(product(towards, towards));
    const double distance =
        b.round != nullptr
            ? (length * length + (a.radius - b.radius) * (a.radius + b.radius)) / (2 * length)
            : product(gap, towards) / length;
    if (length == 0 || std::abs(distance) >= a.radius) return;
    for (const double side : {-1.0, 1.0}) {
      const double angle =
          std::atan2(towards[inner_], towards[outer_]) + side * std::acos(distance / a.radius);
      const Place from_b = moved(at(a, angle), -1, b.origin);
      const double t = b.round != nullptr ? std::atan2(from_b[inner_], from_b[outer_])
                                          : product(from_b, b.step) / product(b.step, b.step);
      if (b.round == nullptr && (t < 0 || t > 1)) continue;
      a.stops.push_back(angle);
      b.stops.push_back(t);
    }
  }

  /// Splits a curve at its stops and at the rectangle's sides, and a circle into quarters too.
  void split(Curve& curve) {
    const bool is_line = rectangle_.width(outer_) == 0;
    Numbers& stops = curve.stops;
    for (const int a : {outer_, inner_}) {
      for (const double side : {rectangle_.lower[a], rectangle_.upper[a]}) {
        const double gap = side - curve.origin[a];
        if (is_line && a == outer_) continue;
        if (curve.round == nullptr && curve.step[a] != 0) stops.push_back(gap / curve.step[a]);
        if (curve.round == nullptr || std::abs(gap) >= curve.radius) continue;
        for (const double sign : {-1, 1})
          stops.push_back((a == inner_ ? pi<> / 2 : 0) + sign * std::acos(gap / curve.radius));
      }
    }
    const bool is_circle = curve.round != nullptr;
    for (double& t : stops)
      t = is_circle ? std::fmod(t + 4 * pi<>, 2 * pi<>) : std::clamp(t, 0.0, 1.0);
    for (int k = 0; k <= (is_circle ? 4 : 1); ++k) stops.push_back(is_circle ? k * pi<> / 2 : k);
    std::sort(stops.begin(), stops.end());
    for (std::size_t k = 1; k < stops.size(); ++k) {
      Place middle = at(curve, (stops[k - 1] + stops[k]) / 2);
      if (is_line) middle[outer_] = rectangle_.lower[outer_];
      if (stops[k] - stops[k - 1] < threshold::last_digit || !rectangle_.holds(middle)) continue;
      pieces_.push_back(
          {&curve, stops[k - 1], stops[k], at(curve, stops[k - 1]), at(curve, stops[k])});
    }
  }

  void cover_strip(double from, double to, const Fineness& fineness, double factor,
                   const std::function<Rule*(const Place&)>& rule_at) const {
    const double middle = (from + to) / 2;
    std::vector<std::pair<double, const Piece*>> tops;
    for (const Piece& piece : pieces_) {
      if ((piece.from[outer_] > middle) != (piece.to[outer_] > middle))
        tops.emplace_back(height(piece, middle), &piece);
    }
    std::sort(tops.begin(), tops.end());
    tops.emplace_back(rectangle_.upper[inner_], nullptr);
    Place x = rectangle_.lower;
    x[outer_] = middle;
    double floor = x[inner_];
    const Piece *lower = nullptr, *upper = nullptr;
    Rule* rule = nullptr;
    for (const auto& [top, piece] : tops) {
      x[inner_] = (floor + top) / 2;
      const bool is_thin = top - std::exchange(floor, top) <= rectangle_.slack(inner_);
      if (Rule* const next = is_thin ? rule : rule_at(x); next != rule) {
        if (rule != nullptr) cover_layer(from, to, lower, upper, fineness, factor, *rule);
        rule = next;
        lower = upper;
      }
      upper = piece;
    }
    if (rule != nullptr) cover_layer(from, to, lower, nullptr, fineness, factor, *rule);
  }

  /// A null piece is a side of the rectangle.
  void cover_layer(double from, double to, const Piece* lower, const Piece* upper,
                   const Fineness& fineness, double factor, Rule& rule) const {
    Numbers roots;
    double share = from < to ? (to - from) / fineness.widths[outer_] : 0;
    for (const Piece* piece : {lower, upper}) {
      if (piece == nullptr) continue;
      share = std::max(
          share, std::abs(height(*piece, to) - height(*piece, from)) / fineness.widths[inner_]);
      const Curve& curve = *piece->curve;
      if (curve.round == nullptr) continue;
      for (const double side : {-curve.radius, curve.radius})
        roots.push_back(curve.origin[outer_] + side);
    }
    Place x = rectangle_.lower;
    for_each_node(
        from, to, nodes_for_share(fineness.count, share), roots, [&](double outer, double u) {
          const double floor = lower != nullptr ? height(*lower, outer) : rectangle_.lower[inner_];
          const double top = upper != nullptr ? height(*upper, outer) : rectangle_.upper[inner_];
          if (top <= floor) return;
          x[outer_] = outer;
          for_each_node(floor, top, fineness.count, {}, [&](double inner, double v) {
            x[inner_] = inner;
            rule.add(x, factor * u * v);
          });
        });
  }

  const Surfaces& surfaces_;
  Bounds rectangle_;
  int across_, outer_, inner_;
  std::vector<Curve> curves_;
  std::vector<Piece> pieces_;
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
