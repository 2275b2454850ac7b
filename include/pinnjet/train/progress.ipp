// The definitions for progress.hpp.
#pragma once

#include <pinnjet/train/progress.hpp>

#include <algorithm>
#include <chrono>
#include <cstdio>

namespace pinnjet {
namespace detail {

inline std::string duration_text(double seconds) {
  const auto whole = std::llround(std::min(seconds, 1e12));
  if (whole < 100) return text(whole, " s");
  if (whole < 6000) return text(whole / 60, " min ", whole % 60, " s");
  return text(whole / 3600, " h ", whole / 60 % 60, " min");
}

inline double wait_of(const Progress& progress) {
  return progress.interval > 0 ? progress.interval : progress.clock.terminal ? 0.2 : 5;
}

}  // namespace detail

PINNJET_COLD PINNJET_API void Progress::start(Training& training) {
  detail::require(out != nullptr, "Progress: out is null");
  clock = {.terminal = isatty(fileno(out)) != 0};
  if (ranks().is_root()) std::fprintf(out, "pinnjet: %s\n", training.description().c_str());
  training.process_.on_progress = [this, &training](const std::string& news) {
    const auto now = std::chrono::steady_clock::now();
    if (std::chrono::duration<double>(now - clock.shown).count() < detail::wait_of(*this)) return;
    clock.shown = now;
    std::fprintf(out, "pass %td  %s%s", training.step() + 1, news.c_str(),
                 clock.terminal ? "\033[K\r" : "\n");
    std::fflush(out);
  };
}

PINNJET_API bool Progress::due(Index /*step*/) const {
  const std::chrono::duration<double> since = std::chrono::steady_clock::now() - clock.shown;
  return !clock.started || (clock.each_step && interval == 0) ||
         since.count() >= detail::wait_of(*this);
}

PINNJET_COLD PINNJET_API void Progress::operator()(Training& training) {
  clock.shown = std::chrono::steady_clock::now();
  if (!clock.started) {
    clock = {clock.shown, training.step(), training.seconds(), true, clock.terminal};
  }
  if (!ranks().is_root()) return;
  const TrainOptions& options = training.options();
  std::string left;
  if (const Index done = training.step() - clock.first_step;
      done > 0 && (options.steps < unlimited || options.seconds)) {
    const double pace = (training.seconds() - clock.first_seconds) / static_cast<double>(done);
    double seconds = pace * static_cast<double>(options.steps - training.step());
    if (options.seconds) seconds = std::min(seconds, *options.seconds - training.seconds());
    left = "  " + detail::duration_text(std::max(seconds, 0.0)) + " left";
  }
  if (const std::string status = training.process_.status(); !status.empty()) {
    std::fprintf(out, "pass %td  %s  %.2f s\n", training.step(), status.c_str(),
                 training.seconds());
    std::fflush(out);
    clock.each_step = true;
    return;
  }
  const std::string all = options.steps == unlimited ? "" : detail::text("/", options.steps);
  std::fprintf(out, "%sstep %td%s  loss %.3e%s%s", clock.terminal ? "\r" : "", training.step(),
               all.c_str(), training.loss(), left.c_str(), clock.terminal ? "\033[K" : "\n");
  std::fflush(out);
}

PINNJET_COLD PINNJET_API void Progress::finish(Training& training, const Report& report) const {
  if (!ranks().is_root()) return;
  if (const std::string status = training.process_.status(); !status.empty()) {
    std::fprintf(out, "%s after %td passes in %.2f s: %s\n", status.c_str(), report.steps,
                 report.seconds, report.message.c_str());
    std::fflush(out);
    return;
  }
  std::fprintf(out, "%sloss %.3e after %td steps in %.1f s", clock.terminal ? "\r\033[K" : "",
               report.loss, report.steps, report.seconds);
  if (report.ms_per_step > 0) std::fprintf(out, " (%.3g ms a step)", report.ms_per_step);
  std::fprintf(out, ": %s\n", report.message.c_str());
  for (const TermLoss& term : report.terms) {
    std::fprintf(out, "  %-16s %10.3e", term.name.c_str(), term.loss);
    if (term.fresh) std::fprintf(out, "  on fresh points %10.3e", *term.fresh);
    if (term.weight != 1) std::fprintf(out, "  weight %.3g", term.weight);
    std::fputc('\n', out);
  }
  std::fflush(out);
}

}  // namespace pinnjet
