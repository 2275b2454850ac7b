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
PINNJET_COLD inline State plain_layers(const StoredNetwork& net) {
  State state;
  state.texts = {{"format", "pt"}, {"pinnjet_layers", "1"}, {"activation", "none"}};
  const auto refuse = [&](const char* what) {
    fail("export_plain: ", what, " no chain of plain layers; use export_weights for ", net.name());
  };
  Affine pending;
  int position = 0;  // in a torch.nn.Sequential, where the activations count too
  for (auto step = net.steps.begin() + 1; step != net.steps.end(); ++step) {
    if (step->from != std::vector{static_cast<int>(step - net.steps.begin()) - 1} ||
        step->kind == StoredStep::include) {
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

PINNJET_COLD inline State plain_boxes(const boxes::Slabs& slabs, const Domain* domain) {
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
