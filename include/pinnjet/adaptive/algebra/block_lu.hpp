// The LU factors of a block matrix, by the multifrontal method in the order of minimum degree.
// That peels a graded mesh ring by ring, where a plane would cut through every ring.
//
// No rows are exchanged. That is safe for an elliptic operator, and for an indefinite one the
// caller's GMRES makes up for the growth.
#pragma once

#include <pinnjet/adaptive/algebra/block_matrix.hpp>

#include <algorithm>
#include <limits>
#include <set>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

class BlockLu {
 public:
  /// Works out the shapes, and allocates nothing large.
  BlockLu(const BlockMatrix& matrix, Layout layout)
      : layout(std::move(layout)), matrix_(&matrix), homes_(matrix.rows.size(), -1) {
    choose_fronts();
    for (int n = 0; n < std::ssize(fronts_); ++n) lay_out(n);
  }

  Layout layout;
  double bytes = 0, operations = 0;
  bool is_definite = true;  // all pivots are positive, so no entry has grown
  double least_pivot = 1;   // against the matrix's own diagonal

  void factor(const Workers& workers) {
    std::vector<Dense> scratch(workers.count());
    for (const std::vector<int>& level : levels_) {
      const bool is_few = std::ssize(level) < 2 * workers.count();
      std::vector<int> small;
      for (const int n : level) {
        if (fronts_[n].size < (is_few ? shared_front : slow_front)) {
          small.push_back(n);
        } else {
          eliminate(n, scratch[0], [&](Index jobs, const auto& job) { workers.share(jobs, job); });
        }
      }
      workers.share(
          std::ssize(small), [&](int worker, Index k) { eliminate(small[k], scratch[worker], {}); },
          operations > parallel_operations);
    }
    for (const Front& front : fronts_) {
      least_pivot = std::min(least_pivot, front.least_pivot);
      is_definite = is_definite && front.is_definite;
    }
  }

  /// After this only `solve_transposed` works.
  void round(const Workers& workers) {
    workers.share(std::ssize(fronts_), [&](int /*worker*/, Index n) {
      for (Panel& panel : fronts_[n].panels) {
        for (Compact* part : {&panel.inverse, &panel.right, &panel.below}) part->round();
      }
    });
  }

  /// x ← A⁻¹ x.
  void solve(Numbers& x) const {
    Numbers own, part;
    const auto exchange = [&](const Front& front, bool is_gather) {
      if (is_gather) own.assign(front.size, 0);
      for (const auto& [block, at] : front.blocks) {
        double *whole = &x[layout.starts[block]], *local = &own[at];
        std::copy_n(is_gather ? whole : local, layout.size(block), is_gather ? local : whole);
      }
    };
    const auto sweep = [&](const Front& front, bool is_forward) {
      exchange(front, true);
      for (std::size_t k = 0; k < front.panels.size(); ++k) {
        const Panel& panel = front.panels[is_forward ? k : front.panels.size() - 1 - k];
        double *const head = &own[panel.first], *const tail = head + panel.inverse.rows();
        if (!is_forward) {
          panel.right.add(false, 1, tail, head);
          continue;
        }
        part.assign(head, tail);
        std::fill(head, tail, 0.0);
        panel.inverse.add(false, 1, part.data(), head);
        panel.below.add(false, -1, head, tail);
      }
      exchange(front, false);
    };
    for (const Front& front : fronts_) sweep(front, true);
    for (std::size_t n = fronts_.size(); n-- > 0;) sweep(fronts_[n], false);
  }

  /// x ← A⁻ᵀ x, for any number of vectors one after another. The factors are read once for all, and
  /// that is most of the time.
  void solve_transposed(Numbers& x, const Workers& workers) const {
    constexpr double parallel_bytes = 4e5;
    for (int step = 0, count = static_cast<int>(levels_.size()); step < 2 * count; ++step) {
      const std::vector<int>& level = levels_[step < count ? step : 2 * count - 1 - step];
      workers.share(
          std::ssize(level),
          [&](int /*worker*/, Index k) {
            step < count ? forward(fronts_[level[k]], x) : backward(fronts_[level[k]], x);
          },
          bytes > parallel_bytes);
    }
  }

