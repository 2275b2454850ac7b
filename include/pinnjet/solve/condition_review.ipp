// The definitions for condition_review.hpp.
//
// More conditions than the equations ask for are no fault if they agree, and only the answer can
// show that. Residuals are taken in units of the solution's variation over the whole domain, so
// that neither an offset nor a thin layer of small boxes hides them, and as medians over a piece of
// the boundary, so that a jump of the data at a corner does not count.
#pragma once

#include <pinnjet/pde/walls/condition_count.hpp>
#include <pinnjet/solve/condition_review.hpp>

#include <algorithm>
#include <cmath>
#include <exception>
#include <limits>

namespace pinnjet::detail::inline PINNJET_ISA {

class ConditionReview {
 public:
  ConditionReview(const std::vector<Equations>& terms, TermSet& loss, const WallTerms& walls)
      : terms_(terms), loss_(loss), walls_(walls) {}

  PINNJET_COLD std::string of_missing(const ConditionCount& count) const {
    const std::vector<Imbalance>& pieces = count.missing;
    constexpr std::size_t most_places = 3;
    std::vector<std::string> places;
    for (const Imbalance& piece : pieces) {
      // Both ends of an axis tell the same story, and the smaller piece tells it better.
      const auto is_better = [&](const Imbalance& other) {
        return piece.axis && other.axis == piece.axis && other.outputs == piece.outputs &&
               std::pair(other.points.size(), &other) < std::pair(piece.points.size(), &piece);
      };
      if (std::any_of(pieces.begin(), pieces.end(), is_better)) continue;
      const std::string words = text(place_of(piece), " has ", counted(piece.given), on(piece),
                                     " where the equations ask for ", piece.asked);
      if (std::find(places.begin(), places.end(), words) == places.end()) places.push_back(words);
    }
    // Too many elsewhere may make the solution unique, but then it does not depend on them stably.
    std::string all = text(count.surplus.empty() ? "the problem has no unique solution"
                                                 : "the problem has no unique and stable solution",
                           ", since a condition is missing: ");
    for (std::size_t i = 0; i < std::min(places.size(), most_places); ++i) all += places[i] + "; ";
    if (places.size() > most_places) all += text("so do ", places.size() - most_places, " more; ");
    return all + "add the boundary or initial condition there";
  }

  PINNJET_COLD std::string of_surplus(const Imbalance& piece) const {
    std::string names;
    for (const auto& [k, points] : piece.terms)
      names += (names.empty() ? "" : " and ") + terms_[k].spec.who();
    return text(place_of(piece), " has ", counted(piece.given), on(piece), ", from ", names,
                ", where the equations ask for ", piece.asked);
  }

  /// Finds each output's level and variation, which the misfits need.
  PINNJET_COLD void measure(const Predictor& predict) {
    constexpr double flattest = 1e-5;  // of a size: an output that varies less is a constant
    for (const int k : walls_.equations()) {
      Random random;
      inside_[k] = terms_[k].spec.sampler.fresh(random, samples);
      const Matrix values = predict(inside_[k].coordinates);
      levels_.resize(values.cols());
      variations_.resize(values.cols());
      for (const int j : WallTerms::outputs_of_rows(walls_.rows_at(k, inside_[k].select({0}))[0])) {
        double sum = 0, squares = 0;
        for (Index i = 0; i < samples; ++i) sum += values(i, j);
        levels_[j] = sum / samples;
        for (Index i = 0; i < samples; ++i) squares += std::pow(values(i, j) - levels_[j], 2);
        variations_[j] = std::max(
            {variations_[j], std::sqrt(squares / samples), flattest * std::abs(levels_[j])});
      }
    }
    const double largest = *std::max_element(variations_.begin(), variations_.end());
    for (double& own : variations_) own = std::max(own, flattest * largest);
  }

  PINNJET_COLD double misfit(const std::map<int, Points>& places,
                             const std::vector<int>& outputs) const {
    double largest = 0;
    for (const auto& [k, points] : places) largest = std::max(largest, misfit(k, points, outputs));
    return largest;
  }

  double misfit_of_equations(const std::vector<int>& outputs) const {
    return misfit(inside_, outputs);
  }

 private:
  static constexpr Index samples = 128;

  /// Of one partial derivative of an output that varies smoothly.
  double size_of(int output, const Partial& partial, const std::vector<double>& direction) const {
    const std::vector<double>& widths = walls_.widths();
    double size = partial.is_sum() ? 0 : 1;
    for (int a = 0; partial.is_sum() && a < walls_.dimension(); ++a)
      size += partial.sums(a) ? std::pow(widths[a], -2) : 0;
    for (int i = 0; !partial.is_sum() && i < partial.order; ++i) {
      double rate = partial.axes[i] == normal ? 0 : 1 / widths[partial.axes[i]];
      for (std::size_t a = 0; partial.axes[i] == normal && a < direction.size(); ++a)
        rate += std::abs(direction[a]) / widths[a];
      size *= rate;
    }
    return size * variations_[output];
  }

