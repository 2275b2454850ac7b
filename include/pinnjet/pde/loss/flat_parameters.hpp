// A network's parameters and a problem's unknowns as one vector in a backend's memory.
#pragma once

#include <pinnjet/backend/backend.hpp>
#include <pinnjet/nn/parameters.hpp>
#include <pinnjet/pde/problem.hpp>

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

namespace pinnjet::detail {

/// The network's blocks, then one for each unknown.
template <class T>
PINNJET_COLD std::vector<ParameterBlock> blocks_of(const Parameters<T>& network,
                                                   const UnknownSet& unknowns) {
  std::vector<ParameterBlock> all = network.blocks();
  Index offset = network.size();
  for (const Unknown& unknown : unknowns.declared) all.push_back({unknown.name, {1}, offset++});
  return all;
}

template <class T, class B>
class FlatParameters {
 public:
  PINNJET_COLD FlatParameters(B& backend, Parameters<T>& network, const UnknownSet& unknowns)
      : backend_(backend),
        network_(network),
        blocks_(blocks_of(network, unknowns)),
        host_(network.size() + unknowns.thetas.size()),
        point_(std::ssize(host_)) {
    absorb(unknowns);
  }

  Index size() const { return point_.size(); }
  T* data() const { return point_.data(); }
  const std::vector<ParameterBlock>& blocks() const { return blocks_; }

  // These three are as in `LossBase`.
  void publish(UnknownSet& unknowns) {
    require_same_layout(unknowns);
    backend_.download(host_.data(), data(), size());
    std::copy_n(host_.begin(), network_.size(), network_.values().begin());
    std::copy(host_.begin() + network_.size(), host_.end(), unknowns.thetas.begin());
  }

  bool absorb(const UnknownSet& unknowns) {
    require_same_layout(unknowns);
    const std::size_t bytes = network_.size() * sizeof(T);
    bool edited = std::memcmp(host_.data(), network_.values().data(), bytes) != 0;
    if (edited) std::memcpy(host_.data(), network_.values().data(), bytes);
    auto kept = host_.begin() + network_.size();
    for (const double theta : unknowns.thetas) {
      edited = std::exchange(*kept++, T(theta)) != T(theta) || edited;
    }
    if (edited) backend_.upload(data(), host_.data(), size());
    return edited;
  }

  double checksum() const {
    std::uint32_t hash = 0;
    for (const std::byte byte : std::as_bytes(std::span(host_))) {
      hash = (hash * 257 + static_cast<std::uint32_t>(byte)) % 65521;
    }
    return hash;
  }

  PINNJET_COLD void visit(const StateVisitor& visitor, UnknownSet& unknowns) {
    network_.visit(visitor.within("network"));
    std::string frozen;
    for (const ParameterBlock& block : network_.blocks()) {
      if (block.frozen) frozen += (frozen.empty() ? "" : ", ") + block.name;
    }
    visitor.expect("frozen", frozen.empty() ? "none" : frozen);
    for (std::size_t k = 0; k < unknowns.thetas.size(); ++k) {
      const StateVisitor unknown = visitor.within("unknowns." + unknowns.declared[k].name);
      const UnknownMap map(unknowns.declared[k], 0);
      constexpr const char* shapes[] = {"theta", "exp(theta)", "sigmoid(theta)"};
      unknown.expect("map", text(map.origin, " + ", map.extent, " * ", shapes[map.kind]));
      unknown.scalar("theta", unknowns.thetas[k]);
      double value = unknowns.value(static_cast<Index>(k));  // for readers of the file
      unknown.scalar("value", value);
    }
  }

 private:
  void require_same_layout(const UnknownSet& unknowns) const {
    const std::vector<ParameterBlock>& now = network_.blocks();
    bool same = size() == network_.size() + std::ssize(unknowns.thetas) &&
                blocks_.size() == now.size() + unknowns.thetas.size();
    for (std::size_t k = 0; same && k < now.size(); ++k) same = now[k].frozen == blocks_[k].frozen;
    require(same,
            "the network's shape or its frozen blocks changed while it was in use; change them "
            "before calling train or making an Objective");
  }

  B& backend_;
  Parameters<T>& network_;
  std::vector<ParameterBlock> blocks_;
  std::vector<T> host_;  // as the network and the problem last had them
  Buffer<B, T> point_;
};

}  // namespace pinnjet::detail
