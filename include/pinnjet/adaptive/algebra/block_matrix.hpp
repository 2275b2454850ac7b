// A sparse matrix of dense blocks, with a block row for each element of a mesh.
#pragma once

#include <pinnjet/adaptive/algebra/compact.hpp>

#include <algorithm>
#include <numeric>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// How many of each element's variables count, and where they start in a vector. An element's modes
/// are in order of degree, so its leading ones make a coarser space.
struct Layout {
  std::vector<Index> starts{0};

  int blocks() const { return static_cast<int>(starts.size()) - 1; }
  Index size() const { return starts.back(); }
  Index size(int block) const { return starts[block + 1] - starts[block]; }
  void append(Index count) { starts.push_back(size() + count); }

  /// Vectors of another layout, one after another, cut short or filled with zeros.
  Numbers taken_from(const Layout& other, const Numbers& x) const {
    const Index count = std::ssize(x) / other.size();
    Numbers own(count * size());
    for (Index r = 0; r < count; ++r) {
      for (int k = 0; k < blocks(); ++k)
        std::copy_n(&x[r * other.size() + other.starts[k]], std::min(size(k), other.size(k)),
                    &own[r * size() + starts[k]]);
    }
    return own;
  }
};

/// Its pattern is symmetric, and each row's first block is the one on the diagonal.
struct BlockMatrix {
  struct Entry {
    int column;
    Dense values{};
  };
  std::vector<std::vector<Entry>> rows;

  const Dense& at(int row, int column) const {
    const auto is_it = [&](const Entry& entry) { return entry.column == column; };
    return std::find_if(rows[row].begin(), rows[row].end(), is_it)->values;
  }

  /// Adds factor · (block (i, j) of the matrix or its transpose) · x to y, within a layout.
  void add_block(const Layout& layout, bool transposed, int i, int j, double factor,
                 const double* x, double* y) const {
    if (transposed) std::swap(i, j);
    add_applied(transposed, factor, at(i, j).part(0, 0, layout.size(i), layout.size(j)), x, y);
  }

  double entries(const Layout& layout) const {
    double count = 0;
    for (int i = 0; i < layout.blocks(); ++i) {
      for (const Entry& entry : rows[i])
        count += static_cast<double>(layout.size(i) * layout.size(entry.column));
    }
    return count;
  }

  Numbers times(const Layout& layout, bool transposed, const Numbers& x,
                const Workers& workers) const {
    Numbers y(x.size());
    workers.share(
        layout.blocks(),
        [&](int /*worker*/, Index i) {
          for (const Entry& entry : rows[i])
            add_block(layout, transposed, static_cast<int>(i), entry.column, 1,
                      &x[layout.starts[entry.column]], &y[layout.starts[i]]);
        },
        layout.size() > 10 * threshold::parallel_weights);
    return y;
  }
};

/// Inverts a square matrix of whole grains in place, by Gauss and Jordan with no exchanges, and
/// writes its pivots. A zero pivot holds its variable at zero.
inline void invert(const Dense& a, double* pivots) {
  const Index n = a.rows();
  Dense column(n, grain), row(grain, n);
  for (Index first = 0; first < n; first += grain) {
    for (Index i = 0; i < n; ++i) {
      const bool is_own = i >= first && i < first + grain;
      for (Index j = 0; j < grain; ++j)
        column[i][j] = is_own ? 0 : -std::exchange(a[i][first + j], 0);
    }
    for (Index k = first; k < first + grain; ++k) {
      const double pivot = pivots[k] = std::exchange(a[k][k], 1);
      double* const scaled = row[k - first];
      std::fill_n(scaled, n, 0.0);
      add_multiple(pivot != 0 ? 1 / pivot : 0, a[k], scaled, n);
      std::copy_n(scaled, n, a[k]);
      for (Index i = first; i < first + grain; ++i) {
        if (i != k) add_multiple(-std::exchange(a[i][k], 0), scaled, a[i], n);
      }
    }
    for (Index k = 0; k < grain; ++k) std::copy_n(a[first + k], n, row[k]);
    multiply<double>(
        {column[0], column.stride(), row[0], row.stride(), a[0], a.stride(), grain, true}, n, n);
  }
}

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
