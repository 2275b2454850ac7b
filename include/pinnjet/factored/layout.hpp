// How a product network lies on a product of point sets, and Leibniz's rule between its factors.
//
// A block is a run of axes that cuts through no factor and no set. The first blocks make the right
// side and the others the left, so that a term's points are a matrix: left × right. Each component
// of the jet there is a sum of a few matrix products Σₖ Lₖ(left) Rₖ(right), where L and R, the
// sides' modes, are sums of products of the factors' own components.
#pragma once

#include <pinnjet/core/ranks.hpp>
#include <pinnjet/geometry/product.hpp>
#include <pinnjet/nn/engine/plan.hpp>

#include <algorithm>
#include <vector>

namespace pinnjet::detail::factored {

/// Which derivatives a factor carries.
enum class Jets {
  values,      // none
  univariate,  // all along its one axis; component k is the k-th
  whole        // the residual's set, in which those along other axes are zero
};

struct FactorSite {
  int first_axis, dimension;
  Index offset;  // of its parameters
  int block = 0;
  Jets jets = Jets::values;

  bool has(int axis) const { return axis >= first_axis && axis < first_axis + dimension; }
};

/// This rank has `count` of a block's points, from `first` on.
struct SetBlock {
  int first_set, end_set;
  Index first, count;
};

/// A coefficient times one stored component of each of some factors.
struct Summand {
  double coefficient;
  std::vector<int> components;

  bool operator==(const Summand&) const = default;
};

using Mode = std::vector<Summand>;

struct Side {
  int first_factor = 0, factors = 0;
  Index points = 1;
  std::vector<Index> strides;  // by factor: its own point is point / stride % its block's count
  std::vector<Mode> modes;

  int number_of(const Mode& mode) {
    const auto known = std::find(modes.begin(), modes.end(), mode);
    if (known != modes.end()) return static_cast<int>(known - modes.begin());
    modes.push_back(mode);
    return static_cast<int>(modes.size()) - 1;
  }
};

/// One matrix product that a stored component of the jet gets.
struct ModePair {
  int component, left, right;
};

/// A residual's set of partials at run time. `mixing` holds the rows of C; see `unpack`.
struct JetLayout {
  std::vector<Partial> partials;
  const Plan& plan;
  std::vector<double> mixing;

  /// The share of partial c in stored component s.
  double share(int s, int c) const {
    if (mixing.empty() || s < plan.lower) return plan.places[c] == s ? 1 : 0;
    return plan.places[c] < plan.lower ? 0 : mixing[(s - plan.lower) * partials.size() + c];
  }

  int place_of(const Partial& part) const {
    const auto same = [&](const Partial& other) { return other.compare(part) == 0; };
    return plan.places[std::find_if(partials.begin(), partials.end(), same) - partials.begin()];
  }
};

class Layout {
 public:
  std::vector<FactorSite> factors;
  std::vector<SetBlock> blocks;
  Side right, left;
  std::vector<ModePair> pairs;  // by component

  PINNJET_COLD Layout(std::vector<FactorSite> sites, const geo::SetProduct& product,
                      const Ranks& ranks)
      : factors(std::move(sites)) {
    find_blocks(product);
    if (!shares()) return;
    SetBlock& last = blocks.back();
    last.first = last.count * ranks.rank / ranks.size;
    last.count = last.count * (ranks.rank + 1) / ranks.size - last.first;
    choose_sides();
  }

  /// With a single block, each point needs its own run of every factor.
  bool shares() const { return blocks.size() > 1; }

  /// Chooses each factor's jets, and the modes. The set `wall`, if not −1, has normals.
  PINNJET_COLD void differentiate(const JetLayout& jets, const geo::SetProduct& product, int wall) {
    if (wall >= 0) wall_ = {product.first_axis(wall), product.first_axis(wall + 1)};
    choose_jets(jets.partials);
    for (int s = 0; s < jets.plan.components; ++s) pair_modes(s, leibniz(jets, s));
  }

  /// A factor's coordinates and normals at this rank's points of its block.
  Matrix table_of(const FactorSite& site, const geo::SetProduct& product,
                  const geo::Sets& sets) const {
    const SetBlock& block = blocks[site.block];
    const int wall = product.boundary_set(sets);
    Matrix table = Matrix::Zero(block.count, 2 * site.dimension);
    Index stride = 1;
    for (int k = block.first_set; k < block.end_set; stride *= sets[k++].size()) {
      const Points& set = sets[k];
      std::vector<Index> rows(block.count);
      for (Index i = 0; i < block.count; ++i) rows[i] = (block.first + i) / stride % set.size();
      for (int a = 0; a < set.dimension(); ++a) {
        const int axis = product.first_axis(k) + a, own = axis - site.first_axis;
        for (Index i = 0; site.has(axis) && i < block.count; ++i) {
          table(i, own) = set.coordinates(rows[i], a);
          if (k == wall) table(i, site.dimension + own) = set.normals(rows[i], a);
        }
      }
    }
    return table;
  }

 private:
  void find_blocks(const geo::SetProduct& product) {
    int set = 0;
    SetBlock open{0, 0, 0, 1};
    for (FactorSite& factor : factors) {
      factor.block = static_cast<int>(blocks.size());
      const int end = factor.first_axis + factor.dimension;
      while (product.first_axis(set) < end) open.count *= product.samplers()[set++].size();
      if (product.first_axis(set) > end) continue;
      open.end_set = set;
      blocks.push_back(std::exchange(open, {set, set, 0, 1}));
    }
  }

