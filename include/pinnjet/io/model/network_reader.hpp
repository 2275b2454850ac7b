// Turns a file's architecture and tensors into a `StoredNetwork`. Each member that reads a kind of
// network mirrors its `build`, and returns the step that gives its outputs.
//
// No size in the architecture is allocated before a tensor of that size has been found.
#pragma once

#include <pinnjet/io/model/stored_network.hpp>

#include <algorithm>
#include <charconv>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA {

class NetworkReader {
 public:
  PINNJET_COLD static StoredNetwork read(const State& state) {
    const auto code = state.texts.find("code");
    require(code == state.texts.end() || code->second == "built-in", "it holds ",
            text_in(state, "network"), "; ", own_code_remedy);
    const SavedArchitecture saved(state);
    NetworkReader reader(StateVisitor::loading_from(state));
    reader.network(saved.tree, "network");
    std::optional<int> inputs;
    if (const auto stated = state.texts.find("inputs"); stated != state.texts.end()) {
      const std::string& digits = stated->second;
      std::from_chars(digits.data(), digits.data() + digits.size(), inputs.emplace());
    }
    reader.settle_inputs(inputs);
    reader.net_.description = text_in(state, "network");
    reader.net_.is_rounded = saved.is_rounded;
    return std::move(reader.net_);
  }

 private:
  // Where no tensor vouches for these sizes, a damaged file could ask for any amount of memory.
  static constexpr int most_tokens = 256, most_inputs = 4096;

  /// What the three perceptrons share.
  struct Layers {
    std::string prefix;
    std::vector<int> widths{};
    Architecture activation{}, inputs{};
    void (*fold)(double*, Index, Index) = nullptr;

    int depth() const { return static_cast<int>(widths.size()) - 1; }
  };

  explicit NetworkReader(StateVisitor tensors) : tensors_(std::move(tensors)) {
    net_.steps.emplace_back();
  }

  int network(const Architecture& node, const std::string& prefix) {
    if (node.kind == "mlp") return perceptron(layers(node, prefix));
    if (node.kind == "modified_mlp") return gated(layers(node, prefix, 2));
    if (node.kind == "fourier_mlp") return fourier(node, layers(node, prefix, 2));
    if (node.kind == "pinnsformer") return pinnsformer(node, prefix);
    if (node.kind == "Separable" || node.kind == "DeepOnet") return sum_of_products(node, prefix);
    std::vector<int> parts;
    while (parts.empty() || parts.size() < node.parts.size())
      parts.push_back(network(part_of(node, parts.size()), text(prefix, ".net", parts.size())));
    if (node.kind == "Joint") return concatenate(parts);
    if (node.kind == "solve") return dense(prefix + ".units", parts[0], width(parts[0]));
    require_known(node.kind == "Superposition" && node.numbers.size() == parts.size(), node);
    int sum = push({StoredStep::scale, {parts[0]}, width(parts[0]), number_in(node, 0)});
    for (std::size_t k = 1; k < parts.size(); ++k)
      sum = pair(StoredStep::add, sum, parts[k], number_in(node, k));
    return sum;
  }

  static Layers layers(const Architecture& node, const std::string& prefix, int least_depth = 1) {
    Layers all{prefix + ".", {}, part_of(node, 0), part_of(node, 2)};
    while (all.depth() < least_depth || all.widths.size() < node.numbers.size())
      all.widths.push_back(count_in(node, all.widths.size()));
    const std::string& kind = node.parts[1].kind;
    if (kind == "row" || kind == "row_detached") all.fold = divide<RowEquilibrated>;
    if (kind == "column") all.fold = divide<ColumnEquilibrated>;
    if (kind == "jacobi") all.fold = divide<Jacobi>;
    require_known(all.fold != nullptr || kind == "none" || kind == "row_rescaled", node.parts[1]);
    return all;
  }

  template <Preconditioner Pre>
  static void divide(double* matrix, Index rows, Index columns) {
    const DivideLine<Pre, double> line{{matrix, matrix, rows, columns}};
    for (Index i = 0; i < line.count(); ++i) line(i);
  }

  /// Layer k, or under another name a further first layer.
  int layer(const Layers& all, int k, int h, const char* name = nullptr) {
    const std::string key = all.prefix + (name != nullptr ? name : text(k));
    const bool last = k + 1 == all.depth();
    const int z = dense(key, h, all.widths[k + 1], k > 0 && !last ? all.fold : nullptr);
    return last ? z : activate(stored_activation(all.activation, tensors_.within(key)), z);
  }

  int first_features(const Layers& all) {
    if (!all.inputs.numbers.empty()) return embed(features_in(all.inputs));
    require_shape(all.prefix + "0.weight", all.widths[1], all.widths[0]);
    exact_inputs_.push_back(all.widths[0]);
    return embed(Inputs(all.widths[0]).features());
  }