 private:
  static constexpr Index widest_panel = 128, band = 96;
  static constexpr Index shared_front = 400;  // large enough for all threads to work on
  static constexpr Index slow_front = 1500;   // too large to be done between two looks at the clock
  static constexpr double parallel_operations = 2e7;

  /// One step of block elimination: [D B; C E] becomes E + C `right`, where `right` = −D⁻¹ B.
  struct Panel {
    Index first;
    Compact inverse, right, below;
  };

  /// A dense matrix on the blocks that are eliminated together, and then on those beside them.
  struct Front {
    std::vector<std::pair<int, Index>> blocks;  // each with its place
    std::size_t own = 0;
    Index count = 0, size = 0;
    int level = 0;
    std::vector<int> children;
    std::vector<Panel> panels;
    std::vector<Index> places;  // in its parent, of the blocks beside its own
    Dense complement;
    mutable Dense loads;  // of the last transposed solve
    bool is_definite = true;
    double least_pivot = 1;
  };

  /// Takes the block with the fewest variables beside it, and with it each neighbour that brings
  /// few
  /// more. What is left beside them becomes a clique.
  void choose_fronts() {
    constexpr double few = 0.12;                          // of the front's size
    std::vector<std::vector<int>> beside(homes_.size());  // sorted, and each with itself
    std::vector<Index> degrees(homes_.size());
    std::set<std::pair<Index, int>> queue;
    const auto size_of = [&](const std::vector<int>& blocks) {
      Index sum = 0;
      for (const int j : blocks) sum += layout.size(j);
      return sum;
    };
    const auto united = [](const std::vector<int>& a, const std::vector<int>& b) {
      std::vector<int> both;
      std::set_union(a.begin(), a.end(), b.begin(), b.end(), std::back_inserter(both));
      return both;
    };
    for (int i = 0; i < std::ssize(beside); ++i) {
      for (const BlockMatrix::Entry& entry : matrix_->rows[i]) beside[i].push_back(entry.column);
      std::sort(beside[i].begin(), beside[i].end());
      queue.emplace(degrees[i] = size_of(beside[i]) - layout.size(i), i);
    }
    while (!queue.empty()) {
      Front& front = fronts_.emplace_back();
      std::vector<int> clique = beside[queue.begin()->second];
      const auto most = static_cast<Index>((1 + few) * static_cast<double>(size_of(clique)));
      for (const int i : std::vector(clique)) {
        queue.erase({degrees[i], i});
        std::vector<int> larger =
            degrees[i] + layout.size(i) <= most ? united(clique, beside[i]) : std::vector<int>();
        if (larger.empty() || size_of(larger) > most) continue;
        clique.swap(larger);
        homes_[i] = static_cast<int>(fronts_.size()) - 1;
        front.blocks.emplace_back(i, 0);
      }
      front.own = front.blocks.size();
      const auto is_gone = [&](int j) { return homes_[j] >= 0; };
      std::erase_if(clique, is_gone);
      for (const int i : clique) {
        front.blocks.emplace_back(i, 0);
        std::erase_if(beside[i] = united(beside[i], clique), is_gone);
        queue.erase({degrees[i], i});
        queue.emplace(degrees[i] = size_of(beside[i]) - layout.size(i), i);
      }
    }
  }

