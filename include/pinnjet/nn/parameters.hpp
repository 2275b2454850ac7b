// A network's parameters: one flat vector on the host, with names for its parts.
#pragma once

#include <pinnjet/core/matrix.hpp>
#include <pinnjet/core/state.hpp>

#include <memory>
#include <span>
#include <string>
#include <vector>

namespace pinnjet {
namespace detail {

/// A view that keeps what it views alive.
template <class View>
struct Owning : View {
  std::shared_ptr<void> owner;
};

}  // namespace detail

/// A named part of the flat vector. Matrices are row-major, out × in.
struct ParameterBlock {
  std::string name;
  std::vector<Index> shape;
  Index offset = 0;
  bool frozen = false;

  Index rows() const { return shape[0]; }
  Index columns() const { return shape.size() > 1 ? shape[1] : 1; }
  Index size() const { return rows() * columns(); }
};

template <std::floating_point T>
class Parameters {
  using RowMajor = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

 public:
  /// Appends a vector or a matrix of zeros.
  PINNJET_COLD ParameterBlock add(const std::string& name, const std::vector<Index>& shape) {
    detail::require(shape.size() == 1 || shape.size() == 2, "parameter '", name, "' has ",
                    shape.size(), " extents; it must be a vector or a matrix");
    for (const Index extent : shape) detail::require_at_least("an extent of " + name, extent, 1);
    for (const ParameterBlock& other : blocks_) {
      detail::require(other.name != name, "there are two parameters called '", name, "'");
    }
    blocks_.push_back({name, shape, size()});
    values_.resize(values_.size() + blocks_.back().size());
    return blocks_.back();
  }

  /// Appends the blocks of a part, with their values, under a prefix such as "net0.".
  PINNJET_COLD void append(const std::string& prefix, const Parameters& part) {
    const Index offset = size();
    for (const ParameterBlock& block : part.blocks_) {
      add(prefix + block.name, block.shape);
      blocks_.back().frozen = block.frozen;
    }
    std::copy(part.values_.begin(), part.values_.end(), values_.begin() + offset);
  }

  Index size() const { return std::ssize(values_); }
  std::span<T> values() & { return values_; }
  std::span<const T> values() const& { return values_; }

  /// Of a temporary, as in `for (double v : net.folded().values())`, the view has its own copy.
  detail::Owning<std::span<T>> values() const&& {
    const auto copy = std::make_shared<Parameters>(*this);
    return {copy->values(), copy};
  }

  const std::vector<ParameterBlock>& blocks() const& { return blocks_; }
  std::vector<ParameterBlock> blocks() const&& { return blocks_; }

  const ParameterBlock& block(const std::string& name) const& {
    for (const ParameterBlock& candidate : blocks_) {
      if (candidate.name == name) return candidate;
    }
    unknown(name);
  }
  ParameterBlock block(const std::string& name) const&& { return block(name); }

  /// A block as an Eigen matrix: `parameters["0.weight"](i, j)`.
  Eigen::Map<RowMajor> operator[](const std::string& name) & {
    const ParameterBlock& found = block(name);
    return {values_.data() + found.offset, found.rows(), found.columns()};
  }
  Eigen::Map<const RowMajor> operator[](const std::string& name) const& {
    const ParameterBlock& found = block(name);
    return {values_.data() + found.offset, found.rows(), found.columns()};
  }
  detail::Owning<Eigen::Map<RowMajor>> operator[](const std::string& name) const&& {
    const auto copy = std::make_shared<Parameters>(*this);
    return {(*copy)[name], copy};
  }

  /// Keeps a block ("0.bias"), or all under a prefix ("0"), out of later training.
  void freeze(const std::string& name, bool frozen = true) {
    bool found = false;
    for (ParameterBlock& candidate : blocks_) {
      if (candidate.name != name && !candidate.name.starts_with(name + ".")) continue;
      candidate.frozen = frozen;
      found = true;
    }
    if (!found) unknown(name);
  }

  /// Takes the values of a network of the same shape, in any precision: a warm start.
  template <std::floating_point U>
  void assign(Parameters<U> other) {
    State state;
    other.visit(StateVisitor::saving_to(state));
    detail::require(other.blocks().size() == blocks_.size(), "assign: the source has ",
                    other.blocks().size(), " parameter blocks but this network has ",
                    blocks_.size());
    visit(StateVisitor::loading_from(state));
  }

  /// Loading changes nothing unless every block fits.
  PINNJET_COLD void visit(const StateVisitor& visitor) {
    std::vector<T> values = values_;
    for (const ParameterBlock& part : blocks_) {
      visitor.array(part.name, std::span(values).subspan(part.offset, part.size()), part.shape);
    }
    std::copy(values.begin(), values.end(), values_.begin());
  }

 private:
  [[noreturn]] void unknown(const std::string& name) const {
    std::string names;
    for (const ParameterBlock& part : blocks_) names += (names.empty() ? "" : ", ") + part.name;
    detail::fail("there is no parameter '", name, "'; the network has ", names);
  }

  std::vector<T> values_;
  std::vector<ParameterBlock> blocks_;
};

}  // namespace pinnjet
