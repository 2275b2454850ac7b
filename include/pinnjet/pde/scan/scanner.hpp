// The search for narrow features in a term's data, apart from any fit.
//
// A function is sampled along the runs of a lattice. Where it is smooth at their spacing, its
// differences fall fast with their order. Where the eighth is as large as the fourth, there is a
// jump, a kink, or a bump no more than a few steps wide.
#pragma once

#include <pinnjet/backend/cpu/cpu.hpp>
#include <pinnjet/pde/scan/frozen_residual.hpp>
#include <pinnjet/pde/scan/lattice.hpp>

#include <algorithm>
#include <atomic>
#include <functional>
#include <span>
#include <thread>
#include <utility>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA {

/// A stencil on which a function is not smooth.
struct Hit {
  scan::Run stencil;
  int column;
  double size;  // about the height of the feature
};

struct ScanResult {
  std::vector<Hit> hits;           // the largest first, each against its column's variation
  std::vector<double> variations;  // of each column: its mean distance from its mean
};

/// A function on a unit cube, in three stages of which only the second must keep to one thread.
struct ScannedFunction {
  int parameters, columns;
  std::function<void(Samples&)> place, tabulate, evaluate;
  bool is_wall = false;  // which may be one of many small facets
};

class Scanner {
 public:
  /// Once `is_late` says so, a scan returns what it has found.
  Scanner(const Cpu& cpu, std::function<bool()> is_late)
      : cpu_(cpu), is_late_(std::move(is_late)) {}

  /// `widths` are the domain's.
  ScanResult operator()(const FrozenResidual& term, const scan::Chart& chart,
                        const scan::Tuple& widths) const {
    ScanResult result = (*this)(
        {chart.parameters(), term.columns(), [&](Samples& samples) { term.place(chart, samples); },
         [&](Samples& samples) { term.tabulate(samples); },
         [&](Samples& samples) { term.evaluate(samples); }, chart.parameters() < chart.dimension()},
        chart.share(widths));
    if (!result.hits.empty()) drop_rounding(term, chart, result);
    return result;
  }

  ScanResult operator()(const ScannedFunction& function, double share) const {
    ScanResult result{{}, std::vector<double>(function.columns)};
    std::vector<Job> jobs(3 * jobs_in_round);
    const std::vector<scan::Lattice> lattices =
        scan::lattices_for(function.parameters, share, function.is_wall);
    for (const scan::Lattice& lattice : lattices) {
      Found found{.variations = std::vector<double>(function.columns)};
      sweep(function, lattice.runs(), jobs, found);
      for (int j = 0; j < function.columns; ++j) {
        result.variations[j] =
            std::max(result.variations[j], found.variations[j] / static_cast<double>(lattice.size));
      }
      sweep(function, std::exchange(found.left_over, {}), jobs, found);
      // What a coarse lattice finds all over is an oscillation, which any solver's points meet.
      if (&lattice != lattices.data() && 4 * window * std::ssize(found.hits) > lattice.size)
        continue;
      result.hits.insert(result.hits.end(), found.hits.begin(), found.hits.end());
    }
    const auto height = [&](const Hit& hit) {
      return hit.size / std::max(result.variations[hit.column], 1e-300);
    };
    std::erase_if(result.hits, [&](const Hit& hit) { return height(hit) < least_height; });
    std::stable_sort(result.hits.begin(), result.hits.end(),
                     [&](const Hit& a, const Hit& b) { return height(a) > height(b); });
    return result;
  }

 private:
  static constexpr Index stencil = 9;
  static constexpr Index window = 16;  // stencils in a row, of which the roughest is kept
  static constexpr Index job_size = 2048, jobs_in_round = 12;  // so that a round stays in cache
  static constexpr double least_height = 1e-6;  // above the noise of data in single precision
  static constexpr double rounding = 1e-12;     // what an eighth difference makes of a few ulps
  static constexpr double slow_decay = 0.25;    // a sine with nine points a period has this ratio

  struct Found {
    std::vector<Hit> hits{};
    std::vector<double> variations{};    // times the number of points
    std::vector<scan::Run> left_over{};  // a stencil for each point that was in none
  };

  struct Job {
    std::vector<scan::Run> runs;
    Samples samples;
    std::vector<double> excess;
    Found found;
  };

