// A residual with its jets held fixed. What is left is a function of the point alone, which shows
// the term's sources and coefficients and costs nanoseconds.
#pragma once

#include <pinnjet/pde/equations.hpp>
#include <pinnjet/pde/scan/chart.hpp>

#include <algorithm>
#include <exception>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA {

/// What the solution is roughly like.
struct RoughSolution {
  std::vector<double> levels, sizes;  // of each output: its mean, and how much it varies
  scan::Tuple widths;                 // of the domain
};

/// Where a slice lies among all of a term's axes, as an instant does in space and time.
struct Embedding {
  std::vector<int> axes;       // that the slice has
  std::vector<double> anchor;  // one of its points
  std::vector<double> normal;  // there; empty for a volume

  Points operator()(const Points& slice) const {
    const Index count = slice.size();
    const auto spread = [&](const Matrix& own, const std::vector<double>& fixed) {
      Matrix all(fixed.empty() ? 0 : count, std::ssize(fixed));
      for (Index a = 0; a < all.cols(); ++a) std::fill_n(&all(0, a), count, fixed[a]);
      for (Index a = 0; a < own.cols() && own.size() > 0 && all.size() > 0; ++a)
        std::copy_n(&own(0, a), count, &all(0, axes[a]));
      return all;
    };
    return {spread(slice.coordinates, anchor), spread(slice.normals, normal)};
  }
};

/// A batch of points on its way to their residuals.
struct Samples {
  Matrix u;  // their parameters on a chart, a row each
  Points points{};
  std::vector<char> inside{};  // of the region, and of where the data are known
  Matrix table{};
  Matrix values{};  // see `FrozenResidual::columns`
  std::vector<double> inputs{};
};

class FrozenResidual {
 public:
  static constexpr int states = 2;  // see `columns`

  /// `term` must outlive this, and `rows` is the layout of its table. With an `embedding`, charts
  /// are of that slice.
  PINNJET_COLD FrozenResidual(const Equations& term, const TileRows& rows,
                              const RoughSolution& solution, const Embedding* embedding = nullptr)
      : term_(&term), rows_(rows), embedding_(embedding) {
    Random random;
    for (int slot = 0; slot < term.slots; ++slot) {
      const int output = term.output(slot);
      for (const Partial& partial : term.components) {
        double size = solution.sizes[output] * random.uniform(0.5, 1);
        for (int i = 0; i < partial.order; ++i) {
          const bool is_axis = !partial.is_sum() && partial.axes[i] < rows.dimension;
          const double width = solution.widths[is_axis ? partial.axes[i] : 0];
          size /= width > 0 ? width : 1;
        }
        states_[0].push_back(partial.order == 0 ? solution.levels[output] : 0);
        states_[1].push_back(states_[0].back() + size);
      }
    }
    for (const Unknown& unknown : term.spec.unknowns)
      unknowns_.push_back({unknown.value != 0 ? unknown.value : unknown.scale, 0});
  }

  const Equations& term() const { return *term_; }
  const TileRows& rows() const { return rows_; }

  /// Each equation for a solution at rest, which bares the sources, and then for one whose every
  /// derivative is of a typical size, which bares the coefficients.
  int columns() const { return states * term_->count; }

  /// Whether the residual reads anything that may differ between points.
  PINNJET_COLD bool varies(const scan::Chart& chart) const {
    constexpr Index tries = 32;
    Samples samples{Matrix(tries, chart.parameters())};
    Random random;
    for (Index i = 0; i < samples.u.size(); ++i) samples.u(i) = random.uniform(0, 1);
    place(chart, samples);
    tabulate(samples);
    const Reads reads = evaluate(samples);
    return reads.position || (reads.normal && !chart.patch().is_box) ||
           (reads.data && term_->spec.has_varying_data) || is_outside(samples);
  }

  /// The three stages below, in turn.
  void sample(const scan::Chart& chart, Samples& samples) const {
    place(chart, samples);
    tabulate(samples);
    evaluate(samples);
  }

