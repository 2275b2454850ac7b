// Which equation of a material is for which output, and of what kind it is.
//
// A law names its output. A strong form is for an output whose derivative in time it has; or else
// for one that it diffuses, or whose value it has. What is left is a constraint, as ∇·u = 0 is, and
// its output is that constraint's multiplier.
#pragma once

#include <pinnjet/adaptive/galerkin/formulation.hpp>

#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

class Roles {
 public:
  /// `direction` is that of the march, 1 or −1. It throws `Unsuitable`.
  PINNJET_COLD Roles(Material& material, const Structure& space, const RoughSolution& state,
                     double direction)
      : material_(material), n_(space.outputs), d_(space.dimension), direction_(direction) {
    constexpr Index tried = 16;
    material.sources.resize(n_);
    for (int t = 0; t < std::ssize(material.terms); ++t) {
      const LocatedTerm& term = *material.terms[t];
      std::vector<TermSlopes>& own = slopes_.emplace_back();
      for (const Place& x : term.last_probes(tried)) own.push_back(slopes_near(state, term, x));
      for (int e = 0; e < (term.is_law() ? term.slots : term.count); ++e)
        term.is_law() ? add_law(t, e) : void(left_.emplace_back(t, e));
      if (!term.is_law())
        require_quasilinear(term, own[0], slopes_near(state, term, term.last_probes(1)[0], {}, 1));
    }
    for (const int partial : {rate_partial + 1, rate_partial, second_partial(0, 0), 0, -1}) {
      std::erase_if(left_, [&](const std::pair<int, int>& row) {
        return assign(row.first, row.second, partial);
      });
    }
    if (!left_.empty()) refuse(left_[0].first, " is one equation too many");
    for (int j = 0; j < n_; ++j) {
      if (material.sources[j].term < 0)
        refuse(0, text(" holds where output ", j, " has no equation"));
      find_diffusion(j);
    }
  }

  /// How many initial values an output needs: its highest order in time, in any equation.
  int order_of(int output) const {
    int order = 0;
    for (const Material::Source& source : material_.sources)
      order = std::max(order, order_in(source, output));
    return order;
  }

 private:
  [[noreturn]] void refuse(int term, const std::string& why) const {
    throw Unsuitable{material_.terms[term]->spec.who() + why};
  }

  /// The largest among the probes.
  double slope(int term, int row, int output, int partial) const {
    double largest = 0;
    for (const TermSlopes& own : slopes_[term]) {
      const double entry = *own.slopes(row, output, partial);
      if (std::abs(entry) > std::abs(largest)) largest = entry;
    }
    return largest;
  }

  int order_in(const Material::Source& source, int output) const {
    const int last = source.row + (source.is_law ? d_ + (source.storage >= 0 ? 1 : 0) : 0);
    const auto has = [&](int row, int partial) {
      return row >= 0 && slope(source.term, row, output, partial) != 0;
    };
    return has(last, rate_partial + 1) || has(source.storage, rate_partial) ? 2
           : has(last, rate_partial) || has(source.storage, 0)              ? 1
                                                                            : 0;
  }

  void add_law(int t, int e) {
    const LocatedTerm& term = *material_.terms[t];
    const int width = term.count / term.slots, j = term.outputs[e];
    Material::Source& source = material_.sources[j];
    if (source.term >= 0)
      refuse(t, " overlaps " + material_.terms[source.term]->spec.who() +
                    "; subtract one from the other");
    source = {t, e * width, true, 1, width > d_ + 1 ? e * width + d_ : -1};
    source.in_time = order_in(source, j);
    source.is_multiplier = true;
    for (int k = 0; k < width * n_ * with_rates; ++k) {
      const int row = source.row + k % width, output = k / width % n_, partial = k / width / n_;
      if (slope(t, row, output, partial) == 0) continue;
      source.is_multiplier = source.is_multiplier && output != j;
      if (k % width < d_ && partial >= rate_partial)
        refuse(t, " has a flux that depends on a derivative in time");
      if (row == source.storage && partial != 0 && partial != rate_partial)
        refuse(t, " stores what depends on a derivative in space");
    }
    if (direction_ < 0) refuse(t, " has final values, and needs initial ones");
  }

  /// Gives a row to the first free output in whose `partial` it has a slope; with −1, to any.
  bool assign(int t, int row, int partial) {
    for (int j = 0; j < n_; ++j) {
      double own = partial < 0 ? 1 : slope(t, row, j, partial);
      for (int a = 1; a < d_ && own == 0 && partial == second_partial(0, 0); ++a)
        own = slope(t, row, j, second_partial(a, a));
      if (material_.sources[j].term >= 0 || own == 0) continue;
      own *= partial == rate_partial ? direction_ : partial == second_partial(0, 0) ? -1 : 1;
      material_.sources[j] = {t,     row,
                              false, own > 0 ? 1.0 : -1.0,
                              -1,    std::max(partial - rate_partial + 1, 0),
                              false, partial < 0};
      for (int a = 0; a < d_ && partial < 0; ++a) {
        if (slope(t, row, j, 1 + a) != 0)
          refuse(t, " only carries an output that has no derivative in time");
      }
      return true;
    }
    return false;
  }

  void require_quasilinear(const LocatedTerm& term, const TermSlopes& one,
                           const TermSlopes& other) const {
    for (int k = 0; k < term.count * n_; ++k) {
      for (int partial = first_partials; partial < all_partials; ++partial) {
        if (*one.slopes(k / n_, k % n_, partial) != *other.slopes(k / n_, k % n_, partial))
          throw Unsuitable{term.spec.who() + " is not linear in its second derivatives"};
      }
    }
  }

  void find_diffusion(int j) {
    Material::Source& source = material_.sources[j];
    for (int a = 0; a < d_; ++a) {
      const double own =
          source.is_law ? slope(source.term, source.row + a, j, 1 + a)
                        : source.sign * slope(source.term, source.row, j, second_partial(a, a));
      source.diffuses = source.diffuses || own != 0;
      if (own > 0)
        refuse(source.term,
               text(" diffuses output ", j, " backwards, and so has no stable solution"));
    }
  }

  Material& material_;
  int n_, d_;
  double direction_;
  std::vector<std::vector<TermSlopes>> slopes_;  // of each term, at some probes
  std::vector<std::pair<int, int>> left_;        // the terms and rows that have no output yet
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
