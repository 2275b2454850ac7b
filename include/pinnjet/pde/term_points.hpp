// A term's points on the host: drawing them, and making the table that its tiles are cut from.
//
// A draw depends only on the seed, the term's name and the step. Every rank therefore makes the
// same one, and there is no generator to save.
#pragma once

#include <pinnjet/core/random.hpp>
#include <pinnjet/core/state.hpp>
#include <pinnjet/pde/term.hpp>

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

namespace pinnjet::detail {

/// How many fresh points a report tries a term on.
inline Index validation_size(const TermSpec& spec) {
  return std::clamp<Index>(spec.sampler.size(), 1000, 10'000);
}

class TermPoints {
 public:
  enum Purpose : std::uint64_t { drawing, shuffling, validating, adapting, choosing };

  PINNJET_ONCE TermPoints(TermSpec spec, std::uint64_t seed, bool in_float)
      : spec_(std::move(spec)), seed_(seed), in_float_(in_float) {
    draw(0);
    sign();
  }

  const TermSpec& spec() const { return spec_; }
  const Points& points() const { return points_; }
  const TileRows& rows() const { return rows_; }
  const Vector& factors() const { return factors_; }
  bool has_factors() const { return factors_.size() > 0; }

  /// How many points a step uses.
  Index active_size() const { return spec_.batch > 0 ? spec_.batch : points_.size(); }

  /// What the sum over `count` points is multiplied by.
  double scale(Index count) const {
    const bool integrate = spec_.reduction != Reduction::squares && spec_.sampler.has_region();
    return (integrate ? spec_.sampler.measure() : 1) / static_cast<double>(count);
  }

  TermScalars scalars() const {
    return {spec_.reduction, spec_.weight, scale(active_size()), spec_.integral};
  }

  /// Throws if the residual has marked a read out of range.
  PINNJET_ONCE void report(const double* record) const {
    const std::string who = spec_.who();
    require(record[bad_coordinate] == 0, who, " reads at[axis] beyond the points' ",
            rows_.dimension, " coordinates");
    require(record[bad_normal] == 0, who, " reads at.normal(axis) but the points have ",
            rows_.normals, " normal components; only points of a boundary have any");
    require(record[bad_data] == 0, who, " reads at.data(column) beyond its ", rows_.data,
            " columns; add them with with_data(...)");
    require(record[bad_unknown] == 0, who, " reads at.unknown(k) beyond its ",
            spec_.unknowns.size(), " unknowns; name them with learning(...)");
    require(record[bad_highest] == 0, who,
            " depends on its highest partials in another way than "
            "through highest_terms(u); correct that member or remove it");
  }

  Random random(Purpose purpose, Index step) const {
    std::uint64_t hash = 0xcbf29ce484222325;  // FNV-1a
    for (const unsigned char c : spec_.name) hash = (hash ^ c) * 0x100000001b3;
    return Random(seed_, hash + 8 * static_cast<std::uint64_t>(step) + purpose);
  }

  bool are_as_drawn() const { return as_drawn_; }

  PINNJET_ONCE Points first_draw() const {
    Random generator = random(drawing, 0);
    return spec_.sampler.draw(generator);
  }

  PINNJET_ONCE Points validation_points() const {
    Random generator = random(validating, 0);
    return spec_.sampler.fresh(generator, validation_size(spec_));
  }

  /// Readies the points of `step`. Whether they differ from those of the step before.
  bool advance(Index step) {
    const Index every = spec_.redraw_every;
    const bool redraw =
        every > 0 && ((step > 0 && step % every == 0) || step / every != step_ / every);
    if (redraw) draw(step - step % every);
    step_ = step;
    return redraw || spec_.batch > 0;
  }

  PINNJET_ONCE void replace(const Points& points) {
    const Points checked = Sampler(points).points();
    require(checked.size() == points_.size(), spec_.who(), " has ", points_.size(),
            " points; they cannot be replaced by ", checked.size());
    adopt(checked, {}, false);
  }

  /// Factors on the points' weights, until the points change.
  void set_factors(const Vector& factors) {
    require(factors.size() == points_.size(), spec_.who(), " has ", points_.size(),
            " points but there are ", factors.size(), " weights");
    for (const double w : factors) require_non_negative("a point's weight", w);
    factors_ = factors;
  }

  /// The rows of the step in hand, in the layout of `rows()`.
  Matrix active_table() {
    const Index size = active_size();
    const Index batches = points_.size() / size;
    if (spec_.batch > 0 && step_ / batches != epoch_) {
      epoch_ = step_ / batches;
      order_ = random(shuffling, epoch_).permutation(points_.size());
    }
    Matrix table(size, table_.cols());
    for (Index i = 0; i < size; ++i) {
      const Index row = spec_.batch > 0 ? order_[step_ % batches * size + i] : i;
      for (Index j = 0; j < table.cols(); ++j) table(i, j) = table_(row, j);
      if (has_factors()) table(i, rows_.weight()) *= factors_[row];
    }
    return table;
  }

  /// At most `count` rows of the table of all points, evenly spaced.
  PINNJET_ONCE Matrix thinned_table(Index count) const {
    Matrix table(std::min(count, table_.rows()), table_.cols());
    for (Index j = 0; j < table.cols(); ++j) {
      for (Index i = 0; i < table.rows(); ++i)
        table(i, j) = table_(i * table_.rows() / table.rows(), j);
    }
    return table;
  }

  /// The table for other points than the term's own.
  PINNJET_ONCE Matrix table_for(const Points& points) const {
    TileRows rows;
    Matrix table = tabulate(points, rows);
    require_same_layout(rows);
    return table;
  }

  /// Loading refuses the state of a term with another seed, region, data or weights.
  PINNJET_ONCE void visit(const StateVisitor& visitor) {
    visitor.expect("seed", text(seed_));
    std::vector<double> saved = signature_;
    visitor.array("signature", std::span(saved));
    for (std::size_t i = 0; i < saved.size(); ++i) {
      require(std::abs(saved[i] - signature_[i]) <= 1e-5 * signature_[i | 1], spec_.who(),
              " was saved with other points, targets or weights; to start a changed problem from "
              "the saved network, load that alone");
    }
    Points points = points_;
    Vector factors = has_factors() ? factors_ : Vector::Ones(points_.size());
    bool weighted = has_factors();
    bool as_drawn = as_drawn_;
    visitor.scalar("as_drawn", as_drawn);
    if (as_drawn && !spec_.sampler.is_random()) {
      points = spec_.sampler.points();
    } else {
      visit_matrix(visitor, "coordinates", points.coordinates);
      visit_matrix(visitor, "normals", points.normals);
      visit_matrix(visitor, "data", points.data);
    }
    visitor.scalar("has_weights", weighted);
    if (weighted) visitor.array("weights", std::span(factors.data(), factors.size()));
    visitor.scalar("step", step_);
    require_at_least("the saved step", step_, 0);
    if (!visitor.loading()) return;
    epoch_ = -1;
    adopt(points, weighted ? factors : Vector(), as_drawn);
  }

 private:
  /// Pairs of a mean and a root mean square: of each column of the first table, and of each
  /// setting. Unlike a hash, they forgive another machine's rounding.
  PINNJET_ONCE void sign() {
    const auto count = static_cast<double>(table_.rows());
    for (Index j = 0; j < table_.cols(); ++j) {
      double sum = 0;
      double norm = 0;
      for (Index i = 0; i < table_.rows(); ++i) {
        sum += table_(i, j);
        norm += table_(i, j) * table_(i, j);
      }
      signature_.insert(signature_.end(), {sum / count, std::sqrt(norm / count)});
    }
    std::vector<double> settings{count, spec_.weight, spec_.integral};
    settings.insert(settings.end(), spec_.equation_weights.begin(), spec_.equation_weights.end());
    for (const double value : settings)
      signature_.insert(signature_.end(), {value, std::abs(value)});
  }

  /// Eigen's columns are the saved tensor's rows.
  static void visit_matrix(const StateVisitor& visitor, const char* name, Matrix& matrix) {
    if (matrix.size() == 0) return;
    visitor.array(name, std::span(matrix.data(), matrix.size()), {matrix.cols(), matrix.rows()});
  }

  void draw(Index step) {
    Random generator = random(drawing, step);
    adopt(spec_.sampler.draw(generator), {}, true);
  }

  PINNJET_ONCE void adopt(const Points& points, const Vector& factors, bool as_drawn) {
    TileRows rows;
    Matrix table = tabulate(points, rows);
    if (table_.size() > 0) require_same_layout(rows);
    if (as_drawn && spec_.reduction != Reduction::squares) {
      const Vector rule = spec_.sampler.quadrature();
      for (Index i = 0; i < rule.size(); ++i) table(i, rows.weight()) *= rule[i];
    }
    points_ = points;
    factors_ = factors;
    as_drawn_ = as_drawn;
    rows_ = rows;
    table_.swap(table);
  }

  PINNJET_ONCE void require_same_layout(const TileRows& rows) const {
    require(rows.dimension == rows_.dimension && rows.normals == rows_.normals &&
                rows.data == rows_.data,
            spec_.who(), " has ", rows_.dimension, " coordinates, ", rows_.normals,
            " normal components and ", rows_.data, " data columns, but these points have ",
            rows.dimension, ", ", rows.normals, " and ", rows.data);
  }

  PINNJET_ONCE Matrix tabulate(const Points& points, TileRows& rows) const {
    Matrix table(points.size(), 0);
    const auto append = [&](const Matrix& columns, const char* what) {
      if (columns.size() == 0) return;
      require(columns.rows() == points.size(), spec_.who(), ": there are ", points.size(),
              " points but ", columns.rows(), " rows of ", what);
      const std::string entry = spec_.who() + ": " + what;
      in_float_ ? require_representable<float>(columns, entry)
                : require_representable<double>(columns, entry);
      append_columns(table, columns);
    };
    rows = {points.dimension(), static_cast<int>(points.normals.cols()), 0,
            spec_.partner.empty() ? 1 : 2};
    require(rows.dimension == spec_.sampler.dimension(), spec_.who(), " has ",
            spec_.sampler.dimension(), " coordinates but these points have ", rows.dimension);
    append(points.coordinates, "coordinate");
    if (rows.members == 2) {
      Matrix shifted = points.coordinates;
      for (int j = 0; j < rows.dimension; ++j) {
        for (Index i = 0; i < points.size(); ++i) shifted(i, j) += spec_.partner[j];
      }
      append(shifted, "shifted coordinate");
    }
    append(points.normals, "normal component");
    if (spec_.target) append(spec_.target(points), "target");
    append(points.data, "data column");
    for (const TermSpec::Source& source : spec_.data) append(source(points), "data column");
    rows.data = static_cast<int>(table.cols()) - rows.first_data();

    append(
        spec_.point_weights ? spec_.point_weights(points) : Matrix(Matrix::Ones(points.size(), 1)),
        "weight");
    for (Index i = 0; i < points.size(); ++i) {
      require(table(i, rows.weight()) >= 0, spec_.who(), ": the weight of point ", i, " is ",
              table(i, rows.weight()), "; it must not be negative");
    }
    return table;
  }

  TermSpec spec_;
  std::uint64_t seed_;
  bool in_float_;
  Points points_;
  Vector factors_;
  bool as_drawn_ = true;  // and so covered by the sampler's quadrature rule
  TileRows rows_;
  Matrix table_;
  std::vector<double> signature_;
  Index step_ = 0;
  Index epoch_ = -1;
  std::vector<Index> order_;
};

}  // namespace pinnjet::detail
