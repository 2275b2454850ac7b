// Opens a saved network or field without knowing its type. io.hpp leaves this out, as it brings in
// every architecture.
#pragma once

#include <pinnjet/adaptive/field.hpp>
#include <pinnjet/io/checkpoint.hpp>
#include <pinnjet/io/model/network_reader.hpp>

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace pinnjet::io {
inline namespace PINNJET_ISA {

/// The function that a file holds. It never changes, and copying it is cheap.
class Model {
 public:
  int inputs() const { return field_ ? field_->inputs() : network_->inputs(); }
  int outputs() const { return field_ ? field_->outputs() : network_->outputs(); }

  /// The architecture in words, or "boxes".
  std::string name() const { return field_ ? "boxes" : network_->name(); }

  /// What the file does not hold in full.
  std::vector<std::string> warnings() const {
    if (lacks_outline_) {
      return {
          "the file is of version 1 and has no outline, so values in its holes and outside an "
          "output's material mean nothing; resume or solve again, and save that"};
    }
    if (field_ || !network_->is_rounded) return {};
    return {
        "the file gives settings to six digits only, and input scales to twelve; if those in '" +
        name() + "' had more, build the network and use io::load"};
  }

  /// The outputs, one row per point.
  template <detail::Locations Where>
  Matrix predict(const Where& where, const Compute& compute = {}) const {
    if (network_) detail::require_own_sensors(*network_, where);
    return field_ ? field_->predict(where, compute)
                  : detail::predict_within(domain_.get(), *network_, where, compute);
  }

  /// The outputs with derivatives: `d<x>(model.predict<Partials<D<x>>>(points))`.
  template <PartialSet P, detail::Locations Where>
  Prediction<P> predict(const Where& where, const Compute& compute = {}) const {
    if (network_) detail::require_own_sensors(*network_, where);
    return field_ ? field_->predict<P>(where, compute)
                  : detail::predict_within<P>(domain_.get(), *network_, where, compute);
  }

  /// Of an operator network; otherwise there are none.
  std::vector<Sensors> sensors() const {
    return field_ ? std::vector<Sensors>() : network_->sensors();
  }

  /// As for a `DeepOnet`: the solution at `where` for new functions.
  template <detail::Locations Where, InputFunction... Functions>
  Matrix operator()(const Where& where, const Functions&... functions) const {
    Index dimension = inputs();
    for (const Sensors& own : sensors()) dimension -= own.size();
    return predict(
        detail::with_functions(where, static_cast<int>(dimension), sensors(), functions...));
  }

 private:
  friend Model read_model(const std::filesystem::path& path);
  friend const AdaptiveField* field_of(const Model& model) {
    return model.field_ ? &*model.field_ : nullptr;
  }
  friend const detail::StoredNetwork* network_of(const Model& model) {
    return model.network_.get();
  }
  friend std::optional<AdaptiveField> second_of(const Model& model) {
    return model.field_ ? second_of(*model.field_) : std::nullopt;
  }
  friend void move_behind(const Model& model, Points& points) {
    if (model.field_) move_behind(*model.field_, points);
  }
  friend Matrix gaps_of(const Model& model) { return detail::gaps_in(model.domain_.get()); }
  friend Model without_domain(Model model) {
    if (model.field_) model.field_ = without_domain(*model.field_);
    model.domain_ = nullptr;
    return model;
  }

  Model() = default;

  std::optional<AdaptiveField> field_;
  std::shared_ptr<const detail::StoredNetwork> network_;
  std::shared_ptr<const detail::Domain> domain_;  // null if the file has none
  bool lacks_outline_ = false;
};

/// Opens a file of `save`, or a checkpoint of `train` or of either solver. A network that holds the
/// user's code is refused: build it, and use `load`.
Model read_model(const std::filesystem::path& path);

}  // namespace PINNJET_ISA
}  // namespace pinnjet::io

namespace pinnjet {

/// As for an `AdaptiveField`, a start is continued into its holes.
inline StartingPoint starting_from(const io::Model& model) {
  return starting_from<io::Model>(without_domain(model));
}

}  // namespace pinnjet

#if !defined(PINNJET_COMPILED_CPU)
#include <pinnjet/io/model.ipp>
#endif