  /// A formula that vanishes on a curved wall leaves only its rounding there. Unlike any feature,
  /// that differs between points that are all but the same. Data that hardly leave the solution's
  /// level are a staircase of its last digit, which the residual bares by taking that level away.
  PINNJET_COLD static void drop_rounding(const FrozenResidual& term, const scan::Chart& chart,
                                         ScanResult& result) {
    constexpr Index pairs = 256;
    constexpr double apart = 1e-12, rare = 8;  // the largest rounding, against that of so few pairs
    constexpr double last_digit = 1e-15, nudge = 1e-3;  // so wide that a switch makes little of it
    Samples samples{Matrix(2 * pairs, chart.parameters())};
    Random random;
    for (Index i = 0; i < samples.u.size(); ++i)
      samples.u(i) = i % 2 == 0 ? random.uniform(apart, 1) : samples.u(i - 1) - apart;
    term.sample(chart, samples);
    const Matrix values = samples.values;
    for (double& input : samples.inputs) input *= 1 + nudge;
    term.evaluate(samples);
    std::vector<double> noise(term.columns());
    for (Index i = 0; i < values.size(); i += 2) {
      double& own = noise[i / (2 * pairs)];
      own = std::max(own, std::abs(values(i) - values(i + 1)));
      const double of_level = last_digit / nudge * std::abs(samples.values(i) - values(i));
      if (is_finite(of_level)) own = std::max(own, of_level);
    }
    std::erase_if(result.hits, [&](const Hit& hit) { return hit.size < rare * noise[hit.column]; });
  }

  /// Three rounds are in hand at once. While the caller's thread runs the user's functions on one,
  /// the others place the next and analyse the last.
  void sweep(const ScannedFunction& function, std::vector<scan::Run> runs, std::vector<Job>& jobs,
             Found& found) const {
    auto run = runs.begin();
    std::span<Job> placed, tabulated;
    for (Index round = 0;
         (run != runs.end() || !placed.empty() || !tabulated.empty()) && !is_late_(); ++round) {
      Job* const first = &jobs[round % 3 * jobs_in_round];
      std::size_t count = 0;
      for (; count < jobs_in_round && run != runs.end(); ++count)
        first[count].runs = take(run, runs.end());
      const std::span<Job> next(first, count);
      overlap(
          [&] {
            for (Job& job : placed) function.tabulate(job.samples);
          },
          next.size() + tabulated.size(),
          [&](std::size_t j) {
            j < count ? place(function, next[j]) : analyse(function, tabulated[j - count]);
          });
      for (const Job& job : std::exchange(tabulated, std::exchange(placed, next))) {
        const Found& own = job.found;
        found.hits.insert(found.hits.end(), own.hits.begin(), own.hits.end());
        found.left_over.insert(found.left_over.end(), own.left_over.begin(), own.left_over.end());
        for (int c = 0; c < function.columns; ++c) found.variations[c] += own.variations[c];
      }
    }
  }

  /// The runs of one job. What is left of the last one overlaps it by a stencil.
  static std::vector<scan::Run> take(std::vector<scan::Run>::iterator& run,
                                     std::vector<scan::Run>::iterator end) {
    std::vector<scan::Run> own;
    for (Index room = job_size; room > 2 * stencil && run != end;) {
      const Index taken = run->count > room + stencil ? room : run->count;
      own.push_back({run->start, run->step, taken});
      room -= taken;
      const Index passed = taken - (stencil - 1);
      if (taken < run->count) {
        *run = {run->at(passed), run->step, run->count - passed};
      } else {
        ++run;
      }
    }
    return own;
  }

  /// Runs `serial` on this thread, and the jobs on any.
  void overlap(const std::function<void()>& serial, std::size_t jobs,
               const std::function<void(std::size_t)>& work) const {
    std::atomic<std::size_t> next = 0;
    bool is_done = false;
    cpu_.on_workers([&, caller = std::this_thread::get_id()](int /*worker*/) {
      if (std::this_thread::get_id() == caller && !std::exchange(is_done, true)) serial();
      for (std::size_t job = next++; job < jobs; job = next++) work(job);
    });
    if (!is_done) serial();
  }

  static void place(const ScannedFunction& function, Job& job) {
    Index count = 0;
    for (const scan::Run& run : job.runs) count += run.count;
    job.samples.u.resize(count, function.parameters);
    double* u = job.samples.u.data();
    for (int k = 0; k < function.parameters; ++k) {
      for (const scan::Run& run : job.runs) {
        const double start = run.start[k], step = run.step[k];
        for (int i = 0; i < run.count; ++i) *u++ = start + i * step;
      }
    }
    function.place(job.samples);
  }

  static void analyse(const ScannedFunction& function, Job& job) {
    function.evaluate(job.samples);
    const Samples& samples = job.samples;
    job.found = {.variations = std::vector<double>(function.columns)};
    std::vector<std::pair<Index, scan::Run>> stretches;  // inside the region, with their first rows
    Index first = 0;
    for (const scan::Run& run : job.runs) {
      const char* const inside = &samples.inside[first];
      const char* const stop = inside + run.count;
      for (const char* begin = std::find(inside, stop, 1); begin != stop;) {
        const auto* end = static_cast<const char*>(std::memchr(begin, 0, stop - begin));
        if (end == nullptr) end = stop;
        const scan::Run stretch{run.at(begin - inside), run.step, end - begin};
        if (stretch.count >= stencil) stretches.emplace_back(first + (begin - inside), stretch);
        for (Index i = 0; stretch.count < stencil && i < stretch.count; ++i)
          job.found.left_over.push_back(inwards_from(stretch.at(i), run.step));
        begin = std::find(end, stop, 1);
      }
      first += run.count;
    }
    for (int column = 0; column < function.columns; ++column) {
      const double* const values = &samples.values(0, column);
      job.found.variations[column] = variation(values, first);
      job.excess.resize(first);
      for (const auto& [row, stretch] : stretches) add_hits(values + row, stretch, column, job);
    }
  }

