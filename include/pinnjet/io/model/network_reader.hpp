// Turns a file's description and tensors into a `StoredNetwork`. Each member that reads an
// architecture mirrors its `name` and `build`, and returns the step that gives its outputs.
//
// No size in the description is allocated before a tensor of that size has been found.
#pragma once

#include <pinnjet/io/model/stored_network.hpp>

#include <algorithm>
#include <charconv>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA {

class NetworkReader {
 public:
  PINNJET_COLD static StoredNetwork read(const State& state) {
    const auto code = state.texts.find("code");
    NetworkReader reader(state);
    require(code == state.texts.end() || code->second == "built-in", "it holds ",
            reader.words_.whole(), "; ", Description::remedy);
    reader.network("network", 0);
    reader.words_.check(reader.words_.at_end());
    reader.settle_inputs(state);
    reader.net_.description = reader.words_.whole();
    reader.net_.is_rounded = reader.net_.is_rounded && !reader.words_.has_settings();
    return std::move(reader.net_);
  }

 private:
  static constexpr int deepest = 32, most_tokens = 256, most_inputs = 4096;

  /// What the three perceptrons share.
  struct Layers {
    std::string prefix;
    std::vector<int> widths{};
    NamedActivation activation{};
    void (*fold)(double*, Index, Index) = nullptr;

    int depth() const { return static_cast<int>(widths.size()) - 1; }
  };

  explicit NetworkReader(const State& state)
      : words_(state), tensors_(StateVisitor::loading_from(state)) {
    net_.steps.emplace_back();
  }

  int network(const std::string& prefix, int depth) {
    words_.check(depth < deepest);
    if (words_.takes("mlp ")) return perceptron(layers(prefix));
    if (words_.takes("modified_mlp ")) return gated(layers(prefix));
    if (words_.takes("fourier_mlp ")) return fourier(layers(prefix));
    if (words_.takes("pinnsformer ")) return pinnsformer(prefix);
    const bool joint = words_.takes("joint("), sum = !joint && words_.takes("sum(");
    if (!joint && !sum) words_.expect("in units(");
    std::vector<int> parts;
    do {
      parts.push_back(network(text(prefix, ".net", parts.size()), depth + 1));
    } while ((joint || sum) && !words_.sees("; times ") && words_.takes("; "));
    const int result = joint ? concatenate(parts)
                       : sum ? superposition(parts)
                             : dense(prefix + ".units", parts[0], width(parts[0]));
    words_.expect(")");
    return result;
  }

  int superposition(const std::vector<int>& parts) {
    int sum = -1;
    for (const int part : parts) {
      words_.expect(sum < 0 ? "; times " : ", ");
      const double factor = words_.setting();
      net_.is_rounded |= !is_power_of_ten(factor);
      sum = sum < 0 ? push({StoredStep::scale, {part}, width(part), factor})
                    : pair(StoredStep::add, sum, part, factor);
    }
    return sum;
  }

  Layers layers(const std::string& prefix) {
    Layers all{prefix + "."};
    do {
      all.widths.push_back(words_.count());
    } while (words_.takes("-"));
    words_.check(all.depth() >= 1);
    words_.expect(", activation ");
    all.activation = NamedActivation(words_);
    net_.is_rounded |= all.activation.has_settings();
    words_.expect(", preconditioner ");
    if (words_.takes("none") || words_.takes("row_rescaled")) return all;
    if (words_.takes("row_detached") || words_.takes("row")) {
      all.fold = divide<RowEquilibrated>;
    } else if (words_.takes("column")) {
      all.fold = divide<ColumnEquilibrated>;
    } else {
      words_.expect("jacobi");
      all.fold = divide<Jacobi>;
    }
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
    return last ? z : activate(all.activation.in(tensors_.within(key)), z);
  }

  int first_features(const Layers& all) {
    if (words_.takes(", inputs ")) return embed(words_.features());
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
    words_.check(all.depth() >= 2);
    int h = first_features(all);
    const int u = layer(all, 0, h, "u");
    const int gap = pair(StoredStep::add, layer(all, 0, h, "v"), u, -1);
    for (int k = 0; k + 1 < all.depth(); ++k) {
      h = pair(StoredStep::add, pair(StoredStep::multiply, layer(all, k, h), gap), u);
    }
    return layer(all, all.depth() - 1, h);
  }

