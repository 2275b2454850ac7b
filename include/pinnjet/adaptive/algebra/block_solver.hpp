// Solves with a block matrix, by GMRES.
//
// The preconditioner is the whole LU factor where that is affordable. In space its memory soon
// outgrows the matrix's. Then only the lowest modes are factored, and an incomplete factor, which
// changes no block but those on the diagonal, smooths the others.
#pragma once

#include <pinnjet/adaptive/algebra/block_lu.hpp>

#include <optional>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

class BlockSolver {
 public:
  /// `coarser` are the layouts to factor in place of `layout`, the finest first. `units` has the
  /// size that matters for each output, and the outputs run fastest in a vector. The iterations
  /// that a whole factor saves cost about `of_iterating` of its operations, for each entry.
  BlockSolver(const BlockMatrix& matrix, const Layout& layout, std::span<const Layout> coarser,
              Numbers units, double memory, const Workers& workers, double of_iterating = 2000)
      : matrix_(matrix),
        layout_(layout),
        units_(std::move(units)),
        workers_(workers),
        lu_(matrix, layout) {
    constexpr double small = 2e8, most_fill = 3;
    const double entries = matrix.entries(layout);
    const double room = std::min(memory, small + most_fill * sizeof(double) * entries);
    for (const Layout& next : coarser) {
      const double allowed = of_iterating * entries / (is_direct() ? 1 : 2);
      if (lu_.operations <= allowed && lu_.bytes <= room) break;
      lu_ = BlockLu(matrix, next);
    }
  }

  bool is_direct() const { return lu_.layout.size() == layout_.size(); }
  double bytes() const { return lu_.bytes; }
  double least_pivot() const { return lu_.least_pivot; }

  void factor() {
    const auto booking = workers_.book(Activity::factorisation);
    lu_.factor(workers_);
    if (!is_direct()) factor_incompletely();
  }

  /// Halves the bytes of the factors, unless they are large already or rounding would spoil them.
  /// Then only a transposed `precondition` works.
  void round() {
    constexpr double softest = 1e-4, in_cache = 1e6;  // a pivot, and bytes
    if (least_pivot() < softest || (is_direct() && bytes() < in_cache)) return;
    lu_.round(workers_);
    rounded_.resize(inverses_.size());
    workers_.share(std::ssize(inverses_), [&](int /*worker*/, Index job) {
      const int i = static_cast<int>(job);
      rounded_[i].emplace_back(inverses_[i].part(0, 0, layout_.size(i), layout_.size(i)));
      for (const auto& [j, block] : matrix_.rows[i])
        rounded_[i].emplace_back(matrix_.at(j, i).part(0, 0, layout_.size(j), layout_.size(i)));
    });
  }

  /// Of the last solve: its error against its answer, as far as the preconditioner shows.
  double shortfall = 0;

  Numbers solve(const Numbers& load, double tolerance, bool transposed = false) {
    if (is_direct() && lu_.is_definite) return precondition(load, transposed);
    const int most_iterations = is_direct() ? 10 : 200;
    std::vector<Numbers> basis{precondition(load, transposed)}, columns;
    const double size = normalise(basis[0]);
    Numbers rest{size}, cosines, sines;
    // The first direction may be far longer than the answer, so the residual is judged by that.
    Numbers parts;
    shortfall = size == 0 ? 0 : 1;
    for (int k = 0; k < most_iterations && shortfall > tolerance; ++k) {
      Numbers next =
          precondition(matrix_.times(layout_, transposed, basis[k], workers_), transposed);
      Numbers& h = columns.emplace_back();
      for (const Numbers& v : basis)
        add_multiple(-h.emplace_back(inner(v, next)), v.data(), next.data(), std::ssize(v));
      const double below = normalise(next);
      basis.push_back(std::move(next));
      for (int i = 0; i < k; ++i)
        h[i + 1] = cosines[i] * h[i + 1] -
                   sines[i] * std::exchange(h[i], cosines[i] * h[i] + sines[i] * h[i + 1]);
      const double length = std::hypot(h[k], below) + tiny;
      cosines.push_back(std::exchange(h[k], length) / length);
      sines.push_back(below / length);
      rest.push_back(-sines[k] * std::exchange(rest[k], cosines[k] * rest[k]));
      parts.assign(rest.begin(), rest.end() - 1);
      for (int i = k; i >= 0; --i)
        add_multiple(-(parts[i] /= columns[i][i]), columns[i].data(), parts.data(), i);
      shortfall = std::abs(rest.back()) / std::min(size, std::sqrt(dot(parts, parts)));
    }
    Numbers x(load.size());
    for (std::size_t k = 0; k < parts.size(); ++k)
      add_multiple(parts[k], basis[k].data(), x.data(), std::ssize(x));
    return x;
  }

  /// An approximate solve. A transposed one takes several vectors, one after another.
  Numbers precondition(Numbers r, bool transposed) const {
    const auto solve_low = [&](Numbers& x) {
      transposed ? lu_.solve_transposed(x, workers_) : lu_.solve(x);
    };
    if (is_direct()) return solve_low(r), r;
    const Layout& low = lu_.layout;
    Numbers x = r;
    smooth(transposed, x);
    // Of the residual that is left, only the rows of the lowest modes are needed.
    Numbers left = low.taken_from(layout_, r);
    workers_.share(layout_.blocks(), [&](int /*worker*/, Index job) {
      const int i = static_cast<int>(job);
      for (std::size_t c = 0; c < matrix_.rows[i].size(); ++c)
        subtract(transposed, i, c, low.size(i), x, &left[low.starts[i]], low.size());
    });
    solve_low(left);
    add_multiple(1, layout_.taken_from(low, left).data(), x.data(), std::ssize(x));
    return x;
  }