  /// Points outside the region take the place of one inside, since data may not be known there.
  void place(const scan::Chart& chart, Samples& samples) const {
    const Index count = samples.u.rows();
    Points& points = samples.points;
    const bool has_normals =
        rows_.normals > 0 && (embedding_ == nullptr || chart.parameters() < chart.dimension());
    points.coordinates.resize(count, chart.dimension());
    points.normals.resize(has_normals ? count : 0, has_normals ? chart.dimension() : 0);
    chart.place(samples.u, points, samples.inside);
    if (embedding_ != nullptr) points = (*embedding_)(points);
    const auto begin = samples.inside.begin(), end = samples.inside.end();
    const Index stand_in = std::find(begin, end, 1) - begin;
    for (Index i = std::find(begin, end, 0) - begin; stand_in < count && i < count; ++i) {
      if (samples.inside[i] != 0) continue;
      for (Matrix* const part : {&points.coordinates, &points.normals}) {
        for (Index j = 0; j < part->cols(); ++j) (*part)(i, j) = (*part)(stand_in, j);
      }
    }
  }

  /// This calls the user's functions of a point, so it is for the caller's thread alone.
  void tabulate(Samples& samples) const {
    samples.table.resize(samples.u.rows(), rows_.weight());
    if (!is_outside(samples)) tabulate(samples.points, 0, samples);
  }

  /// Gives the samples the frozen jets, unless they have them.
  void freeze(Samples& samples) const {
    const Index count = samples.u.rows();
    if (std::ssize(samples.inputs) == states * term_->inputs() * count) return;
    samples.inputs.clear();
    for (const std::vector<double>& state : states_) {
      for (const double input : state) samples.inputs.insert(samples.inputs.end(), count, input);
    }
  }

  /// After `freeze`, the value of one slot at each point, for a scan along that.
  double* values_of(Samples& samples, int state, int slot) const {
    return &samples.inputs[(state * term_->inputs() + slot * std::ssize(term_->components)) *
                           samples.u.rows()];
  }

  Reads evaluate(Samples& samples) const {
    const Index count = samples.u.rows();
    samples.values.resize(count, columns());
    if (is_outside(samples)) {
      samples.values.setZero();
      return {};
    }
    const Index inputs = term_->inputs();
    freeze(samples);
    Reads all;
    for (int state = 0; state < states; ++state) {
      double record[record_size] = {};
      const Reads reads = term_->evaluate({{samples.table.data(), rows_.weight(), count, 1, count},
                                           rows_,
                                           &samples.inputs[state * inputs * count],
                                           unknowns_.data(),
                                           &samples.values(0, Index{state} * term_->count),
                                           nullptr,
                                           record});
      all = {all.position || reads.position, all.normal || reads.normal, all.data || reads.data};
    }
    return all;
  }

 private:
  static bool is_outside(const Samples& samples) {
    return std::find(samples.inside.begin(), samples.inside.end(), 1) == samples.inside.end();
  }

  /// Fills the table from the row `first` on. Where the data refuse a point, as a table does just
  /// beyond its edge, halving the batch finds it.
  void tabulate(const Points& points, Index first, Samples& samples) const {
    const TermSpec& spec = term_->spec;
    const Index count = points.size();
    Index next = 0;
    const auto append = [&](const Matrix& columns) {
      require(columns.size() == 0 ||
                  (columns.rows() == count && next + columns.cols() <= rows_.weight()),
              spec.who(), ": its data have changed their shape");
      for (Index j = 0; j < columns.cols() && columns.size() > 0; ++j)
        std::copy_n(&columns(0, j), count, &samples.table(first, next++));
    };
    try {
      for (int member = 0; member < rows_.members; ++member) append(points.coordinates);
      for (std::size_t a = 0; a < spec.partner.size(); ++a) {
        double* const shifted = &samples.table(first, rows_.dimension + static_cast<Index>(a));
        for (Index i = 0; i < count; ++i) shifted[i] += spec.partner[a];
      }
      append(points.normals);
      if (spec.target) append(spec.target(points));
      for (const TermSpec::Source& source : spec.data) append(source(points));
    } catch (const std::exception&) {
      if (count == 1) samples.inside[first] = 0;
      for (; count == 1 && next < rows_.weight(); ++next) samples.table(first, next) = 0;
      for (Index half = 0; count > 1 && half < 2; ++half) {
        std::vector<Index> rows;
        for (Index i = half * count / 2; i < (half + 1) * count / 2; ++i) rows.push_back(i);
        tabulate(points.select(rows), first + rows[0], samples);
      }
    }
  }

  const Equations* term_;
  TileRows rows_;
  const Embedding* embedding_;
  std::array<std::vector<double>, states> states_;
  std::vector<Pair<double>> unknowns_;
};

}  // namespace pinnjet::detail::inline PINNJET_ISA
