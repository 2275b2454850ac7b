// The CPU's products against plain loops, on small whole numbers, where both are exact; and its
// workers.
#include <pinnjet/backend/cpu/cpu.hpp>
#include <pinnjet/core/random.hpp>
#include <pinnjet/pde/parts.hpp>

#include <algorithm>
#include <cfloat>
#include <vector>

#include "support/catch.hpp"

namespace pj = pinnjet;

namespace {

template <class T>
struct Filled : pj::detail::Block<T> {
  pj::Cpu::Buffer<T> memory;

  Filled(pj::Index height, pj::Index width, pj::Index step, pj::Random& random)
      : pj::detail::Block<T>{nullptr, height, width, 1, step}, memory(height * step) {
    this->data = memory.data();
    for (pj::Index i = 0; i < height * step; ++i) this->data[i] = T(random.below(7) - 3);
  }
  T operator()(pj::Index row, pj::Index column) const { return *this->at(row, column); }
};

}  // namespace

TEMPLATE_TEST_CASE("the three products of a layer are right at any shape", "", float, double) {
  using T = TestType;
  pj::Random random(3);
  for (int trial = 0; trial < 120; ++trial) {
    const pj::Index rows = 1 + random.below(trial == 0 ? 600 : 70);
    const pj::Index depth = trial == 1 ? 530 : 1 + random.below(70);
    const pj::Index columns = pj::Cpu::granule<T> * (trial == 2 ? 140 : 1 + random.below(8));
    const pj::Index stride = pj::Cpu::stride<T>(columns);
    INFO(rows << " x " << depth << " x " << columns);
    const Filled<T> w(rows, depth, depth, random);
    const Filled<T> in(depth, columns, stride, random);
    const Filled<T> out(rows, columns, stride, random);
    const Filled<T> back(depth, columns, stride, random);
    const Filled<T> outer(rows + 1, depth, depth, random);
    const std::vector<T> before(outer.data, outer.data + (rows + 1) * depth);

    pj::Cpu::Weights<T> weights{rows, depth};
    const pj::Cpu::Buffer<T> scratch(pj::Cpu::scratch_size<T>(depth, columns));
    pj::Cpu::prepare(weights, w.data);
    pj::Cpu::multiply<T>(weights, in, out);
    pj::Cpu::multiply_transposed<T>(weights, out, back);
    pj::Cpu::add_outer<T>(out, in, outer.data, scratch.data());

    const auto wrong = [](pj::Index m, pj::Index n, pj::Index k, auto found, auto term) {
      int count = 0;
      for (pj::Index i = 0; i < m * n; ++i) {
        T sum = 0;
        for (pj::Index l = 0; l < k; ++l) sum += term(i / n, i % n, l);
        count += sum == found(i / n, i % n) ? 0 : 1;
      }
      return count;
    };
    using I = pj::Index;
    CHECK(wrong(rows, columns, depth, std::cref(out),
                [&](I i, I j, I l) { return w(i, l) * in(l, j); }) == 0);
    CHECK(wrong(depth, columns, rows, std::cref(back),
                [&](I i, I j, I l) { return w(l, i) * out(l, j); }) == 0);
    CHECK(wrong(
              rows + 1, depth, columns,
              [&](I i, I j) { return outer(i, j) - before[i * depth + j]; },
              [&](I i, I j, I l) { return i < rows ? out(i, l) * in(j, l) : 0; }) == 0);

    std::vector<T> sums(rows + 1, 1);
    pj::Cpu::add_row_sums<T>(out, sums.data());
    CHECK(wrong(
              rows + 1, 1, columns, [&](I i, I /*j*/) { return sums[i] - 1; },
              [&](I i, I /*j*/, I l) { return i < rows ? out(i, l) : 0; }) == 0);
  }
}

TEMPLATE_TEST_CASE("products with a vector are right at any shape, and write nothing else", "",
                   float, double) {
  using T = TestType;
  pj::Random random(5);
  for (int trial = 0; trial < 100; ++trial) {
    const pj::Index rows = random.below(14), columns = random.below(50);
    INFO(rows << " x " << columns);
    const Filled<T> a(rows, columns, columns + random.below(3), random), x(1, 64, 64, random);
    std::vector<T> along(64, 1), across(64, 1), wanted_along = along, wanted_across = across;
    pj::detail::add_product<T>(2, a, x.data, along.data());
    pj::detail::add_transposed_product<T>(-3, a, x.data, across.data());
    for (pj::Index i = 0; i < rows; ++i) {
      for (pj::Index j = 0; j < columns; ++j) {
        wanted_along[i] += 2 * a(i, j) * x(0, j);
        wanted_across[j] -= 3 * a(i, j) * x(0, i);
      }
    }
    CHECK(along == wanted_along);
    CHECK(across == wanted_across);
  }
}

TEST_CASE("the parts of a pass cover its work once, and end small") {
  pj::Random random(6);
  for (int trial = 0; trial < 200; ++trial) {
    const pj::Index work = random.below(pj::Index{1} << random.below(30));
    const int workers = 1 + static_cast<int>(random.below(9));
    const pj::Index rounds = 1 + random.below(6);
    const pj::detail::Parts parts(work, workers, rounds);
    std::vector<pj::Index> starts(parts.count() + 1);
    for (int part = 0; part <= parts.count(); ++part) starts[part] = parts.start(part);
    CHECK((starts.front() == 0 && starts.back() == work &&
           std::is_sorted(starts.begin(), starts.end())));
    CHECK(parts.count() <= rounds * workers);
  }
  const pj::detail::Parts parts(64'000, 2, 6);
  CHECK(parts.start(parts.count() - 1) == 63'000);
}

TEST_CASE("workers flush denormals, put the mode back, and pass exceptions on") {
  const auto denormals_live = [] {
    volatile double tiny = DBL_MIN;
    tiny = tiny / 4;
    return tiny > 0;
  };
  const pj::Cpu backend({.threads = 2});
  bool inside[2] = {};
  backend.on_workers([&](int worker) { inside[worker] = denormals_live(); });
  CHECK((!inside[0] && !inside[1]));
  CHECK_THROWS_WITH(backend.on_workers([](int /*worker*/) { throw pj::Error("lost"); }), "lost");
  CHECK(denormals_live());
}
