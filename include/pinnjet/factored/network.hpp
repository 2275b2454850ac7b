// What the networks share that are sums of products: u(x, y, …) = Σₖ aₖ(x) bₖ(y) ⋯
//
// At single points such a network is like any other. On a product of sets, `Pass` runs each factor
// once on its own set.
#pragma once

#include <pinnjet/factored/pass.hpp>
#include <pinnjet/factored/prediction.hpp>
#include <pinnjet/nn/network.hpp>
#include <pinnjet/nn/sum_of_products.hpp>

#include <string>
#include <vector>

namespace pinnjet::detail {

/// Each factor takes the next coordinates, and has `rank` entries for each output in turn. Their
/// parameters are named "net0.…", "net1.…".
template <class Derived, Network First, Network Rest>
class SumOfProducts
    : public NetworkBase<Derived, typename First::Scalar, typename First::BackendType> {
  using T = typename First::Scalar;
  using B = typename First::BackendType;
  static_assert(std::same_as<typename Rest::Scalar, T> &&
                    std::same_as<typename Rest::BackendType, B>,
                "the factors must have one precision and one backend");

 public:
  using Pass = factored::Pass<T, B>;

  int inputs() const { return sites_.back().first_axis + sites_.back().dimension; }
  int outputs() const { return outputs_; }

  /// How many products an output sums.
  int rank() const { return first_.outputs() / outputs_; }

  template <PartialSet P>
  Node build(Graph<T, B, P>& graph, Node coordinates) const {
    Node products;
    auto site = sites_.begin();
    for_each_factor([&](const auto& factor, Index offset) {
      const Inputs own = axes_of_factor(inputs(), site->first_axis, site->dimension);
      const Node entries = graph.include(factor, offset, graph.embed(own, coordinates));
      products = site++ == sites_.begin() ? entries : graph.multiply(products, entries);
    });
    return sum_over_rank(graph, products, outputs_);
  }

  using NetworkBase<Derived, T, B>::predict;

  /// On a product of sets, each factor runs once.
  PINNJET_COLD Matrix predict(const Sampler& where, const Compute& compute = {}) const {
    require_own_sensors(static_cast<const Derived&>(*this), where);
    const std::shared_ptr<const geo::SetProduct> product = plan_of(where).product;
    if (!product || where.dimension() != inputs()) return predict(where.points(), compute);
    const factored::Layout layout(sites_, *product, {});
    if (!layout.shares()) return predict(where.points(), compute);
    Random random;
    const geo::Sets sets = product->draw(random);
    std::vector<Matrix> entries;
    for_each_factor([&](auto factor, Index offset) {
      const std::span<T> values = factor.parameters().values();
      std::copy_n(this->parameters().values().begin() + offset, values.size(), values.begin());
      Matrix table = layout.table_of(layout.factors[entries.size()], *product, sets);
      table.conservativeResize(table.rows(), factor.inputs());
      entries.push_back(factor.predict(table, compute));
    });
    return contract(layout, entries, outputs_);
  }

  std::vector<SlopeRecovery> slope_recovery() const {
    std::vector<SlopeRecovery> all;
    for_each_factor([&](const auto& factor, Index offset) { add_recoveries(factor, offset, all); });
    return all;
  }

 protected:
  PINNJET_COLD SumOfProducts(const char* kind, const First& first, std::vector<Rest> rest,
                             int outputs)
      : kind_(kind), first_(first), rest_(std::move(rest)), outputs_(outputs) {
    require(!rest_.empty(), kind, " needs at least two factors");
    require_at_least(text(kind, ": outputs"), outputs, 1);
    require(first.outputs() % outputs == 0, kind, ": the last width of a factor is ",
            first.outputs(), "; it must be the rank times the ", outputs, " outputs");
    for_each_factor([&](const auto& factor, Index offset) {
      require(factor.outputs() == first.outputs(), kind, ": the last width of factor ",
              sites_.size(), " is ", factor.outputs(), " but that of factor 0 is ",
              first.outputs());
      this->parameters().append(text("net", sites_.size(), "."), factor.parameters());
      sites_.push_back({sites_.empty() ? 0 : inputs(), factor.inputs(), offset});
    });
  }

  const std::vector<factored::FactorSite>& sites() const { return sites_; }

  std::string names() const {
    std::string all;
    for_each_factor([&](const auto& factor, Index /*offset*/) { all += factor.name() + "; "; });
    return text(all, outputs_, outputs_ == 1 ? " output" : " outputs");
  }

  Architecture architecture() const {
    Architecture all{kind_, {1.0 * outputs_}};
    for_each_factor([&](const auto& factor, Index /*offset*/) {
      all.numbers.push_back(factor.inputs());
      all.parts.push_back(architecture_of(factor));
    });
    return all;
  }

 private:
  friend Pass;

  template <class Visit>
  void for_each_factor(Visit visit) const {
    visit(first_, 0);
    Index offset = first_.parameters().size();
    for (const Rest& factor : rest_) {
      visit(factor, offset);
      offset += factor.parameters().size();
    }
  }

  const char* kind_;
  First first_;
  std::vector<Rest> rest_;
  int outputs_;
  std::vector<factored::FactorSite> sites_;
};

}  // namespace pinnjet::detail
