// Exports that need nothing but themselves: a few lines of NumPy or PyTorch give what `predict`
// does. docs/checkpoints.md has the formats and those lines.
#pragma once

#include <pinnjet/adaptive/space/domain_storage.hpp>
#include <pinnjet/adaptive/space/piecewise_field.hpp>
#include <pinnjet/io/model.hpp>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <utility>
#include <vector>

namespace pinnjet {
namespace detail::inline PINNJET_ISA {

/// Joins all the affine maps between two activations into one layer.
PINNJET_COLD inline State plain_chain(const StoredNetwork& net) {
  State state;
  state.texts = {{"format", "pt"}, {"pinnjet_layers", "1"}, {"activation", "none"}};
  const auto refuse = [&](const char* what) {
    fail("export_plain: ", what, " no chain of plain layers; use export_weights for ", net.name());
  };
  Affine pending;
  int position = 0;  // in a torch.nn.Sequential, where the activations count too
  for (auto step = net.steps.begin() + 1; step != net.steps.end(); ++step) {
    if (step->from != std::vector{static_cast<int>(step - net.steps.begin()) - 1} ||
        step->kind >= StoredStep::include) {
      refuse("this architecture is");
    }
    if (step->kind == StoredStep::embed) {
      pending = Affine::zero(step->width, net.inputs());
      for (Index i = 0; i < step->width; ++i) {
        const Feature& feature = step->features[i];
        if (feature.kind != Feature::linear) refuse("periodic inputs are");
        pending.at(i, feature.axis) = feature.scale;
        pending.bias[i] = feature.shift;
      }
    } else if (step->kind == StoredStep::dense) {
      const auto copy = [&](const ParameterBlock& block) {
        const auto values = net.parameters().values().subspan(block.offset, block.size());
        return std::vector<double>(values.begin(), values.end());
      };
      const Linear& layer = step->layer;
      pending =
          Affine{step->width, pending.rows, copy(layer.weight), copy(layer.bias)}.after(pending);
    } else if (step->kind == StoredStep::scale) {
      pending = Affine::scaling(step->width, step->factor).after(pending);
    } else if (step->kind == StoredStep::activate) {
      const StoredActivation& phi = step->activation;
      pending = Affine::scaling(step->width, phi.rate, phi.phase).after(pending);
      pending.visit(StateVisitor::saving_to(state).within(text(position)));
      pending = Affine::scaling(step->width, phi.height);
      state.texts["activation"] = phi.name();
      position += 2;
    }
  }
  pending.visit(StateVisitor::saving_to(state).within(text(position)));
  return state;
}

/// A chain, or for a sum of products the chain of each factor K under "netK.".
PINNJET_COLD inline State plain_layers(const StoredNetwork& net) {
  const auto is_sum = [](const StoredStep& step) {
    return step.kind == StoredStep::sum_of_products;
  };
  if (std::find_if(net.steps.begin(), net.steps.end(), is_sum) != net.steps.end() - 1)
    return plain_chain(net);
  State state;
  state.texts = {{"format", "pt"}, {"pinnjet_factors", "1"}, {"outputs", text(net.outputs())}};
  int k = 0;
  for (const StoredStep& step : net.steps) {
    if (step.kind != StoredStep::factor_of_product) continue;
    const std::string prefix = text("net", k++, ".");
    State own = plain_chain(*step.stored);
    state.texts[prefix + "activation"] = own.texts["activation"];
    for (auto& [name, tensor] : own.tensors) state.tensors[prefix + name] = std::move(tensor);
  }
  for (k = 0; k < std::ssize(net.sensors()); ++k) {
    const Matrix& at = net.sensors()[k].points;
    state.tensors[text("sensors", k + 1)] = {{at.cols(), at.rows()},
                                             std::vector(at.data(), at.data() + at.size())};
  }
  return state;
}

/// The boxes that have one output, with zeros for the products of modes that a box leaves out.
PINNJET_COLD inline void add_plain_boxes(State& state, const boxes::Slabs& slabs, int output) {
  const boxes::Basis& basis = *slabs.all[0]->basis;
  const int d = basis.dimension;
  std::vector<Index> shape(d + 1, basis.count);
  const Index size = std::lround(std::pow(basis.count, d));
  std::vector<double> tiles, frames, weights;
  const auto append = [d](std::vector<double>& corners, const boxes::Bounds& box) {
    corners.insert(corners.end(), box.lower.begin(), box.lower.begin() + d);
    corners.insert(corners.end(), box.upper.begin(), box.upper.begin() + d);
  };
  for (const auto& slab : slabs.all) {
    for (const boxes::Cell& cell : slab->cells) {
      if (!cell.has(output)) continue;
      append(tiles, cell.tile.bounds);
      append(frames, cell.frame);
      weights.resize(weights.size() + size);
      for (const boxes::Strand& strand : basis.strands) {
        Index first = 0;
        for (int a = 0; a + 1 < d; ++a) first = (first + strand.index[a]) * basis.count;
        std::copy_n(&slab->weights[cell.offsets[output] + strand.offset], strand.length,
                    weights.end() - size + first);
      }
    }
  }
  shape[0] = std::ssize(weights) / size;
  state.tensors[text(output, ".tiles")] = {{shape[0], 2, d}, std::move(tiles)};
  state.tensors[text(output, ".frames")] = {{shape[0], 2, d}, std::move(frames)};
  state.tensors[text(output, ".weights")] = {shape, std::move(weights)};
}

/// The frames of a history that are `wanted`, as boxes of space and time.
PINNJET_COLD inline State plain_frames(
    const boxes::History& history,
    const std::function<bool(const boxes::Frames&, std::size_t)>& wanted) {
  std::vector<Index> counts(history.inputs, 1);
  std::vector<std::pair<const boxes::History::Slab*, std::size_t>> chosen;
  std::vector<double> tiles, frames;
  for (const boxes::History::Slab& slab : history.slabs) {
    for (std::size_t k = 0; k < slab.space->frames.size(); ++k) {
      if (!wanted(*slab.space, k)) continue;
      const boxes::Frames::Frame& frame = slab.space->frames[k];
      chosen.emplace_back(&slab, k);
      for (const auto& corner :
           history.corners(slab.space->tiles[frame.tile].bounds, slab.from, slab.to))
        tiles.insert(tiles.end(), corner.begin(), corner.end());
      for (const auto& corner : history.corners(frame.bounds, slab.from, slab.to))
        frames.insert(frames.end(), corner.begin(), corner.end());
      counts[history.time] = std::max<Index>(counts[history.time], slab.count);
      for (int a = 0; a + 1 < history.inputs; ++a)
        counts[history.input_of(a)] =
            std::max<Index>(counts[history.input_of(a)], frame.degrees[a] + 1);
    }
  }
  State state;
  if (chosen.empty()) return state;
  std::vector<Index> strides(history.inputs + 1, 1), shape{std::ssize(chosen)};
  for (int a = history.inputs; a-- > 0;) strides[a] = strides[a + 1] * counts[a];
  shape.insert(shape.end(), counts.begin(), counts.end());
  for (int j = 0; j < history.outputs; ++j) {
    std::vector<double> weights(chosen.size() * strides[0]);
    for (Index box = 0; box < shape[0]; ++box) {
      const auto& [slab, k] = chosen[box];
      const std::vector<boxes::Orders>& modes = slab->space->modes(slab->space->frames[k]);
      const double* own =
          &slab->weights[(slab->space->starts[k] * history.outputs + j * std::ssize(modes)) *
                         slab->count];
      for (Index n = 0; n < slab->count; ++n) {
        for (const boxes::Orders& mode : modes) {
          Index place = box * strides[0] + n * strides[history.time + 1];
          for (int a = 0; a + 1 < history.inputs; ++a)
            place += mode[a] * strides[history.input_of(a) + 1];
          weights[place] = *own++;
        }
      }
    }
    state.tensors[text(j, ".tiles")] = {{shape[0], 2, history.inputs}, tiles};
    state.tensors[text(j, ".frames")] = {{shape[0], 2, history.inputs}, frames};
    state.tensors[text(j, ".weights")] = {shape, std::move(weights)};
  }
  const Index most = *std::max_element(counts.begin(), counts.end());
  std::vector<double> modes(most * most);
  for (Index k = 0; k < most; ++k) modes[k * (most + 1)] = std::sqrt(2 * k + 1);
  state.tensors["modes"] = {{most, most}, std::move(modes)};
  return state;
}

PINNJET_COLD inline State plain_history(const boxes::History& history, const Domain& domain) {
  const auto has_twin = [](const boxes::Frames& space, std::size_t k, std::size_t other) {
    return other < space.frames.size() && space.frames[other].tile == space.frames[k].tile;
  };
  State state = plain_frames(history, [&](const boxes::Frames& space, std::size_t k) {
    return !has_twin(space, k, k - 1);
  });
  state.texts = {{"pinnjet_boxes", "4"}};
  save_domain(StateVisitor::saving_to(state), domain);
  const geo::Csg::Pointer span = geo::box_csg({history.slabs[0].from}, {history.slabs.back().to});
  for (int m = 0; m < std::ssize(history.shapes); ++m) {
    State own = plain_frames(history, [&](const boxes::Frames& space, std::size_t k) {
      return space.frames[k].material == m &&
             (has_twin(space, k, k - 1) || has_twin(space, k, k + 1));
    });
    if (own.tensors.empty()) continue;
    const geo::Csg::Pointer shape = history.time == 0
                                        ? geo::combined(geo::Csg::product, span, history.shapes[m])
                                        : geo::combined(geo::Csg::product, history.shapes[m], span);
    save_domain(StateVisitor::saving_to(own),
                {{shape}, std::vector<int>(history.outputs), domain.tolerance});
    for (auto& [name, tensor] : own.tensors)
      state.tensors[text("material", m, ".", name)] = std::move(tensor);
  }
  return state;
}

PINNJET_COLD inline State plain_boxes(const boxes::Slabs& slabs, const Domain* domain) {
  if (slabs.history && domain != nullptr) return plain_history(*slabs.history, *domain);
  State state;
  state.texts = {{"pinnjet_boxes", domain != nullptr ? "2" : "1"}};
  if (domain != nullptr) save_domain(StateVisitor::saving_to(state), *domain);
  const boxes::Basis& basis = *slabs.all[0]->basis;
  std::vector<double> modes;
  for (int k = 0; k < boxes::series_length; ++k) {
    // The series are in √(2k + 1) Pₖ.
    for (int i = 0; i < basis.count; ++i) {
      modes.push_back(basis.modes[k].at[i] * std::sqrt(2 * k + 1));
    }
  }
  state.tensors["modes"] = {{boxes::series_length, basis.count}, std::move(modes)};
  for (int output = 0; output < slabs.outputs(); ++output) add_plain_boxes(state, slabs, output);
  for (std::size_t k = 0; k < slabs.all[0]->layers.size() && domain != nullptr; ++k) {
    const auto& [shape, field] = slabs.all[0]->layers[k];
    const Domain own{{shape}, std::vector<int>(slabs.outputs()), domain->tolerance};
    for (auto& [name, tensor] : plain_boxes({{field}}, &own).tensors)
      state.tensors[text("material", k, ".", name)] = std::move(tensor);
    state.texts["pinnjet_boxes"] = "3";
  }
  return state;
}

}  // namespace detail::inline PINNJET_ISA

namespace io {
inline namespace PINNJET_ISA {

/// Writes a perceptron as the state of a `torch.nn.Sequential`, in double. The scales of its inputs
/// and outputs, its preconditioner and its activation's settings are folded into the layers.
template <Network Net>
void export_plain(const std::filesystem::path& path, const Net& net) {
  const State layers = detail::plain_layers(detail::NetworkReader::read(detail::state_of(net)));
  if (ranks().is_root()) write_safetensors(path, layers);
}

/// Writes the boxes as Legendre series, with their domain; or layers, if the field is a network.
inline void export_plain(const std::filesystem::path& path, const AdaptiveField& field) {
  if (network_of(field) != nullptr) return export_plain(path, *network_of(field));
  if (ranks().is_root())
    write_safetensors(path, detail::plain_boxes(*slabs_of(field), domain_of(field)));
}

inline void export_plain(const std::filesystem::path& path, const Model& model) {
  if (field_of(model) != nullptr) return export_plain(path, *field_of(model));
  const State layers = detail::plain_layers(*network_of(model));
  if (ranks().is_root()) write_safetensors(path, layers);
}

}  // namespace PINNJET_ISA
}  // namespace io
}  // namespace pinnjet
