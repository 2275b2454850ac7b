// Loss weights from the traces of the neural tangent kernel (Wang, Yu and Perdikaris, 2022).
//
// Under gradient descent a term's residuals decay at a mean rate of weight · trace / points. The
// callback moves each weight towards the one at which that rate is the reference term's.
#pragma once

#include <pinnjet/analysis/ntk.hpp>

#include <algorithm>
#include <functional>
#include <string>
#include <utility>
#include <vector>

namespace pinnjet::analysis {

struct NtkWeightingOptions {
  std::string reference{};           ///< keeps its weight; by default the first mean of squares
  std::vector<std::string> terms{};  ///< by default all the other means of squares
  Index every = 100;
  double memory = 0;   ///< the share of the old weight in the new
  double limit = 1e9;  ///< on a weight
};

/// `train(net, problem, Adam{}, {}, NtkWeighting(net, problem))`. Both must outlive the callback.
class NtkWeighting {
 public:
  template <Network Net, LossTerm... Terms>
  NtkWeighting(Net& net, Problem<Terms...>& problem, NtkWeightingOptions options = {})
      : options_(std::move(options)), traces_([&net, &problem](Training& training) {
          return ntk_traces(net, problem, {.training = &training});
        }) {
    detail::require_at_least("NtkWeighting: every", options_.every, 1);
    detail::require(options_.memory >= 0 && options_.memory < 1, "NtkWeighting: memory is ",
                    options_.memory, "; it must be in [0, 1)");
    detail::require_positive("NtkWeighting: limit", options_.limit);
  }

  bool due(Index step) const { return step % options_.every == 0; }

  void prepare(Training& training) const {
    const TangentKernel kernel{{}, traces_(training)};
    const KernelTerm& anchor =
        options_.reference.empty() ? kernel.terms.front() : kernel.term(options_.reference);
    std::vector<std::string> chosen = options_.terms;
    for (const KernelTerm& term : kernel.terms) {
      if (options_.terms.empty() && term.name != anchor.name) chosen.push_back(term.name);
    }
    const double rate = weight_of(training, anchor.name) * mean_trace(anchor);
    for (const std::string& name : chosen) {
      const double wanted = rate / mean_trace(kernel.term(name));
      const double weight = weight_of(training, name);
      // A term that is switched off stays so, and one that no parameter moves has no rate.
      if (weight == 0 || wanted == 0 || !detail::is_finite(wanted)) continue;
      training.set_weight(name, options_.memory * weight +
                                    (1 - options_.memory) * std::min(wanted, options_.limit));
    }
  }

 private:
  static double mean_trace(const KernelTerm& term) {
    return term.trace / static_cast<double>(term.points);
  }

  static double weight_of(const Training& training, const std::string& name) {
    const auto& terms = training.terms();
    const auto named = [&](const TermLoss& term) { return term.name == name; };
    return std::find_if(terms.begin(), terms.end(), named)->weight;
  }

  NtkWeightingOptions options_;
  std::function<std::vector<KernelTerm>(Training&)> traces_;
};

}  // namespace pinnjet::analysis
