// The network that `solve` trains, and losses of it on changed copies of the problem.
#pragma once

#include <pinnjet/nn/composite.hpp>
#include <pinnjet/nn/mlp.hpp>
#include <pinnjet/pde/equations.hpp>
#include <pinnjet/pde/loss/loss.hpp>

#include <algorithm>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <sstream>
#include <string>
#include <vector>

namespace pinnjet::detail {

/// A perceptron whose outputs each get a scale and an offset. Those are a frozen layer, so a
/// checkpoint brings its own. Without `units` there is no such layer.
template <Backend B>
class InUnits : public Ensemble<InUnits<B>, Mlp<double, Tanh, NoPreconditioner, B>> {
 public:
  using Plain = Mlp<double, Tanh, NoPreconditioner, B>;

  PINNJET_COLD InUnits(const Plain& net, bool units)
      : InUnits::Ensemble(units ? "solve" : "Superposition", net), plain_(net), has_units_(units) {
    if (!units) this->factors_ = {1};
    if (!units) return;
    Parameters<double>& all = this->parameters();
    const Index n = outputs();
    units_.weight = all.add("units.weight", std::vector<Index>(2, n));
    units_.bias = all.add("units.bias", std::vector<Index>(1, n));
    all.freeze("units");
    for (int j = 0; j < outputs(); ++j) scale(j) = 1;
  }

  int outputs() const { return plain_.outputs(); }
  std::string name() const { return has_units_ ? "in units(" + this->names() + ")" : sum() + "1)"; }

  template <PartialSet P>
  Node build(Graph<double, B, P>& graph, Node coordinates) const {
    const Node u = this->build_parts(graph, coordinates)[0];
    return has_units_ ? graph.dense(units_, u) : u;
  }

  double& scale(int j) { return entry(units_.weight, j * (outputs() + 1)); }
  double& offset(int j) { return entry(units_.bias, j); }

  /// Turns output j of the perceptron, u, into factor · u + shift.
  void transform(int j, double factor, double shift) {
    const std::vector<ParameterBlock>& blocks = plain_.parameters().blocks();
    const ParameterBlock& weight = blocks[blocks.size() - 2];
    for (Index i = 0; i < weight.columns(); ++i) entry(weight, j * weight.columns() + i) *= factor;
    entry(blocks.back(), j) = factor * entry(blocks.back(), j) + shift;
  }

  void freeze_hidden_layers() {
    for (std::size_t k = 0; k + 2 < plain_.widths().size(); ++k) {
      this->parameters().freeze(text("net0.", k));
    }
  }

  /// The same function as a plain perceptron.
  PINNJET_COLD Plain plain() const {
    InUnits copy = *this;
    for (int j = 0; has_units_ && j < outputs(); ++j) {
      copy.transform(j, copy.scale(j), copy.offset(j));
    }
    const std::span<double> values = copy.plain_.parameters().values();
    std::copy_n(copy.parameters().values().begin(), values.size(), values.begin());
    return copy.plain_;
  }

  /// Release 0.1.0 trained a `Superposition` of one network, with the scale in its name.
  PINNJET_COLD State upgraded(State state) const {
    const auto saved = state.texts.find("network");
    if (!has_units_ || saved == state.texts.end() || !saved->second.starts_with(sum()))
      return state;
    std::istringstream rest(saved->second.substr(sum().size()));
    rest.imbue(std::locale::classic());
    double factor = 0;
    if (!(rest >> factor)) return state;
    const Index n = outputs();
    std::vector<double> diagonal(n * n);
    for (Index j = 0; j < n; ++j) diagonal[j * (n + 1)] = factor;
    state.tensors["network.units.weight"] = {{n, n}, diagonal};
    state.tensors["network.units.bias"] = {std::vector<Index>(1, n), std::vector<double>(n)};
    state.texts["frozen"] = "units.weight, units.bias";
    saved->second = name();
    return state;
  }

 private:
  std::string sum() const { return "sum(" + this->names() + "; times "; }
  double& entry(const ParameterBlock& block, Index i) {
    return this->parameters().values()[block.offset + i];
  }