  /// Half as long as a lattice's stencil, and towards the middle of the cube.
  static scan::Run inwards_from(const scan::Tuple& u, scan::Tuple step) {
    for (int k = 0; k < scan::most_axes; ++k) step[k] *= u[k] < 0.5 ? 0.5 : -0.5;
    return {u, step, stencil};
  }

  /// From every eighth value, times their number.
  static double variation(const double* values, Index count) {
    double mean = 0, sum = 0;
    for (Index i = 0; i < count; i += 8) mean += values[i] - values[0];
    mean = values[0] + mean / static_cast<double>(ceil_div(count, 8));
    for (Index i = 0; i < count; i += 8) sum += std::abs(values[i] - mean);
    return is_finite(sum) ? 8 * sum : 0;
  }

  /// By how much the eighth difference of the stencil at `f` exceeds that of a smooth function.
  template <class V>
  PINNJET_INLINE static V excess_at(const double* f) {
    using std::abs;
    V v[stencil], fourth[5];
    PINNJET_UNROLL
    for (int i = 0; i < stencil; ++i) std::memcpy(v + i, f + i, sizeof(V));
    const auto difference = [](const V* w) { return (w[0] + w[4]) - 4 * (w[1] + w[3]) + 6 * w[2]; };
    PINNJET_UNROLL
    for (int i = 0; i < 5; ++i) fourth[i] = difference(v + i);
    const V largest = at_least(at_least(abs(fourth[0]), abs(fourth[2])), abs(fourth[4]));
    return abs(difference(fourth)) - slow_decay * largest - rounding * (abs(v[0]) + abs(v[8]));
  }

  static void add_hits(const double* values, const scan::Run& run, int column, Job& job) {
    using Lanes = Pack<double>;
    constexpr Index lanes = pack_width<double>;
    constexpr double central_weight = 70;  // of an eighth difference
    const Index count = run.count - (stencil - 1), whole = count / lanes * lanes;
    double* const excess = job.excess.data();
    Lanes most = 0;
    for (Index i = 0; i < whole; i += lanes) {
      const auto own = excess_at<Lanes>(values + i);
      store(excess + i, own);
      most = select(own > most, own, most);
    }
    std::array<double, lanes> peaks{};
    store(peaks.data(), most);
    for (Index i = whole; i < count; ++i) {
      excess[i] = excess_at<double>(values + i);
      peaks[0] = std::max(peaks[0], excess[i]);
    }
    if (*std::max_element(peaks.begin(), peaks.end()) <= 0) return;
    for (Index begin = 0; begin < count; begin += window) {
      Hit hit{{}, column, 0};
      for (Index i = begin; i < std::min(begin + window, count); ++i) {
        if (is_finite(excess[i]) && excess[i] > central_weight * hit.size)
          hit = {{run.at(i), run.step, stencil}, column, excess[i] / central_weight};
      }
      if (hit.size > 0) job.found.hits.push_back(hit);
    }
  }

  const Cpu& cpu_;
  std::function<bool()> is_late_;
};

/// Points on and around the narrow features of a term's data, the largest feature first, and with
/// normals on a boundary. There are none for a term that reads neither coordinates nor data.
PINNJET_COLD inline Points points_on_features(const FrozenResidual& term, const Scanner& scanner,
                                              const scan::Tuple& widths, Index most) {
  std::vector<std::pair<scan::Tuple, scan::Tuple>> found;
  for (const scan::Chart& chart : scan::charts_of(term.term().spec.sampler)) {
    if (!term.varies(chart)) continue;
    for (const Hit& hit : scanner(term, chart, widths).hits) {
      for (Index i = 0; i < hit.stencil.count && std::ssize(found) < most; ++i) {
        auto& [x, normal] = found.emplace_back();
        if (!chart.place(hit.stencil.at(i), x, normal)) found.pop_back();
      }
    }
  }
  const TileRows& rows = term.rows();
  Points points(Matrix(std::ssize(found), rows.dimension),
                Matrix(rows.normals > 0 ? std::ssize(found) : 0, rows.normals));
  for (Index i = 0; i < points.size(); ++i) {
    for (int a = 0; a < rows.dimension; ++a) points.coordinates(i, a) = found[i].first[a];
    for (int a = 0; a < rows.normals; ++a) points.normals(i, a) = found[i].second[a];
  }
  return points;
}

}  // namespace pinnjet::detail::inline PINNJET_ISA
