// The definitions for model.hpp.
#pragma once

#include <pinnjet/adaptive/storage.hpp>
#include <pinnjet/io/model.hpp>

#include <cstdio>

namespace pinnjet::io {
inline namespace PINNJET_ISA {

PINNJET_COLD PINNJET_API Model read_model(const std::filesystem::path& path) {
  Model model;
  detail::read_state(path, [&](const State& state) {
    if (detail::Description(state).whole() == "boxes") {
      detail::boxes::Slabs slabs;
      visit_slabs(StateVisitor::loading_from(state).within("boxes"), slabs);
      model.field_.emplace(std::move(slabs));
    } else {
      model.network_ = std::make_shared<detail::StoredNetwork>(detail::NetworkReader::read(state));
    }
  });
  for (const std::string& warning : model.warnings()) {
    if (!ranks().is_root()) break;
    std::fprintf(stderr, "pinnjet: warning: %s: %s\n", path.string().c_str(), warning.c_str());
  }
  return model;
}

}  // namespace PINNJET_ISA
}  // namespace pinnjet::io