  /// The largest median among the equations of term k that read some of the outputs.
  PINNJET_COLD double misfit(int k, const Points& at, const std::vector<int>& outputs) const {
    const Jets typical = [&](int output, const Partial& partial) {
      return partial.order == 0 ? levels_[output] : size_of(output, partial, {});
    };
    const std::vector<LinearRows> rows = linear_rows(terms_[k], loss_, k, at, {typical});
    const Matrix residuals = loss_.residuals(k, loss_.points(k).table_for(at));
    std::vector<std::vector<double>> misfits(terms_[k].count);
    for (Index p = 0; p < at.size(); ++p) {
      for (const LinearRow& row : rows[p]) {
        const std::vector<int> read = row.outputs();
        if (std::find_first_of(read.begin(), read.end(), outputs.begin(), outputs.end()) ==
            read.end())
          continue;
        double size = 0;
        for (int i = 0; i < terms_[k].inputs(); ++i)
          size += std::abs(row.slopes[0][i]) * size_of(row.output(i), row.partial(i), row.normal);
        const double own = std::abs(residuals(p, row.equation)) / size;
        if (is_finite(own)) misfits[row.equation].push_back(own);
      }
    }
    double largest = 0;
    for (std::vector<double>& own : misfits) {
      std::sort(own.begin(), own.end());
      if (!own.empty()) largest = std::max(largest, own[own.size() / 2]);
    }
    return largest;
  }

  static std::string counted(int count) {
    return count == 0 ? "no condition" : text(count, count == 1 ? " condition" : " conditions");
  }

  std::string on(const Imbalance& piece) const {
    const auto has_several = [](const Equations& term) {
      return !term.spec.outputs.empty() || term.slots_of_member() > 1;
    };
    if (std::none_of(terms_.begin(), terms_.end(), has_several)) return "";
    std::string names;
    for (const int j : piece.outputs) names += text(names.empty() ? "" : ", ", j);
    return (piece.outputs.size() == 1 ? " on output " : " on outputs ") + names;
  }

  /// The box around a piece, to the digits that its points tell.
  PINNJET_COLD std::string place_of(const Imbalance& piece) const {
    constexpr int most_axes = 4;  // beyond which only those are named that it lies across
    const int dimension = walls_.dimension();
    std::string words;
    for (int a = 0; a < dimension; ++a) {
      const auto [first, last] =
          std::minmax_element(piece.points.begin(), piece.points.end(),
                              [a](const auto& x, const auto& y) { return x[a] < y[a]; });
      const double lower = (*first)[a], upper = (*last)[a];
      const double unit = std::pow(10, std::floor(std::log10(walls_.widths()[a])) - 2);
      if (dimension <= most_axes || lower == upper) words += words.empty() ? "" : ", ";
      if (lower == upper) {
        words += text("x", a, " = ", lower);
      } else if (dimension <= most_axes) {
        words += text("x", a, " in [", std::floor(lower / unit) * unit + 0.0, ", ",
                      std::ceil(upper / unit) * unit + 0.0, "]");
      }
    }
    return text("the boundary", words.empty() ? "" : " at ", words,
                piece.axis ? text(", together with the other end of axis ", *piece.axis, ",") : "");
  }

  const std::vector<Equations>& terms_;
  TermSet& loss_;
  const WallTerms& walls_;
  std::map<int, Points> inside_;
  std::vector<double> levels_, variations_;
};

/// A report of a problem with no one answer.
inline void withdraw(Report& report, const char* message) {
  report.error = std::numeric_limits<double>::infinity();
  for (UnknownEstimate& unknown : report.unknowns) unknown.standard_error = report.error;
  if (report.reason != Stop::loss_reached && report.reason != Stop::converged) return;
  report.reason = Stop::stalled;
  report.message = message;
}

PINNJET_API std::string review_conditions(const std::vector<Equations>& terms, TermSet& loss,
                                          const Predictor& predict, Report& report,
                                          std::string warning, bool by_lines) {
  constexpr double slight = 1e-4;  // a misfit that the rounding of tables or of constants may leave
  constexpr double unexplained = 30;  // times the estimated error; a derivative's is the larger
  WallTerms walls(terms, loss);
  if (!walls.is_countable()) return warning;
  ConditionReview review(terms, loss, walls);
  try {
    const ConditionCount count(walls, static_cast<int>(loss.unknowns().declared.size()));
    if (!count.missing.empty()) {
      withdraw(report, "the solution is not unique");
      return review.of_missing(count);
    }
    if (count.surplus.empty()) return warning;
    review.measure(predict);
    std::pair<double, const Imbalance*> worst{-1, nullptr};
    for (const Imbalance& piece : count.surplus) {
      const auto is_paired = [&](const auto& own) { return terms[own.first].is_paired(); };
      if (by_lines &&
          (piece.is_initial || std::all_of(piece.terms.begin(), piece.terms.end(), is_paired)))
        continue;
      const double own = review.misfit(piece.terms, piece.outputs);
      if (own > worst.first) worst = {own, &piece};
    }
    const auto [misfit, piece] = worst;
    if (piece == nullptr) return warning;
    if (misfit > std::max(slight, unexplained * report.error)) {
      withdraw(report, "the conditions are not all met");
      return text(
          "the problem may have no solution, since conditions seem to contradict each other: ",
          review.of_surplus(*piece), ", and the fit does not meet them all; remove or correct one");
    }
    // A fit may also meet them all, and give up the equations instead. One that was cut short says
    // nothing of them.
    const bool is_cut_short = report.reason == Stop::seconds || report.reason == Stop::requested;
    if (warning.empty() || (is_cut_short && (piece->is_initial || !is_finite(report.error))) ||
        std::max(misfit, review.misfit_of_equations(piece->outputs)) <= slight)
      return warning;
    return text(warning, "; also, ", review.of_surplus(*piece),
                ", so check for conditions that contradict each other");
  } catch (const std::exception&) {  // such as a target that is known only at its own points
    return warning;
  }
}

}  // namespace pinnjet::detail::inline PINNJET_ISA
