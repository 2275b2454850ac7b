#pragma once

#include <pinnjet/analysis.hpp>

namespace manual::analysis {

namespace an = pinnjet::analysis;

inline void kernels() {
  pj::Mlp<> net({2, 3, 1});
  auto problem = heat();
  const an::LossOptions options{.seed = 0, .compute = {}, .training = nullptr, .memory = 1 << 26};
  const an::TangentKernel kernel = an::ntk(net, problem, options);
  EXPECT(kernel.matrix.rows() == 16 && kernel.terms.size() == 2);
  EXPECT(near(kernel.eigenvalues("pde").sum(), kernel.term("pde").trace));
  EXPECT(near(an::ntk_traces(net, problem)[1].trace, kernel.block("edge", "edge").trace()));
  EXPECT(near(an::gauss_newton_eigenvalues(net, problem).sum(), kernel.matrix.trace() / 4));
  const pj::Points edge = pj::Objective(net, problem).points("edge");
  EXPECT(an::layerwise_ntk(net, edge, 0).isApprox(kernel.block("edge", "edge"), 1e-10));

  an::Monitor traces(
      2, [&](pj::Training& run) { return an::ntk_traces(net, problem, {.training = &run}); });
  an::Monitor sizes(2, [&] { return net.parameters().size(); });
  const an::NtkWeightingOptions weighting{
      .reference = "pde", .terms = {"edge"}, .every = 2, .memory = 0, .limit = 1e9};
  const pj::Report report = pj::train(net, problem, pj::Adam{}, {.steps = 3, .quiet = true},
                                      an::NtkWeighting(net, problem, weighting), traces, sizes);
  EXPECT(report.terms[1].weight != 1 && traces.steps()[2] == 3 && traces.values()[2].size() == 2);
  EXPECT(sizes.values()[0] == 13);
}

inline void curvature() {
  pj::Mlp<> net({2, 3, 1});
  auto problem = heat();
  an::Hessian hessian(net, problem);
  const an::Eigenpairs top = hessian.leading_eigenpairs({.count = 2});
  EXPECT(hessian.times(top.vectors.col(0)).isApprox(top.values[0] * top.vectors.col(0), 1e-6));
  const pj::Vector offsets = pj::Vector::LinSpaced(3, -0.1, 0.1);
  const pj::Matrix losses =
      an::loss_slice(hessian.objective(), top.vectors.col(0), offsets, top.vectors.col(1), offsets);
  EXPECT(near(an::loss_slice(hessian.objective(), top.vectors.col(0), offsets)[0], losses(0, 1)));

  const an::LanczosOptions options{.count = 1, .tolerance = 1e-10, .restarts = 50, .seed = 1};
  const auto apply = [](const pj::Vector& v) -> pj::Vector {
    return v.cwiseProduct(pj::Vector::LinSpaced(9, 1, 9));
  };
  EXPECT(near(an::leading_eigenpairs(9, apply, options).values[0], 9, 1e-8) && top.products > 0);
}

inline void matrices() {
  const pj::Matrix a{{4, 0}, {0, 1}};
  const auto kept = an::truncated_spectrum(an::eigenvalues(a), 0.1);
  EXPECT(kept.rank == 2 && near(kept.largest, 4) && near(kept.smallest, 1) &&
         near(kept.condition_number, 4));
  EXPECT(an::conditioning(a).lower_bound <= 4.01 && an::conditioning(a).log10_upper_bound > 0.6);
  EXPECT(near(an::condition_number(an::preconditioned<pj::RowEquilibrated>(a)), 1));
  const pj::Mlp<> net({2, 3, 1});
  const auto first = an::weight_conditioning(net)[0];
  EXPECT(first.stored.condition_number == first.used.condition_number);
  EXPECT(near(an::lipschitz_constant(plane(), pj::grid(square, 4)), std::sqrt(13.0)));
  EXPECT(an::layer_lipschitz_constant(net, 1, pj::grid(square, 4)) > 0);
}

inline void run() {
  kernels();
  curvature();
  matrices();
}

}  // namespace manual::analysis