  int perceptron(const Layers& all) {
    int h = first_features(all);
    for (int k = 0; k < all.depth(); ++k) h = layer(all, k, h);
    return h;
  }

  int gated(const Layers& all) {
    int h = first_features(all);
    const int u = layer(all, 0, h, "u");
    const int gap = pair(StoredStep::add, layer(all, 0, h, "v"), u, -1);
    for (int k = 0; k + 1 < all.depth(); ++k) {
      h = pair(StoredStep::add, pair(StoredStep::multiply, layer(all, k, h), gap), u);
    }
    return layer(all, all.depth() - 1, h);
  }

  int fourier(const Architecture& node, const Layers& all) {
    require_known(all.widths[0] >= 2, node);
    std::vector<int> ends = branches(all, part_of(node, 3), "fourier.");
    if (node.parts.size() > 4) {
      const std::vector<int> time = branches(all, node.parts[4], "fourier.time.");
      require_shape(text(all.prefix, all.depth() - 1, ".weight"), all.widths.back(),
                    std::ssize(ends) * std::ssize(time) * width(ends[0]));
      for (const int of_space : std::exchange(ends, {})) {
        for (const int of_time : time) {
          ends.push_back(pair(StoredStep::multiply, of_space, of_time));
        }
      }
    }
    return layer(all, all.depth() - 1, concatenate(ends));
  }

  /// The scales themselves are not needed: the frequencies drawn with them are tensors.
  std::vector<int> branches(const Layers& all, const Architecture& scales, const char* name) {
    std::vector<int> ends;
    const int z = embed(features_in(part_of(scales, 0)));
    for (int i = 0; i < count_in(scales, 0); ++i) {
      const int angle = dense(text(all.prefix, name, i), z, all.widths[0] / 2);
      ends.push_back(
          concatenate({activate({.kind = StoredActivation::sine}, angle),
                       activate({.kind = StoredActivation::sine, .phase = pi<> / 2}, angle)}));
      for (int k = 0; k + 1 < all.depth(); ++k) ends[i] = layer(all, k, ends[i]);
    }
    return ends;
  }

  int pinnsformer(const Architecture& node, const std::string& prefix) {
    const int inputs = count_in(node, 0), outputs = count_in(node, 1);
    const PinnsformerOptions o{
        count_in(node, 2),    number_in(part_of(node, 0), 0),
        count_in(node, 3, 0), count_in(node, 4),
        count_in(node, 5),    count_in(node, 6),
        count_in(node, 7),    inputs_from(inputs, features_in(part_of(node, 1)))};
    require(o.tokens <= most_tokens, "it has ", o.tokens, " tokens; the limit is ", most_tokens);
    require_known(o.inputs.size() > 0, node);
    include_axes(o.inputs.features());
    exact_inputs_.push_back(inputs);
    require_shape(prefix + ".embedding.weight", o.embedding, o.inputs.size());
    require_shape(prefix + ".encoder.attention.key.weight", o.embedding, o.embedding);
    require_shape(prefix + ".encoder.feed_forward.1.weight", o.feed_forward_width,
                  o.feed_forward_width);
    require_shape(prefix + ".head.1.weight", o.output_width, o.output_width);
    require_shape(prefix + ".head.2.weight", outputs, o.output_width);
    const auto part = std::make_shared<Pinnsformer<>>(inputs, outputs, o);
    part->parameters().visit(tensors_.within(prefix));
    return push({.kind = StoredStep::include,
                 .from = {0},
                 .width = outputs,
                 .layer = {copy_of(prefix, part->parameters()), {}},
                 .part = part});
  }

  /// Each factor is read as a network of its own.
  int sum_of_products(const Architecture& node, const std::string& prefix) {
    const int outputs = count_in(node, 0), count = static_cast<int>(node.numbers.size()) - 1;
    require_known(count >= 2, node);
    int products = 0, axes = 0;
    for (int k = 0; k < count; ++k) {
      NetworkReader reader(tensors_);
      const std::string name = text(prefix, ".net", k);
      reader.network(part_of(node, k), name);
      reader.settle_inputs(count_in(node, k + 1));
      const auto factor = std::make_shared<const StoredNetwork>(std::move(reader.net_));
      const int own = embed(axes_of_factor(0, axes, factor->inputs()).features());
      const int entries = push({.kind = StoredStep::factor_of_product,
                                .from = {own},
                                .width = factor->outputs(),
                                .layer = {copy_of(name, factor->parameters()), {}},
                                .stored = factor});
      products = k == 0 ? entries : pair(StoredStep::multiply, products, entries);
      axes += factor->inputs();
      if (k > 0 && node.kind == "DeepOnet" && prefix == "network")
        net_.own_sensors.push_back(sensors_in(part_of(node, count + k - 1), factor->inputs()));
    }
    exact_inputs_.push_back(vouched_inputs_ = axes);
    require_known(width(products) % outputs == 0, node);
    return push({StoredStep::sum_of_products, {products}, outputs});
  }

