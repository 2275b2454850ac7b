// A term's points on the host: drawing them, and choosing those of a step.
//
// A draw depends only on the seed, the term's name and the step. Every rank therefore makes the
// same one, and there is no generator to save. Of a product only the sets are kept, since its
// points may be many, and hold the sensors of each function again and again.
#pragma once

#include <pinnjet/core/random.hpp>
#include <pinnjet/core/state.hpp>
#include <pinnjet/pde/table/term_table.hpp>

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
  enum Purpose : std::uint64_t { drawing, shuffling, validating, adapting, choosing, directing };

  PINNJET_ONCE TermPoints(TermSpec spec, std::uint64_t seed, bool in_float)
      : spec_(std::move(spec)), seed_(seed), in_float_(in_float) {
    draw(0);
    sign();
  }

  const TermSpec& spec() const { return spec_; }
  const Points& points() const {
    if (points_.size() == 0) points_ = product().expand(sets_, product().dimension());
    return points_;
  }

  /// Empty unless the points are a whole product.
  const geo::Sets& sets() const { return sets_; }
  const geo::SetProduct& product() const { return *plan_of(spec_.sampler).product; }

  const TileRows& rows() const { return rows_; }
  const Vector& factors() const { return factors_; }
  bool has_factors() const { return factors_.size() > 0; }

  /// How many points a step uses.
  Index active_size() const { return spec_.batch > 0 ? spec_.batch : size(); }

  /// What the sum over `count` points is multiplied by.
  double scale(Index count) const {
    const Sampler& sampler = spec_.sampler;
    double measure = 1;
    if (spec_.integrates() && sampler.has_region()) measure = sampler.measure();
    if (spec_.integrates() && plan_of(sampler).product) measure = product().measure();
    return measure / static_cast<double>(count);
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
    require(
        record[bad_estimate] == 0, who,
        " is not linear in its RandomLaplacian, so its loss would be biased; use FullLaplacian");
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
    return redraw || spec_.batch > 0 || spec_.directions.has_value();
  }

  PINNJET_ONCE void replace(const Points& points) {
    require(sets_.empty(), spec_.who(),
            " is on a product of sets, whose points cannot be replaced; use resampled()");
    const Points checked = Sampler(points).points();
    require(checked.size() == points_.size(), spec_.who(), " has ", points_.size(),
            " points; they cannot be replaced by ", checked.size());
    adopt(checked, {}, false);
  }

  /// Factors on the points' weights, until the points change.
  void set_factors(const Vector& factors) {
    require(factors.size() == size(), spec_.who(), " has ", size(), " points but there are ",
            factors.size(), " weights");
    for (const double w : factors) require_non_negative("a point's weight", w);
    factors_ = factors;
  }

  /// The rows of the step in hand, in the layout of `rows()`.
  Matrix active_table() {
    TileRows rows;
    if (!sets_.empty()) return product_table(product().dimension(), rows);
    const Index count = active_size(), batches = size() / count;
    std::vector<Index> chosen;
    if (spec_.batch > 0) {
      if (std::exchange(epoch_, step_ / batches) != step_ / batches)
        order_ = random(shuffling, epoch_).permutation(size());
      const auto first = order_.begin() + step_ % batches * count;
      chosen.assign(first, first + count);
    }
    Matrix table = chosen.empty() ? table_ : rows_at(chosen);
    for (Index i = 0; i < count && has_factors(); ++i)
      table(i, rows_.weight()) *= factors_[chosen.empty() ? i : chosen[i]];
    if (spec_.directions) {
      Random generator = random(directing, step_);
      const Matrix drawn = directions_of(*spec_.directions, points_, chosen, generator);
      std::copy_n(drawn.data(), drawn.size(), &table(0, rows_.first_extra()));
    }
    return table;
  }

  /// The same for a product, with only its first coordinates.
  Matrix product_table(int dimension, TileRows& rows) const {
    Matrix table = tabulate(spec_, product().expand(sets_, dimension), training(), rows);
    apply_quadrature(table);
    for (Index i = 0; i < factors_.size(); ++i) table(i, rows.weight()) *= factors_[i];
    return table;
  }

  /// At most `count` rows of the table of all points, evenly spaced.
  PINNJET_ONCE Matrix thinned_table(Index count) const {
    TileRows rows;
    if (!sets_.empty()) return tabulate(spec_, thinned_product(count), training(), rows);
    Matrix table(std::min(count, table_.rows()), table_.cols());
    for (Index j = 0; j < table.cols(); ++j) {
      for (Index i = 0; i < table.rows(); ++i)
        table(i, j) = table_(i * table_.rows() / table.rows(), j);
    }
    return table;
  }

  /// The table for other points than the term's own.
  PINNJET_ONCE Matrix table_for(const Points& points) const {
    require_dimension(points);
    TileRows rows;
    Matrix table = tabulate(spec_, points,
                            {in_float_, Substitution::cosine, random(validating, step_ + 3)}, rows);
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
    Points points = sets_.empty() ? points_ : Points();
    Vector factors = has_factors() ? factors_ : Vector::Ones(size());
    bool weighted = has_factors();
    bool as_drawn = as_drawn_;
    visitor.scalar("as_drawn", as_drawn);
    if (sets_.empty() && as_drawn && !spec_.sampler.is_random()) {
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
    if (sets_.empty()) return adopt(points, weighted ? factors : Vector(), as_drawn);
    draw(spec_.redraw_every > 0 ? step_ - step_ % spec_.redraw_every : 0);
    if (weighted) factors_ = factors;
  }

 private:
  /// Of a product, its signature has this many points.
  static constexpr Index signed_points = 4096;

  Index size() const { return spec_.sampler.size(); }
  Tabulation training() const { return {in_float_, Substitution::cubic, random(directing, step_)}; }

  /// A wide table is read from its transpose, where a point's entries share their cache lines.
  Matrix rows_at(const std::vector<Index>& chosen) {
    constexpr Index line = 8;
    const Index count = std::ssize(chosen), columns = table_.cols();
    if (columns > line && by_point_.size() == 0) by_point_ = transposed(table_);
    Matrix table(count, columns);
    for (Index first = 0; first < columns; first += line) {
      const Index end = std::min(first + line, columns);
      for (Index i = 0; i < count; ++i) {
        for (Index j = first; j < end; ++j)
          table(i, j) = columns > line ? by_point_(j, chosen[i]) : table_(chosen[i], j);
      }
    }
    return table;
  }

  /// At random, since an even step could meet only a few points of the first set.
  PINNJET_ONCE Points thinned_product(Index count) const {
    std::vector<Index> rows(count < size() ? count : 0);
    Random generator = random(choosing, 0);
    for (Index& row : rows) row = generator.below(size());
    return product().expand(sets_, product().dimension(), rows);
  }

  /// Pairs of a mean and a root mean square: of each column of the first table, and of each
  /// setting. Unlike a hash, they forgive another machine's rounding.
  PINNJET_ONCE void sign() {
    if (!sets_.empty()) table_ = tabulate(spec_, thinned_product(signed_points), training(), rows_);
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
    if (!plan_of(spec_.sampler).product || spec_.batch > 0)
      return adopt(spec_.sampler.draw(generator), {}, true);
    sets_ = product().draw(generator);
    points_ = {};
    factors_ = {};
  }

  PINNJET_ONCE void adopt(Points points, const Vector& factors, bool as_drawn) {
    require_dimension(points);
    TileRows rows;
    Matrix table = tabulate(spec_, points, training(), rows);
    if (table_.size() > 0) require_same_layout(rows);
    if (as_drawn) apply_quadrature(table);
    points_ = std::move(points);
    factors_ = factors;
    as_drawn_ = as_drawn;
    rows_ = rows;
    table_.swap(table);
    by_point_ = {};
  }

  void apply_quadrature(Matrix& table) const {
    if (!spec_.integrates()) return;
    const Vector rule = spec_.sampler.quadrature();
    for (Index i = 0; i < rule.size(); ++i) table(i, table.cols() - 1) *= rule[i];
  }

  void require_dimension(const Points& points) const {
    require(points.dimension() == spec_.sampler.dimension(), spec_.who(), " has ",
            spec_.sampler.dimension(), " coordinates but these points have ", points.dimension());
  }

  PINNJET_ONCE void require_same_layout(const TileRows& rows) const {
    require(rows.dimension == rows_.dimension && rows.normals == rows_.normals &&
                rows.data == rows_.data,
            spec_.who(), " has ", rows_.dimension, " coordinates, ", rows_.normals,
            " normal components and ", rows_.data, " data columns, but these points have ",
            rows.dimension, ", ", rows.normals, " and ", rows.data);
  }

  TermSpec spec_;
  std::uint64_t seed_;
  bool in_float_;
  geo::Sets sets_;
  mutable Points points_;  // of a product, made when they are asked for
  Vector factors_;
  bool as_drawn_ = true;  // and so covered by the sampler's quadrature rule
  TileRows rows_;
  Matrix table_, by_point_;
  std::vector<double> signature_;
  Index step_ = 0;
  Index epoch_ = -1;
  std::vector<Index> order_;
};

}  // namespace pinnjet::detail
