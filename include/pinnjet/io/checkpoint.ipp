// The definitions for checkpoint.hpp.
#pragma once

#include <pinnjet/io/checkpoint.hpp>

#include <atomic>
#include <chrono>
#include <map>
#include <mutex>

namespace pinnjet {
namespace detail {

PINNJET_API void write_state(const std::filesystem::path& path, State state) {
  state.texts["pinnjet_format"] = checkpoint_version;
  if (ranks().is_root()) io::write_safetensors(path, state);
}

/// While one lives, SIGINT and SIGTERM set `interrupted()`. A second request of a kind ends the
/// program.
class Interrupts {
 public:
  Interrupts() {
    if (users_++ > 0) return;
    for (auto& first : first_seen_) first = never;
    struct sigaction action {};
    action.sa_handler = handle;
    action.sa_flags = SA_RESTART;
    sigaction(SIGINT, &action, &on_interrupt_);
    sigaction(SIGTERM, &action, &on_termination_);
  }
  ~Interrupts() {
    if (--users_ > 0) return;
    sigaction(SIGINT, &on_interrupt_, nullptr);
    sigaction(SIGTERM, &on_termination_, nullptr);
  }
  Interrupts(const Interrupts&) = delete;
  Interrupts& operator=(const Interrupts&) = delete;

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr Clock::duration never = Clock::duration::min();
  static_assert(std::atomic<Clock::duration>::is_always_lock_free, "a signal handler writes one");

  /// One request may come as several signals: `timeout` sends one to the process and one to its
  /// group, and a wrapper passes on what the terminal has sent to both. They are this close.
  static constexpr std::chrono::seconds same_request{1};

  static void handle(int signal) {
    const Clock::duration now = Clock::now().time_since_epoch();
    Clock::duration first = never;
    if (first_seen_[signal == SIGINT ? 0 : 1].compare_exchange_strong(first, now)) {
      interrupt_seen = true;
    } else if (now - first > same_request) {
      std::signal(signal, SIG_DFL);
      std::raise(signal);
    }
  }

  static inline std::atomic<Clock::duration> first_seen_[2];
  static inline std::atomic<int> users_ = 0;
  static inline struct sigaction on_interrupt_ {};
  static inline struct sigaction on_termination_ {};
};

/// The runs of this process that ended before their limits did: by a callback, or because the
/// optimiser could go no further. Resumed, such a run would go on, which suits one that was paused.
/// But after an interrupt, later stages rest on its weights. So an interrupt writes into its file
/// how it ended, and the next run from that file ends so again without a step.
class EarlyEnds {
 public:
  static void record(const std::filesystem::path& path, const Report& report) {
    const bool early = report.reason != Stop::steps && report.reason != Stop::seconds &&
                       !report.message.starts_with("interrupted");
    const std::lock_guard lock(guard_);
    const std::filesystem::path file = std::filesystem::absolute(path).lexically_normal();
    ends_.erase(file);
    if (early) ends_[file] = {report.reason, report.message, report.steps};
  }

  static void mark_files() {
    const std::lock_guard lock(guard_);
    for (const auto& [file, end] : std::exchange(ends_, {})) {
      if (!ranks().is_root() || !std::filesystem::exists(file)) continue;
      State state = io::read_safetensors(file);
      End mark = end;
      visit(StateVisitor::saving_to(state), mark);
      state.texts["ended.message"] = end.message;
      write_state(file, std::move(state));
    }
  }

  /// After `training` has restored `state`.
  static void repeat(const State& state, Training& training) {
    const auto message = state.texts.find("ended.message");
    if (message == state.texts.end()) return;
    End end{};
    visit(StateVisitor::loading_from(state), end);
    // Any other end is a claim about the equations, and the run will find it again if it holds.
    if (end.reason != Stop::requested && !ResidualSignatures::are_in(state)) return;
    if (end.step == training.step()) conclude(training, end.reason, message->second);
  }

 private:
  struct End {
    Stop reason;
    std::string message;
    Index step;
  };

  static void visit(const StateVisitor& visitor, End& end) {
    visitor.scalar("ended.reason", end.reason);
    visitor.scalar("ended.step", end.step);
  }

  static inline std::mutex guard_;
  static inline std::map<std::filesystem::path, End> ends_;
};

}  // namespace detail

namespace io {

PINNJET_API void Checkpoint::start(Training& training) const {
  detail::require(!path.empty(), "Checkpoint: the path is empty");
  detail::require_at_least("Checkpoint: every", every, 1);
  // A path that cannot be written is found now, and an old file is left as it is.
  if (ranks().is_root()) detail::formats::AtomicFile probe(path);
  if (resume && std::filesystem::exists(path)) {
    detail::read_state(path, [&](const State& state) {
      training.restore(state);
      detail::EarlyEnds::repeat(state, training);
    });
  }
  if (on_interrupt) training.hold(std::make_shared<detail::Interrupts>());
}

PINNJET_API void Checkpoint::operator()(Training& training) const {
  if (interrupted()) {
    training.stop("interrupted; saved to " + path.string());
  } else {
    detail::write_state(path, training.save());
  }
}

PINNJET_API void Checkpoint::finish(Training& training, const Report& report) const {
  if (report.reason == Stop::non_finite) return;
  detail::write_state(path, training.save());
  detail::EarlyEnds::record(path, report);
  if (!interrupted()) return;
  detail::EarlyEnds::mark_files();
  detail::interrupted_run = identify(training.options());
}

PINNJET_API std::size_t Checkpoint::identify(const TrainOptions& options) const {
  return std::hash<std::string>{}(detail::text(
      path, options.steps, " ", options.seconds.value_or(0), " ", options.target_loss.value_or(0)));
}

}  // namespace io
}  // namespace pinnjet
