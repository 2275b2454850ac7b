// The coordinates in which a Kronecker product approximates the covariance of a block's gradients
// G. The rows of U and V are the eigenvectors of the running means of G Gᵀ and Gᵀ G, and a matrix X
// has the coordinates U X Vᵀ.
#pragma once

#include <pinnjet/core/matrix.hpp>
#include <pinnjet/optim/optimizer.hpp>

#include <Eigen/Eigenvalues>
#include <Eigen/QR>

#include <algorithm>
#include <numeric>
#include <vector>

namespace pinnjet::baselines::detail {

/// The running Gram matrix of one side of a block, and its eigenvectors. Both are empty for a side
/// that is not rotated.
template <class Array>
struct FrameSide {
  using T = typename Array::Scalar;

  FrameSide(const Array& x, Index length, bool rotated)
      : size(length), gram(x.backend(), rotated ? length : 0, rotated ? length : 0) {}

  bool rotated() const { return gram.size() > 0; }

  /// After the newest Gram matrix has been written to `work`.
  void absorb(double memory) { gram = memory * gram + (1 - memory) * work; }

  void start() {
    if (rotated()) send(Eigen::SelfAdjointEigenSolver<Host>(fetch(gram)).eigenvectors());
  }

  /// Sorts the vectors by falling eigenvalue and improves them. Returns the place that each had.
  std::vector<Index> follow() {
    std::vector<Index> order(size);
    std::iota(order.begin(), order.end(), 0);
    if (!rotated()) return order;
    work.set_product(basis, gram);
    Host old = fetch(basis), images = fetch(work);
    std::vector<double> values(size);
    for (Index i = 0; i < size; ++i) {
      values[i] = old.col(i).dot(images.col(i));
      if (!checks::is_finite(values[i])) values[i] = 0;
    }
    std::sort(order.begin(), order.end(), [&](Index a, Index b) {
      return values[a] != values[b] ? values[a] > values[b] : a < b;
    });
    for (Index i = 0; i < size; ++i) old.col(i) = images.col(order[i]);
    if (const double largest = old.cwiseAbs().maxCoeff(); largest > 0) old /= largest;
    send(Eigen::HouseholderQR<Host>(old).householderQ());
    return order;
  }

  void visit(const StateVisitor& visitor) {
    if (!rotated()) return;
    gram.visit(visitor, "gram");
    basis.visit(visitor, "basis");
  }

  Index size;
  Array gram, basis = gram.zeros(), work = gram.zeros();

 private:
  /// Its columns are an array's rows. It depends on T so that only a program that uses it pays.
  using Host = Eigen::Matrix<std::common_type_t<T, double>, Eigen::Dynamic, Eigen::Dynamic>;

  Host fetch(const Array& matrix) const {
    Host columns(size, size);
    std::copy_n(matrix.download().begin(), columns.size(), columns.data());
    return columns;
  }

  void send(const Host& columns) {
    basis.upload(std::vector<T>(columns.data(), columns.data() + columns.size()));
  }
};

/// A vector, and a side of a matrix that is longer than `widest`, keep their own coordinates.
template <class Array>
class EigenFrame {
 public:
  EigenFrame(const ParameterBlock& block, const Array& x, Index widest)
      : left_(x, x.rows(), rotates(block, x.rows(), widest)),
        right_(x, x.columns(), rotates(block, x.columns(), widest)),
        half_(x.zeros()) {}

  bool rotates() const { return left_.rotated() || right_.rotated(); }

  /// Keeps the share `memory` of the running means.
  void absorb(const Array& gradient, double memory) {
    if (left_.rotated()) left_.work.set_product(gradient, gradient.transposed());
    if (right_.rotated()) right_.work.set_product(gradient.transposed(), gradient);
    left_.absorb(memory);
    right_.absorb(memory);
  }

  /// Finds the first eigenvectors.
  void start() {
    left_.start();
    right_.start();
  }

  /// One power iteration. Each entry of `squares` stays with its two vectors, which change places.
  void follow(Array& squares) {
    const std::vector<Index> rows = left_.follow(), columns = right_.follow();
    const auto before = squares.download();
    auto after = before;
    auto next = after.begin();
    for (const Index i : rows) {
      for (const Index j : columns) *next++ = before[i * right_.size + j];
    }
    squares.upload(after);
  }

  /// to = U from Vᵀ. The two may be the same.
  void enter(const Array& from, Array& to) {
    left_.rotated() ? half_.set_product(left_.basis, from) : void(half_ = from);
    right_.rotated() ? to.set_product(half_, right_.basis.transposed()) : void(to = half_);
  }

  /// to = Uᵀ from V.
  void leave(const Array& from, Array& to) {
    left_.rotated() ? half_.set_product(left_.basis.transposed(), from) : void(half_ = from);
    right_.rotated() ? to.set_product(half_, right_.basis) : void(to = half_);
  }

  void visit(const StateVisitor& visitor) {
    left_.visit(visitor.within("left"));
    right_.visit(visitor.within("right"));
  }

 private:
  static bool rotates(const ParameterBlock& block, Index length, Index widest) {
    return block.shape.size() == 2 && length > 1 && length <= widest;
  }

  FrameSide<Array> left_, right_;
  Array half_;
};

}  // namespace pinnjet::baselines::detail