  void lay_out(int n) {
    Front& front = fronts_[n];
    Index next = 0;
    int parent = std::numeric_limits<int>::max();
    for (std::size_t k = 0; k < front.blocks.size(); ++k) {
      auto& [i, at] = front.blocks[k];
      at = std::exchange(next, next + layout.size(i));
      if (k + 1 == front.own) front.count = next = round_up(next, grain);
      if (k >= front.own) parent = std::min(parent, homes_[i]);
    }
    front.size = round_up(next, grain);
    if (front.own < front.blocks.size()) {
      fronts_[parent].children.push_back(n);
      fronts_[parent].level = std::max(fronts_[parent].level, front.level + 1);
    }
    levels_.resize(std::max<std::size_t>(levels_.size(), front.level + 1));
    levels_[front.level].push_back(n);
    const auto size = static_cast<double>(front.size),
               rest = size - static_cast<double>(front.count);
    operations += 2 * (size * size * size - rest * rest * rest) / 3;
    bytes +=
        sizeof(double) * (size * size - rest * rest + std::max(size * size - largest_, 0.0) * 3);
    largest_ = std::max(largest_, size * size);
  }

  /// Gathers a front from the matrix and from its children's Schur complements.
  void assemble(int n, Dense& f) {
    const Front& front = fronts_[n];
    f.reset(front.size, front.size);
    const auto place = [&](int block) {
      const auto is_it = [&](const auto& entry) { return entry.first == block; };
      return std::find_if(front.blocks.begin(), front.blocks.end(), is_it)->second;
    };
    const auto add = [&](int i, int j) {
      const Dense& block = matrix_->at(i, j);
      const Index row = place(i), column = place(j);
      for (Index r = 0; r < layout.size(i); ++r)
        std::copy_n(block[r], layout.size(j), f[row + r] + column);
    };
    for (std::size_t k = 0; k < front.own; ++k) {
      const int i = front.blocks[k].first;
      for (const BlockMatrix::Entry& entry : matrix_->rows[i]) {
        if (homes_[entry.column] >= n) add(i, entry.column);
        if (homes_[entry.column] > n) add(entry.column, i);
      }
    }
    for (const int c : front.children) {
      Front& child = fronts_[c];
      const std::span passed = std::span(child.blocks).subspan(child.own);
      std::vector<Index>& places = child.places;
      for (const auto& [block, at] : passed) places.push_back(place(block));
      for (std::size_t k = 0; k < passed.size(); ++k) {
        for (Index r = 0; r < layout.size(passed[k].first); ++r) {
          const double* const from = child.complement[passed[k].second - child.count + r];
          for (std::size_t l = 0; l < passed.size(); ++l)
            add_multiple(1, from + (passed[l].second - child.count), f[places[k] + r] + places[l],
                         layout.size(passed[l].first));
        }
      }
      child.complement = {};
    }
  }

  /// Copies the first `count` blocks of a front from the vectors to its loads, or back.
  void exchange(const Front& front, std::size_t count, bool is_gather, Numbers& x) const {
    for (Index r = 0; r < front.loads.rows(); ++r) {
      for (const auto& [block, at] : std::span(front.blocks).first(count)) {
        double *whole = &x[r * layout.size() + layout.starts[block]], *local = front.loads[r] + at;
        std::copy_n(is_gather ? whole : local, layout.size(block), is_gather ? local : whole);
      }
    }
  }

  void forward(const Front& front, Numbers& x) const {
    Dense& loads = front.loads;
    loads.reset(std::ssize(x) / layout.size(), front.size);
    exchange(front, front.own, true, x);
    for (const int c : front.children) {
      const Front& child = fronts_[c];
      for (Index r = 0; r < loads.rows(); ++r) {
        for (std::size_t k = 0; k < child.places.size(); ++k) {
          const auto [block, at] = child.blocks[child.own + k];
          add_multiple(1, child.loads[r] + at, loads[r] + child.places[k], layout.size(block));
        }
      }
    }
    for (const Panel& panel : front.panels) {
      const Index width = panel.inverse.rows();
      panel.right.add(true, 1, loads[0] + panel.first, loads[0] + panel.first + width,
                      {loads.rows(), loads.stride(), loads.stride()});
    }
  }