  static Sensors sensors_in(const Architecture& node, Index count) {
    std::vector<int> axes(part_of(node, 0).numbers.size());
    for (std::size_t a = 0; a < axes.size(); ++a) axes[a] = count_in(node.parts[0], a, 0);
    require_known(!axes.empty() && std::ssize(node.numbers) == count * std::ssize(axes), node);
    return {Matrix::Map(node.numbers.data(), count, std::ssize(axes)), axes};
  }

  /// One block with all of a part's parameters.
  ParameterBlock copy_of(const std::string& name, const Parameters<double>& part) {
    const ParameterBlock block = net_.parameters().add(name, {part.size()});
    std::copy_n(part.values().begin(), block.size(), values_of(block).begin());
    return block;
  }

  /// A file that states no inputs has as many as its parts state, or else as its features use.
  void settle_inputs(std::optional<int> stated) {
    if (stated) exact_inputs_.push_back(*stated);
    const int inputs = exact_inputs_.empty() ? axes_ : exact_inputs_[0];
    require(inputs >= axes_ && std::count(exact_inputs_.begin(), exact_inputs_.end(), inputs) ==
                                   std::ssize(exact_inputs_),
            "its parts disagree on the number of coordinates");
    require(inputs <= std::max(most_inputs, vouched_inputs_), "it has ", inputs,
            " coordinates; the limit is ", most_inputs);
    net_.steps[0].width = inputs;
  }

  void include_axes(const std::vector<Feature>& features) {
    for (const Feature& feature : features) axes_ = std::max(axes_, feature.axis + 1);
  }

  int embed(const std::vector<Feature>& features) {
    include_axes(features);
    vouched_inputs_ = std::max(vouched_inputs_, static_cast<int>(features.size()));
    return push({StoredStep::embed, {0}, std::ssize(features), 1, features});
  }

  int dense(const std::string& key, int h, Index rows,
            void (*fold)(double*, Index, Index) = nullptr) {
    require_shape(key + ".weight", rows, width(h));
    const auto [known, is_new] = layers_.try_emplace(key);
    Linear& layer = known->second;
    if (is_new) {
      layer.weight = net_.parameters().add(key + ".weight", {rows, width(h)});
      layer.bias = net_.parameters().add(key + ".bias", {rows});
      for (const ParameterBlock& block : {layer.weight, layer.bias}) {
        tensors_.array(block.name, values_of(block), block.shape);
      }
      if (fold != nullptr) fold(values_of(layer.weight).data(), rows, width(h));
    }
    return push({.kind = StoredStep::dense, .from = {h}, .width = rows, .layer = layer});
  }

  int activate(const StoredActivation& phi, int z) {
    return push({.kind = StoredStep::activate, .from = {z}, .width = width(z), .activation = phi});
  }

  int pair(StoredStep::Kind kind, int a, int b, double factor = 1) {
    require(width(a) == width(b), "it joins parts of widths ", width(a), " and ", width(b));
    return push({kind, {a, b}, width(a), factor});
  }

  int concatenate(const std::vector<int>& parts) {
    Index total = 0;
    for (const int part : parts) total += width(part);
    return push({StoredStep::concatenate, parts, total});
  }

  int push(StoredStep step) {
    net_.steps.push_back(std::move(step));
    return static_cast<int>(net_.steps.size()) - 1;
  }

  void require_shape(const std::string& name, Index rows, Index columns) const {
    const std::vector<Index>& saved = tensors_.saved_shape(name);
    require(saved == std::vector{rows, columns}, "'", name, "' was saved with shape ",
            shape_text(saved), " but the description needs ", shape_text({rows, columns}));
  }

  Index width(int step) const { return net_.steps[step].width; }
  std::span<double> values_of(const ParameterBlock& block) {
    return net_.parameters().values().subspan(block.offset, block.size());
  }

  StateVisitor tensors_;
  StoredNetwork net_;
  std::map<std::string, Linear> layers_;  // the branches of a Fourier network share theirs
  std::vector<int> exact_inputs_;         // each statement of the number of coordinates
  int axes_ = 0;                          // that the features use
  int vouched_inputs_ = 0;                // for which the file holds numbers
};

}  // namespace pinnjet::detail::inline PINNJET_ISA