  int fourier(const Layers& all) {
    words_.check(all.depth() >= 2 && all.widths[0] >= 2);
    words_.expect(", sigma ");
    std::vector<int> ends = branches(all, "fourier.");
    if (words_.takes(", time_sigma ")) {
      const std::vector<int> time = branches(all, "fourier.time.");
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
  std::vector<int> branches(const Layers& all, const char* name) {
    std::vector<int> ends;
    do {
      words_.rounded();
      words_.expect(" ");
      ends.emplace_back();
    } while (!words_.takes("on "));
    const int z = embed(words_.features());
    for (std::size_t i = 0; i < ends.size(); ++i) {
      const int angle = dense(text(all.prefix, name, i), z, all.widths[0] / 2);
      ends[i] = concatenate({activate({.kind = StoredActivation::sine}, angle),
                             activate({.kind = StoredActivation::sine, .phase = pi<> / 2}, angle)});
      for (int k = 0; k + 1 < all.depth(); ++k) ends[i] = layer(all, k, ends[i]);
    }
    return ends;
  }

  int pinnsformer(const std::string& prefix) {
    const auto after = [&](const char* words, int least = 1) {
      words_.expect(words);
      return words_.count(least);
    };
    const int inputs = after(""), outputs = after("-");
    PinnsformerOptions o{.tokens = after(", ")};
    require(o.tokens <= most_tokens, "it has ", o.tokens, " tokens; the limit is ", most_tokens);
    words_.expect(" tokens ");
    o.step = words_.setting();
    o.axis = after(" apart along x", 0);
    o.embedding = after(", embedding ");
    o.heads = after(", heads ");
    o.feed_forward_width = after(", widths ");
    o.output_width = after(" and ");
    words_.expect(", inputs ");
    o.inputs = inputs_from(inputs, words_.features());
    include_axes(o.inputs.features());
    exact_inputs_.push_back(inputs);
    net_.is_rounded = true;

    require_shape(prefix + ".embedding.weight", o.embedding, o.inputs.size());
    require_shape(prefix + ".encoder.attention.key.weight", o.embedding, o.embedding);
    require_shape(prefix + ".encoder.feed_forward.1.weight", o.feed_forward_width,
                  o.feed_forward_width);
    require_shape(prefix + ".head.1.weight", o.output_width, o.output_width);
    require_shape(prefix + ".head.2.weight", outputs, o.output_width);
    const auto part = std::make_shared<Pinnsformer<>>(inputs, outputs, o);
    part->parameters().visit(tensors_.within(prefix));
    const ParameterBlock block = net_.parameters().add(prefix, {part->parameters().size()});
    std::copy_n(part->parameters().values().begin(), block.size(), values_of(block).begin());
    return push({.kind = StoredStep::include,
                 .from = {0},
                 .width = outputs,
                 .layer = {block, {}},
                 .part = part});
  }

  /// A file without "inputs" has as many as its parts state, or else as its features use.
  void settle_inputs(const State& state) {
    if (const auto stated = state.texts.find("inputs"); stated != state.texts.end()) {
      const std::string& digits = stated->second;
      std::from_chars(digits.data(), digits.data() + digits.size(), exact_inputs_.emplace_back());
    }
    const int inputs = exact_inputs_.empty() ? axes_ : exact_inputs_[0];
    require(inputs >= axes_ && std::count(exact_inputs_.begin(), exact_inputs_.end(), inputs) ==
                                   std::ssize(exact_inputs_),
            "its parts disagree on the number of coordinates");
    require(inputs <= most_inputs, "it has ", inputs, " coordinates; the limit is ", most_inputs);
    net_.steps[0].width = inputs;
  }

  void include_axes(const std::vector<Feature>& features) {
    for (const Feature& feature : features) axes_ = std::max(axes_, feature.axis + 1);
  }

  int embed(const std::vector<Feature>& features) {
    include_axes(features);
    // Far from the origin, the two terms of a feature cancel six of their twelve digits.
    for (const Feature& feature : features) net_.is_rounded |= std::abs(feature.shift) > 1e6;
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

  Description words_;
  StateVisitor tensors_;
  StoredNetwork net_;
  std::map<std::string, Linear> layers_;  // the branches of a Fourier network share theirs
  std::vector<int> exact_inputs_;         // each statement of the number of coordinates
  int axes_ = 0;                          // that the features use
};

}  // namespace pinnjet::detail::inline PINNJET_ISA
