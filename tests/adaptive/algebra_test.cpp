#include <pinnjet/adaptive/algebra/frontal.hpp>
#include <pinnjet/adaptive/algebra/vectors.hpp>
#include <pinnjet/adaptive/algebra/workers.hpp>
#include <pinnjet/adaptive/field.hpp>
#include <pinnjet/adaptive/space/basis.hpp>
#include <pinnjet/adaptive/space/piecewise_field.hpp>
#include <pinnjet/adaptive/space/tiling.hpp>

#include "problems.hpp"

namespace algebra {

using namespace adaptive;
namespace boxes = pj::detail::boxes;
using pj::Index;

TEST_CASE("the modes are orthonormal eigenfunctions of a Gaussian network's Gram operator") {
  const int count = GENERATE(10, 14, 16);
  const boxes::Quadrature rule(40);
  const boxes::Table table(boxes::gaussian_modes(count), rule.nodes, 0, false);
  pj::Matrix modes(40, count), neurons(40, 60);
  pj::Random random;
  for (int j = 0; j < 60; ++j) {
    const double weight = random.uniform(0, boxes::reach_for(count)),
                 centre = random.uniform(-1, 1);
    for (int i = 0; i < 40; ++i) {
      const double root = std::sqrt(rule.weights[i]);
      neurons(i, j) = root * std::exp(-std::pow(weight * (rule.nodes[i] - centre), 2) / 2);
      if (j < count) modes(i, j) = root * table.row(0, i).at[j];
    }
  }
  const pj::Matrix identity = pj::Matrix::Identity(count, count);
  CHECK((modes.transpose().lazyProduct(modes) - identity).norm() < 1e-13);
  const pj::Matrix parts = modes.transpose().lazyProduct(neurons);
  CHECK((modes.lazyProduct(parts) - neurons).norm() < 1e-13);  // nothing above rounding is dropped
  for (int i = 1; i < 6; ++i) {
    CHECK(parts.row(i).norm() < parts.row(i - 1).norm() / 2);
    CHECK(std::abs(parts.row(i).dot(parts.row(i - 1))) <
          (1e-7 * parts.row(i).norm() + 1e-14) * parts.row(i - 1).norm());
  }
}

TEST_CASE("the multifrontal factor solves the normal equations of rows that span cells") {
  pj::Random random(GENERATE(1, 2, 3, 4));
  std::vector<boxes::Tile> tiles{{{{0, 0, 0}, {1, 1, 0}}}};
  for (Index n = random.below(9); n > 0; --n) {
    const Index k = random.below(std::ssize(tiles));
    const int axis = static_cast<int>(random.below(2));
    tiles.push_back(tiles[k].half(axis, 1));
    tiles[k] = tiles[k].half(axis, 0);
  }
  const boxes::Tree tree(tiles, 2);
  const int count = static_cast<int>(tiles.size());
  boxes::Pattern pattern{{0}, /*unknowns=*/2, {}};
  for (int k = 0; k < count; ++k)
    pattern.offsets.push_back(pattern.offsets.back() + 8 * (1 + random.below(19)));
  const Index size = pattern.offsets.back() + 2;

  struct Share {
    pj::detail::Dense own;
    boxes::Numbers unknowns;
    std::array<int, 2> links;
  };
  std::vector<std::vector<Share>> shares(count);
  pj::Matrix normal = pj::Matrix::Zero(size, size);
  const auto add_rows = [&](const std::vector<Index>& chain, Index rows) {
    pj::Matrix whole = pj::Matrix::Zero(rows, size);
    const double factor = std::sqrt(static_cast<double>(chain.size()));
    for (int side = 0, before = -1; side < std::ssize(chain); ++side) {
      const int k = static_cast<int>(chain[side]);
      const int after = side + 1 < std::ssize(chain) ? static_cast<int>(pattern.links.size()) : -1;
      if (after >= 0) pattern.links.push_back({k, static_cast<int>(chain[side + 1]), rows});
      const Index own = pattern.offsets[k + 1] - pattern.offsets[k];
      Share share{{rows, own}, boxes::Numbers(2 * rows), {std::exchange(before, after), after}};
      for (Index i = 0; i < rows; ++i) {
        for (Index j = 0; j < own; ++j)
          share.own[i][j] = factor * (whole(i, pattern.offsets[k] + j) = random.normal());
        for (Index j = 0; side == 0 && j < 2; ++j)
          share.unknowns[2 * i + j] = factor * (whole(i, size - 2 + j) = random.normal());
      }
      shares[k].push_back(std::move(share));
    }
    normal += whole.transpose() * whole;
  };
  for (int k = 0; k < count; ++k) add_rows({k}, 300);
  for (int n = 0; n < 3 * count; ++n) {
    std::vector<Index> chain = random.permutation(count);
    chain.resize(std::min<Index>(count, 2 + random.below(2)));
    add_rows(chain, 1 + random.below(90));
  }

  const boxes::Workers workers({.threads = 2});
  boxes::Frontal frontal(tree, pattern);
  frontal.factor(workers, [&](int /*worker*/, int k, const boxes::Frontal::AddRows& add) {
    for (const Share& share : shares[k]) {
      add({share.own.part(0, 0, share.own.rows(), share.own.columns()), 0, share.unknowns.data(),
           share.links});
    }
  });
  boxes::Numbers solution(size);
  for (double& entry : solution) entry = random.normal();
  const pj::Vector load = Eigen::Map<pj::Vector>(solution.data(), size);
  frontal.solve(workers, solution);
  CHECK(pj::relative_l2(normal * Eigen::Map<pj::Vector>(solution.data(), size), load) < 1e-11);
}

}  // namespace algebra