  Plain plain_;
  bool has_units_;
  Linear units_;
};

/// The term that `solve` adds, as the last, for an unknown field.
inline constexpr const char* smoothness_name = "(smoothness)";

/// Weighs readings by their stated noise, as nearly as a factor on each point and one on each
/// column can.
PINNJET_ONCE void weigh_by_noise(TermSpec& spec) {
  if (spec.noise.size() == 0) return;
  const Matrix& noise = spec.noise;
  const Matrix precisions = (noise / noise.minCoeff()).array().square().inverse();
  if (precisions.cols() > 1) spec.equation_weights.resize(precisions.cols(), 1);
  Matrix rows = Matrix::Zero(precisions.rows(), 1);
  for (Index e = 0; e < precisions.cols(); ++e) {
    const double mean = precisions.col(e).mean();
    rows += precisions.col(e) / (mean * static_cast<double>(precisions.cols()));
    if (precisions.cols() > 1) spec.equation_weights[e] *= mean;
  }
  spec.point_weights = [rows, given = spec.point_weights](const Points& at) -> Matrix {
    require(at.size() == rows.rows(), "the noise is stated for ", rows.rows(), " points, not ",
            at.size());
    return given ? Matrix(rows.cwiseProduct(given(at))) : rows;
  };
}

/// Whether a term is one that a part of its points can stand for, and has more than `most`.
inline bool exceeds(const TermSpec& spec, Index most) {
  return spec.reduction == Reduction::squares && spec.name != smoothness_name &&
         spec.sampler.size() > most;
}

/// Leaves a term at most `count` points, and its region. Of fixed points it keeps one, at random,
/// from each of `count` equal runs.
PINNJET_COLD inline void thin(TermSpec& spec, Index count, std::uint64_t seed) {
  const Index size = spec.sampler.size();
  if (size <= count) return;
  geo::Plan plan{.region = region_of(spec.sampler), .count = count};
  if (const auto& distribution = plan_of(spec.sampler).distribution) {
    plan = geo::distribution_plan(spec.sampler.dimension(), count, distribution);
  } else if (spec.sampler.is_random() && spec.sampler.has_region()) {
    plan.design = geo::independent_points;
  } else {
    Random random(seed);
    std::vector<Index> rows(count);
    for (Index i = 0; i < count; ++i) {
      const Index first = i * size / count;
      rows[i] = first + random.below((i + 1) * size / count - first);
    }
    plan.fixed = spec.sampler.points().select(rows);
    if (spec.noise.size() > 0) spec.noise = Points(spec.noise).select(rows).coordinates;
  }
  spec.sampler = Sampler(std::move(plan));
}

/// Gives a term that draws its points at random at least `count` of them.
PINNJET_COLD inline void enlarge(TermSpec& spec, Index count) {
  if (spec.sampler.size() >= count || plan_of(spec.sampler).design == nullptr) return;
  geo::Plan plan = plan_of(spec.sampler);
  plan.count = count;
  spec.sampler = Sampler(std::move(plan));
}

/// A loss with its own copies of a network and of a problem.
template <Backend B>
struct Variation {
  InUnits<B> net;
  std::shared_ptr<void> problem{};
  std::optional<Loss<double, B>> loss{};
};

/// Makes variations of one problem, whose type ends here.
template <Backend B>
class Variations {
 public:
  /// Changes the k-th term.
  using Edit = std::function<void(int k, TermSpec&)>;

  template <LossTerm... Terms>
  Variations(const Problem<Terms...>& problem, const UnknownSet& unknowns, const Compute& where)
      : compute(where) {
    std::apply([&](const Terms&... term) { specs_ = {&term.spec()...}; }, problem.terms());
    if constexpr (std::same_as<B, Cpu>) equations = equations_of(problem);
    fill_ = [this, &problem, &unknowns, where](Variation<B>& made, const Edit& edit,
                                               std::uint64_t seed, Index most) {
      int k = 0;
      const auto edited = [&]<class T>(const T& term) {
        TermSpec spec = term.spec();
        spec.batch = 0;
        if (spec.name == smoothness_name) spec.noise *= smoothness_noise;
        if (exceeds(spec, most)) thin(spec, most, seed);
        weigh_by_noise(spec);
        edit(k++, spec);
        return T(std::move(spec), term.residual());
      };
      const auto copy = std::apply(  // braces keep the order
          [&](const Terms&... term) {
            return std::make_shared<Problem<Terms...>>(Problem<Terms...>{edited(term)...});
          },
          problem.terms());
      unknowns_of(*copy) = unknowns;
      made.problem = copy;
      made.loss.emplace(made.net, *copy, seed, where);
    };
  }

  /// As the user gave it.
  const TermSpec& spec(int k) const { return *specs_[k]; }

  /// A squared term is thinned to `most` points, or to `most_points` if that is less.
  std::unique_ptr<Variation<B>> make(const InUnits<B>& net, std::uint64_t seed, const Edit& edit,
                                     Index most = std::numeric_limits<Index>::max()) const {
    std::unique_ptr<Variation<B>> made(new Variation<B>{net});
    fill_(*made, edit, seed, std::min(most, most_points));
    made->loss->deadline = deadline;
    return made;
  }

  Variations(const Variations&) = delete;
  Variations& operator=(const Variations&) = delete;

  Compute compute;
  /// To call on the host. There are none for a device, where a residual may hold its pointers.
  std::vector<Equations> equations;
  std::vector<Points> features;  // of the data of each of those
  double smoothness_noise = 1;
  Index most_points = std::numeric_limits<Index>::max();
  Deadline deadline;

 private:
  std::vector<const TermSpec*> specs_;
  std::function<void(Variation<B>&, const Edit&, std::uint64_t, Index)> fill_;
};

/// At most `count` of the points, chosen at random.
PINNJET_COLD inline Points thinned(const Points& points, Index count, Random& random) {
  if (points.size() <= count) return points;
  std::vector<Index> rows = random.permutation(points.size());
  rows.resize(count);
  return points.select(rows);
}

}  // namespace pinnjet::detail
