// The definitions for model.hpp.
#pragma once

#include <pinnjet/adaptive/space/storage.hpp>
#include <pinnjet/io/model.hpp>

#include <cstdio>

namespace pinnjet::io {
inline namespace PINNJET_ISA {

PINNJET_COLD PINNJET_API Model read_model(const std::filesystem::path& path) {
  Model model;
  detail::read_state(path, [&](const State& state) {
    const StateVisitor file = StateVisitor::loading_from(state);
    if (detail::text_in(state, "network") != "boxes") {
      model.network_ = std::make_shared<detail::StoredNetwork>(detail::NetworkReader::read(state));
      if (!state.texts.contains("domain.format")) return;
      model.domain_ = detail::load_domain(file, model.inputs(), model.outputs());
      return;
    }
    detail::boxes::Slabs slabs;
    visit_slabs(file.within("boxes"), slabs);
    if (detail::boxes::lacks_domain(file.within("boxes"))) {
      model.lacks_outline_ = !fills_its_bounds(slabs);
    } else {
      model.domain_ = detail::load_domain(file, slabs.inputs(), slabs.outputs());
      for (const int shape : model.domain_->shape_of)
        detail::StoredShape::check(shape != detail::Domain::unknown);
    }
    model.field_.emplace(std::move(slabs), model.domain_);
  });
  for (const std::string& warning : model.warnings()) {
    if (!ranks().is_root()) break;
    std::fprintf(stderr, "pinnjet: warning: %s: %s\n", path.string().c_str(), warning.c_str());
  }
  return model;
}

}  // namespace PINNJET_ISA
}  // namespace pinnjet::io
