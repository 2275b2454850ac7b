// Checkpoints of a run, and files of weights. All are safetensors files, written atomically.
#pragma once

#include <pinnjet/core/interrupt.hpp>
#include <pinnjet/core/ranks.hpp>
#include <pinnjet/io/conversion.hpp>
#include <pinnjet/io/safetensors.hpp>
#include <pinnjet/nn/network.hpp>
#include <pinnjet/train/training.hpp>

#include <atomic>
#include <csignal>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <string>

namespace pinnjet {
namespace detail {

inline constexpr const char* checkpoint_version = "1";

inline void write_state(const std::filesystem::path& path, State state) {
  state.texts["pinnjet_format"] = checkpoint_version;
  if (ranks().is_root()) io::write_safetensors(path, state);
}

/// Reads a file of this library, and hands it to `use`. Errors name the file.
template <std::invocable<const State&> Use>
void read_state(const std::filesystem::path& path, Use use) {
  const State state = io::read_safetensors(path);
  const auto format = state.texts.find("pinnjet_format");
  require<FileError>(format != state.texts.end(), path.string(),
                     ": this is not a pinnjet checkpoint: it has no 'pinnjet_format'");
  require<FileError>(format->second == checkpoint_version, path.string(), ": its format is ",
                     format->second, " but pinnjet ", version, " reads format ", checkpoint_version,
                     "; use a newer release");
  try {
    use(state);
  } catch (const InvalidArgument& mismatch) {
    fail<FileError>(path.string(), ": ", mismatch.what());
  }
}

template <Network Net>
State state_of(const Net& net) {
  State state;
  const StateVisitor visitor = StateVisitor::saving_to(state);
  visitor.expect("network", net.name());
  settings_of(net).visit(visitor);
  Parameters(net.parameters()).visit(visitor.within("network"));
  return state;
}

/// An `AdaptiveField`, whose header a program that only trains networks need not read.
template <class F>
concept BoxesOrNetwork = requires(const F& field) {
  slabs_of(field);
  network_of(field);
};

/// While one lives, SIGINT and SIGTERM set `interrupted()`. A second signal of a kind acts as
/// usual.
class Interrupts {
 public:
  Interrupts() {
    if (users_++ > 0) return;
    struct sigaction action {};
    action.sa_handler = [](int /*signal*/) { interrupt_seen = true; };
    action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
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

/// A callback that saves the whole run: every so many steps, and at the end. Put it last.
struct Checkpoint {
  std::filesystem::path path{};
  Index every = 1000;
  bool resume = false;       ///< goes on from the file, if there is one
  bool on_interrupt = true;  ///< Ctrl-C and SIGTERM save, and end the run with `Stop::requested`

  void start(Training& training) const {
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

  bool due(Index step) const { return interrupted() || (step > 0 && step % every == 0); }

  void operator()(Training& training) const {
    if (interrupted()) {
      training.stop("interrupted; saved to " + path.string());
    } else {
      detail::write_state(path, training.save());
    }
  }

  /// After a non-finite loss the optimiser's state is spoilt, so the last checkpoint stays.
  void finish(Training& training, const Report& report) const {
    if (report.reason == Stop::non_finite) return;
    detail::write_state(path, training.save());
    detail::EarlyEnds::record(path, report);
    if (!interrupted()) return;
    detail::EarlyEnds::mark_files();
    detail::interrupted_run = identify(training.options());
  }

 private:
  std::size_t identify(const TrainOptions& options) const {
    return std::hash<std::string>{}(detail::text(path, options.steps, " ",
                                                 options.seconds.value_or(0), " ",
                                                 options.target_loss.value_or(0)));
  }

  friend std::size_t resumed_run(const Checkpoint& checkpoint, const TrainOptions& options) {
    return checkpoint.resume ? checkpoint.identify(options) : 0;
  }

  bool interrupted() const { return on_interrupt && pinnjet::interrupted(); }
};

/// Saves a network's architecture and parameters.
template <Network Net>
void save(const std::filesystem::path& path, const Net& net) {
  detail::write_state(path, detail::state_of(net));
}

/// Saves what `solve_adaptive` found, for `read_model`.
template <detail::BoxesOrNetwork Found>
void save(const std::filesystem::path& path, const Found& field) {
  if (network_of(field) != nullptr) return save(path, *network_of(field));
  State state;
  const StateVisitor visitor = StateVisitor::saving_to(state);
  visitor.expect("network", "boxes");
  auto slabs = *slabs_of(field);
  visit_slabs(visitor.within("boxes"), slabs);
  detail::write_state(path, std::move(state));
}

/// Loads the parameters from a file of `save` or a checkpoint, in either precision. An `Mlp` also
/// takes those of `solve`, and of an `Mlp` whose inputs were scaled otherwise, and then computes
/// the saved function. Another architecture is refused, and the network is left as it was.
template <Network Net>
void load(const std::filesystem::path& path, Net& net) {
  detail::read_state(path, [&](const State& saved) {
    const State& state = detail::converted(saved, net);
    const StateVisitor visitor = StateVisitor::loading_from(state);
    visitor.expect("network", net.name());
    net.parameters().visit(visitor.within("network"));
  });
}

/// Writes "0.weight", "0.bias", … with the preconditioner folded in, as a `torch.nn.ModuleList` of
/// `torch.nn.Linear` loads them. The metadata's "network" names the activation and the inputs.
template <Network Net>
void export_weights(const std::filesystem::path& path, const Net& net) {
  State state;
  state.texts = {{"format", "pt"}, {"network", net.name()}};
  net.folded().visit(StateVisitor::saving_to(state));
  if (ranks().is_root()) write_safetensors(path, state);
}

}  // namespace io
}  // namespace pinnjet