  /// The sides are built once for all their pairs, so the nearer a square the better.
  void choose_sides() {
    Index all = 1, before = 1, fewest = 0;
    for (const SetBlock& block : blocks) all *= block.count;
    int cut = 1;
    for (int b = 1; b < std::ssize(blocks); ++b) {
      before *= blocks[b - 1].count;
      if (b > 1 && before + all / before >= fewest) continue;
      fewest = before + all / before;
      cut = b;
    }
    Index stride = 1;
    for (int f = 0; f < std::ssize(factors); ++f) {
      const int block = factors[f].block;
      Side& side = block < cut ? right : left;
      if (side.factors++ == 0) side.first_factor = f;
      if (f == 0 || factors[f - 1].block != block)
        stride = std::exchange(side.points, side.points * blocks[block].count);
      side.strides.push_back(stride);
    }
  }

  bool meets_wall(const FactorSite& f) const {
    return f.first_axis < wall_.second && wall_.first < f.first_axis + f.dimension;
  }
  bool moves_along(const FactorSite& f, int axis) const {
    return axis == normal ? meets_wall(f) : f.has(axis);
  }

  void choose_jets(const std::vector<Partial>& partials) {
    const auto needs = [&](const FactorSite& f, bool only_normal) {
      return std::any_of(partials.begin(), partials.end(), [&](const Partial& p) {
        return p.order == 1 && moves_along(f, p.axes[0]) && (!only_normal || p.axes[0] == normal);
      });
    };
    const auto moving = std::count_if(factors.begin(), factors.end(),
                                      [&](const FactorSite& f) { return needs(f, false); });
    for (FactorSite& f : factors) {
      if (!needs(f, false)) continue;
      f.jets = moving > 1 && f.dimension == 1 && !needs(f, true) ? Jets::univariate : Jets::whole;
    }
  }

  /// Calls visit(parts) for each way to hand the axes of `whole`, from `next` on, to the factors.
  template <class Visit>
  void hand_out(const Partial& whole, int next, std::vector<Partial>& parts, Visit& visit) const {
    if (next == whole.order) return visit(parts);
    for (std::size_t f = 0; f < factors.size(); ++f) {
      if (!moves_along(factors[f], whole.axes[next])) continue;
      const Partial before = std::exchange(parts[f], parts[f].with(whole.axes[next]));
      hand_out(whole, next + 1, parts, visit);
      parts[f] = before;
    }
  }

  /// Stored component s of the product of all factors. What falls to one factor with whole jets is
  /// in that factor's component s already, however many partials are summed or mixed in it.
  Mode leibniz(const JetLayout& jets, int s) const {
    Mode all;
    std::vector<bool> has_own(factors.size());
    double share = 0;
    auto add = [&](const std::vector<Partial>& parts) {
      Summand summand{share, std::vector<int>(factors.size())};
      const auto moved = [](const Partial& part) { return part.order > 0; };
      const bool alone = std::count_if(parts.begin(), parts.end(), moved) == 1;
      for (std::size_t f = 0; f < factors.size(); ++f) {
        if (!moved(parts[f])) continue;
        const bool whole = factors[f].jets == Jets::whole;
        if (whole && alone) return void(has_own[f] = true);
        summand.components[f] = whole ? jets.place_of(parts[f]) : parts[f].order;
      }
      all.push_back(summand);
    };
    std::vector<Partial> parts(factors.size());
    for (int c = 0; c < std::ssize(jets.partials); ++c) {
      const Partial& partial = jets.partials[c];
      if ((share = jets.share(s, c)) == 0) continue;
      if (!partial.is_sum()) hand_out(partial, 0, parts, add);
      for (int axis = 0; partial.is_sum() && axis < normal; ++axis) {
        if (partial.sums(axis)) hand_out(Partial{}.with(axis).with(axis), 0, parts, add);
      }
    }
    for (std::size_t f = 0; f < factors.size(); ++f) {
      if (has_own[f])
        all.emplace_back(Summand{1, std::vector<int>(factors.size())}).components[f] = s;
    }
    return all;
  }

  /// The summands that take only values from the left side share one product. The others share one
  /// if they agree on the right.
  void pair_modes(int s, const Mode& summands) {
    const std::vector<int> plain(left.factors);
    Mode on_right;
    std::vector<std::pair<std::vector<int>, Mode>> on_left;
    for (const auto& [coefficient, components] : summands) {
      const auto cut = components.begin() + right.factors;
      const std::vector<int> r(components.begin(), cut), l(cut, components.end());
      if (l == plain) {
        on_right.push_back({coefficient, r});
        continue;
      }
      auto group = std::find_if(on_left.begin(), on_left.end(),
                                [&](const auto& known) { return known.first == r; });
      if (group == on_left.end()) group = on_left.insert(group, {r, {}});
      group->second.push_back({coefficient, l});
    }
    if (!on_right.empty())
      pairs.push_back({s, left.number_of({{1, plain}}), right.number_of(on_right)});
    for (const auto& [r, mode] : on_left)
      pairs.push_back({s, left.number_of(mode), right.number_of({{1, r}})});
  }

  std::pair<int, int> wall_{0, 0};  // the axes of the set that has normals
};

}  // namespace pinnjet::detail::factored
