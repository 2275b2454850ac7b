// Checkpoints of a run, and files of weights. All are safetensors files, written atomically.
#pragma once

#include <pinnjet/core/interrupt.hpp>
#include <pinnjet/core/ranks.hpp>
#include <pinnjet/io/model/conversion.hpp>
#include <pinnjet/io/safetensors.hpp>
#include <pinnjet/nn/network.hpp>
#include <pinnjet/train/training.hpp>

#include <csignal>
#include <filesystem>

namespace pinnjet {
namespace detail {

inline constexpr const char* checkpoint_version = "2";

void write_state(const std::filesystem::path& path, State state);

/// Reads a file of this library, and hands it to `use`. Errors name the file.
template <std::invocable<const State&> Use>
void read_state(const std::filesystem::path& path, Use use) {
  const State state = io::read_safetensors(path);
  const auto format = state.texts.find("pinnjet_format");
  require<FileError>(format != state.texts.end(), path.string(),
                     ": this is not a pinnjet checkpoint: it has no 'pinnjet_format'");
  require<FileError>(format->second == "1" || format->second == checkpoint_version, path.string(),
                     ": its format is ", format->second, " but pinnjet ", version,
                     " reads formats 1 to ", checkpoint_version, "; use a newer release");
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
  architecture_of(net).save(visitor, net.inputs());
  Parameters(net.parameters()).visit(visitor.within("network"));
  return state;
}

/// An `AdaptiveField`, whose header a program that only trains networks need not read.
template <class F>
concept BoxesOrNetwork = requires(const F& field) {
  slabs_of(field);
  network_of(field);
};

}  // namespace detail

namespace io {

/// A callback that saves the whole run: every so many steps, and at the end. Put it last.
struct Checkpoint {
  std::filesystem::path path{};
  Index every = 1000;
  bool resume = false;       ///< goes on from the file, if there is one
  bool on_interrupt = true;  ///< Ctrl-C and SIGTERM save, and end the run with `Stop::requested`

  void start(Training& training) const;

  bool due(Index step) const { return interrupted() || (step > 0 && step % every == 0); }

  void operator()(Training& training) const;

  /// After a non-finite loss the optimiser's state is spoilt, so the last checkpoint stays.
  void finish(Training& training, const Report& report) const;

 private:
  std::size_t identify(const TrainOptions& options) const;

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
  State state = network_of(field) != nullptr ? detail::state_of(*network_of(field)) : State();
  save_parts(StateVisitor::saving_to(state), slabs_of(field), domain_of(field));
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

#if !defined(PINNJET_COMPILED)
#include <pinnjet/io/checkpoint.ipp>
#endif