 private:
  double inner(const Numbers& a, const Numbers& b) const {
    if (units_.size() == 1) return dot(a, b);
    double sum = 0;
    for (std::size_t j = 0; j < units_.size(); ++j) {
      double own = 0;
      for (std::size_t i = j; i < a.size(); i += units_.size()) own += a[i] * b[i];
      sum += own / units_[j] / units_[j];
    }
    return sum;
  }

  double normalise(Numbers& v) const {
    const double length = std::sqrt(inner(v, v));
    for (double& entry : v) entry /= length > 0 ? length : 1;
    return length;
  }

  /// Dᵢ = Aᵢᵢ − Σ Aᵢⱼ Dⱼ⁻¹ Aⱼᵢ over the earlier j. It is exact along a stack of thin elements.
  void factor_incompletely() {
    std::vector<std::size_t> depths(layout_.blocks());
    for (int i = 0; i < layout_.blocks(); ++i) {
      for (const BlockMatrix::Entry& entry : matrix_.rows[i])
        depths[i] = std::max(depths[i], entry.column < i ? depths[entry.column] + 1 : 0);
      waves_.resize(std::max(waves_.size(), depths[i] + 1));
      waves_[depths[i]].push_back(i);
    }
    inverses_.resize(layout_.blocks());
    for (const std::vector<int>& wave : waves_)
      workers_.share(std::ssize(wave), [&](int /*worker*/, Index k) {
        inverses_[wave[k]] = incomplete_inverse(wave[k]);
      });
  }

  Dense incomplete_inverse(int i) const {
    const Index n = layout_.size(i), padded = round_up(n, grain);
    Dense d(padded, padded), half;
    for (const auto& [j, block] : matrix_.rows[i]) {
      if (j >= i) continue;
      const Dense& back = matrix_.at(j, i);
      const Index m = layout_.size(j);
      half.reshape(m, n);
      multiply<double>({inverses_[j][0], inverses_[j].stride(), back[0], back.stride(), half[0],
                        half.stride(), m, false},
                       m, n);
      multiply<double>(
          {block[0], block.stride(), half[0], half.stride(), d[0], d.stride(), m, true}, n, n);
    }
    for (Index r = 0; r < n; ++r) {
      for (Index c = 0; c < padded; ++c)
        d[r][c] = c < n ? matrix_.rows[i][0].values[r][c] - d[r][c] : 0;
    }
    invert(d, Numbers(padded).data());
    return d;
  }

  /// Takes from `y` the first `count` rows of entry c of block row i, times each vector of `x`.
  void subtract(bool transposed, int i, std::size_t c, Index count, const Numbers& x, double* y,
                Index stride) const {
    const auto& [j, block] = matrix_.rows[i][c];
    const Several all{std::ssize(x) / layout_.size(), layout_.size(), stride};
    const double* const from = &x[layout_.starts[j]];
    if (!rounded_.empty())
      return rounded_[i][1 + c].add(true, -1, from, y, all, layout_.size(j), count);
    add_applied(transposed, -1,
                transposed ? matrix_.at(j, i).part(0, 0, layout_.size(j), count)
                           : block.part(0, 0, count, layout_.size(j)),
                from, y, all);
  }

  /// x ← ((D + L) D⁻¹ (D + U))⁻¹ x.
  void smooth(bool transposed, Numbers& x) const {
    const Index size = layout_.size(), vectors = std::ssize(x) / size, count = std::ssize(waves_);
    for (Index step = 0; step < 2 * count; ++step) {
      const bool is_forward = step < count;
      const std::vector<int>& wave = waves_[is_forward ? step : 2 * count - 1 - step];
      workers_.share(std::ssize(wave), [&](int /*worker*/, Index k) {
        const int i = wave[k];
        const Index n = layout_.size(i);
        double* const own = &x[layout_.starts[i]];
        thread_local Numbers sum;
        sum.assign(vectors * n, 0);
        for (Index r = 0; r < vectors && is_forward; ++r)
          std::swap_ranges(own + r * size, own + r * size + n, &sum[r * n]);
        for (std::size_t c = 0; c < matrix_.rows[i].size(); ++c) {
          const int j = matrix_.rows[i][c].column;
          if (is_forward ? j < i : j > i) subtract(transposed, i, c, n, x, sum.data(), n);
        }
        rounded_.empty() ? add_applied(transposed, 1, inverses_[i].part(0, 0, n, n), sum.data(),
                                       own, {vectors, n, size})
                         : rounded_[i][0].add(true, 1, sum.data(), own, {vectors, n, size});
      });
    }
  }

  const BlockMatrix& matrix_;
  const Layout& layout_;
  Numbers units_;
  const Workers& workers_;
  BlockLu lu_;
  std::vector<std::vector<int>> waves_;  // blocks that depend only on those of earlier waves
  std::vector<Dense> inverses_;
  std::vector<std::vector<Compact>> rounded_;  // for each block: its inverse, and then its column
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