  void backward(const Front& front, Numbers& x) const {
    const Dense& loads = front.loads;
    for (Index r = 0; r < loads.rows(); ++r) {
      for (const auto& [block, at] : std::span(front.blocks).subspan(front.own))
        std::copy_n(&x[r * layout.size() + layout.starts[block]], layout.size(block),
                    loads[r] + at);
    }
    thread_local Dense heads;
    heads.reshape(loads.rows(), widest_panel + grain);
    for (auto panel = front.panels.rbegin(); panel != front.panels.rend(); ++panel) {
      const Index width = panel->inverse.rows();
      double* const head = loads[0] + panel->first;
      panel->below.add(true, -1, head + width, head,
                       {loads.rows(), loads.stride(), loads.stride()});
      for (Index r = 0; r < loads.rows(); ++r) {
        std::copy_n(loads[r] + panel->first, width, heads[r]);
        std::fill_n(loads[r] + panel->first, width, 0.0);
      }
      panel->inverse.add(true, 1, heads[0], head, {loads.rows(), heads.stride(), loads.stride()});
    }
    exchange(front, front.own, false, x);
  }

  static Dense copy_of(const Block<double>& block) {
    Dense copy;
    copy.reshape(block.rows, block.points);
    for (Index r = 0; r < block.rows; ++r) std::copy_n(block.at(r, 0), block.points, copy[r]);
    return copy;
  }

  void eliminate(int n, Dense& f, const Share& share) {
    Front& front = fronts_[n];
    assemble(n, f);
    const auto in_bands = [&](Index size, const std::function<void(Index, Index)>& work) {
      const auto job = [&](int /*worker*/, Index k) {
        work(k * band, std::min(band, size - k * band));
      };
      if (share) return share(ceil_div(size, band), job);
      for (Index k = 0; k < ceil_div(size, band); ++k) job(0, k);
    };
    Numbers pivots(front.count);
    const Index step =
        round_up(ceil_div(front.count, ceil_div(front.count + 1, widest_panel + 1)), grain);
    for (Index first = 0; first < front.count; first += step) {
      const Index width = std::min(step, front.count - first), end = first + width,
                  rest = front.size - end;
      Dense inverse = copy_of(f.part(first, first, width, width)),
            below = copy_of(f.part(end, first, rest, width)), right;
      invert(inverse, &pivots[first]);
      Dense minus(width, width);
      for (Index r = 0; r < width; ++r) add_multiple(-1, inverse[r], minus[r], width);

      right.reshape(width, rest);
      in_bands(rest, [&](Index column, Index count) {
        multiply<double>({minus[0], minus.stride(), f[first] + end + column, f.stride(),
                          right[0] + column, right.stride(), width, false},
                         width, count);
      });
      in_bands(rest, [&](Index row, Index count) {
        multiply<double>({below[row], below.stride(), right[0], right.stride(), f[end + row] + end,
                          f.stride(), width, true},
                         count, rest);
      });
      front.panels.push_back({first, std::move(inverse), std::move(right), std::move(below)});
    }
    front.complement = copy_of(
        f.part(front.count, front.count, front.size - front.count, front.size - front.count));
    for (std::size_t k = 0; k < front.own; ++k) {
      const auto [i, at] = front.blocks[k];
      for (Index r = 0; r < layout.size(i); ++r) {
        const double ratio = std::abs(pivots[at + r] / matrix_->rows[i][0].values[r][r]);
        front.is_definite = front.is_definite && pivots[at + r] > 0;
        front.least_pivot = std::min(front.least_pivot, pivots[at + r] == 0 ? 0
                                                        : is_finite(ratio)  ? ratio
                                                                            : 1);
      }
    }
  }

  const BlockMatrix* matrix_;

  std::vector<Front> fronts_;
  std::vector<int> homes_;  // for each block, the front that eliminates it
  std::vector<std::vector<int>> levels_;
  double largest_ = 0;  // of the fronts' entries
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
