// Spectra and condition numbers of matrices whose answers are known in closed form.
#include <pinnjet/analysis.hpp>

#include "support/backend.hpp"

namespace matrices {

namespace an = pj::analysis;
using pj::Index;
using pj::Matrix;
using pj::Vector;

/// The orthogonal matrix of the discrete sine transform.
Matrix sines(Index n) {
  const double h = 1 / static_cast<double>(n + 1);
  Matrix q(n, n);
  for (Index j = 0; j < n; ++j) {
    for (Index i = 0; i < n; ++i) {
      q(i, j) = std::sqrt(2 * h) * std::sin(pj::pi<> * h * static_cast<double>((i + 1) * (j + 1)));
    }
  }
  return q;
}

Matrix with_singular_values(Index rows, const Vector& sigma) {
  Matrix middle = Matrix::Zero(rows, sigma.size());
  for (Index i = 0; i < sigma.size(); ++i) middle(i, i) = sigma[i];
  const Matrix left = sines(rows) * middle;
  return left * sines(sigma.size());
}

TEST_CASE("eigenvalues descend, and a cut-off keeps the leading ones") {
  const Vector values = an::eigenvalues(with_singular_values(4, Vector{{1e-3, 5, -2, 1e-9}}));
  CHECK(distance(values, Vector{{5, 1e-3, 1e-9, -2}}) < 1e-14);
  const an::TruncatedSpectrum kept = an::truncated_spectrum(values, 1e-6);
  CHECK(kept.rank == 2);
  CHECK_THAT(kept.condition_number, WithinRel(5e3, 1e-10));

  CHECK_THROWS_WITH(an::eigenvalues(Matrix::Zero(2, 3)), says("must be square"));
  CHECK_THROWS_WITH(an::eigenvalues(Matrix{{1, 2}, {3, 4}}), says("must be symmetric"));
  CHECK_THROWS_WITH(an::eigenvalues(Matrix{{1, 0}, {NAN, 4}}), says("at (1, 0)"));
  CHECK_THROWS_WITH(an::truncated_spectrum(values, 1), says("cut-off is 1"));
  CHECK_THROWS_WITH(an::truncated_spectrum(Vector::Zero(3), 0.1), says("largest eigenvalue"));
}

TEST_CASE("condition numbers hold at any shape and scale, far beyond what AᵀA resolves") {
  const Vector sigma{{3, 1e-2, 1, 3e-11, 0.5}};
  for (const Index rows : {5, 9}) {
    for (const double scale : {1.0, 1e-200, 1e200}) {
      const Matrix a = scale * with_singular_values(rows, sigma);
      CHECK_THAT(an::condition_number(a), WithinRel(1e11, 1e-4));
      CHECK_THAT(an::condition_number(a.transpose()), WithinRel(1e11, 1e-4));
    }
  }
  CHECK_THAT(an::condition_number(Matrix{{3, 4}}), WithinRel(1, 1e-15));
  CHECK_THAT(an::condition_number(sines(30)), WithinRel(1, 1e-13));
  for (const Matrix& singular : {Matrix{{1, 2}, {0, 0}}, Matrix{{0, 0}, {0, 0}}}) {
    const an::Conditioning c = an::conditioning(singular);
    CHECK(c.condition_number == INFINITY);
    CHECK(c.lower_bound == INFINITY);
    CHECK(c.log10_upper_bound == INFINITY);
  }
  CHECK_THROWS_WITH(an::condition_number(Matrix(0, 3)), says("must have entries"));
  CHECK_THROWS_WITH(an::conditioning(Matrix{{1, INFINITY}}), says("must be finite"));
}

TEST_CASE("the bounds are the paper's formulas") {
  // Rows of lengths 1 and 5 with cos θ = 0.8, and determinant 3.
  const Matrix a{{1, 0}, {4, 3}};
  const an::Conditioning before = an::conditioning(a);
  const double epsilon = 0.2;
  CHECK_THAT(before.condition_number, WithinRel((13 + std::sqrt(160.0)) / 3, 1e-13));
  CHECK_THAT(before.lower_bound, WithinRel(std::sqrt(7.2 / (4 * epsilon * (2 - epsilon))), 1e-13));
  CHECK_THAT(before.log10_upper_bound, WithinRel(std::log10(26.0 / 3), 1e-13));

  const an::Conditioning after = an::conditioning(an::preconditioned<pj::RowEquilibrated>(a));
  CHECK_THAT(after.condition_number, WithinRel(3, 1e-13));
  // Lemma A.14: U falls by the product of the rows' norms over (‖A‖²/n)^(n/2).
  CHECK_THAT(after.log10_upper_bound - before.log10_upper_bound,
             WithinRel(std::log10(5.0 / 13), 1e-13));

  CHECK(distance(an::preconditioned<pj::Jacobi>(a), Matrix{{1, 0}, {4.0 / 3, 1}}) < 1e-15);
  CHECK(distance(an::preconditioned<pj::ColumnEquilibrated>(Matrix{{3, 0, 2}, {4, 0, 0}}),
                 Matrix{{0.6, 0, 1}, {0.8, 0, 0}}) < 1e-15);
  CHECK(distance(an::preconditioned<pj::NoPreconditioner>(a), a) == 0);
}

TEST_CASE("the bounds enclose the condition number of random matrices of every shape") {
  pj::Random random(3);
  for (int draw = 0; draw < 200; ++draw) {
    const Index rows = 1 + random.below(6);
    Matrix a(rows, 1 + random.below(6));
    for (Index i = 0; i < a.size(); ++i) a(i) = random.normal() * std::exp(random.normal());
    const an::Conditioning c = an::conditioning(a);
    CHECK(c.lower_bound <= c.condition_number * (1 + 1e-12));
    CHECK(std::log10(c.condition_number) <= c.log10_upper_bound);
  }
}

an::Eigenpairs leading(const Matrix& a, const an::LanczosOptions& options) {
  return an::leading_eigenpairs(
      a.rows(), [&](const Vector& v) -> Vector { return a * v; }, options);
}

void check_leading(const Vector& descending, Index count) {
  const Matrix a = with_singular_values(descending.size(), descending);
  const an::Eigenpairs pairs = leading(a, {.count = count});
  const double scale = std::max(descending[0], -descending[descending.size() - 1]);
  REQUIRE(pairs.values.size() == count);
  for (Index k = 0; k < count; ++k) {
    CHECK_THAT(pairs.values[k], WithinAbs(descending[k], 1e-10 * scale));
    const Vector v = pairs.vectors.col(k);
    CHECK((a * v - pairs.values[k] * v).cwiseAbs().maxCoeff() <= 1e-7 * scale);
  }
  const Matrix products = pairs.vectors.transpose() * pairs.vectors;
  CHECK(distance(products, Matrix::Identity(count, count)) < 1e-10);
}

TEST_CASE("Lanczos finds the algebraically largest eigenpairs") {
  const Vector indefinite = Vector::LinSpaced(60, 1, -5);
  for (const double scale : {1.0, 1e-30, 1e200}) check_leading(scale * indefinite, 3);
  check_leading(Vector::LinSpaced(60, 0, -5), 2);
  check_leading(Vector::LinSpaced(5, 2, -2), 5);
  check_leading(Vector::Zero(40), 2);
  check_leading(Vector::Constant(40, 3), 2);
  for (Index rank = 1; rank <= 4; ++rank) {
    Vector low_rank = Vector::Zero(50);
    for (Index k = 0; k < rank; ++k) low_rank[k] = 1 / static_cast<double>(1 + k);
    check_leading(low_rank, 3);
  }
}

TEST_CASE("Lanczos names what is wrong") {
  const Matrix a = with_singular_values(60, Vector::LinSpaced(60, 1, 2));
  CHECK_THROWS_WITH(leading(a, {.count = 61}), says("count is 61"));
  CHECK_THROWS_WITH(leading(a, {.tolerance = 0}), says("tolerance is 0"));
  CHECK_THROWS_WITH(leading(a, {.restarts = 0}), says("converged in 0 restarts"));
  CHECK_THROWS_WITH(leading(a * NAN, {}), says("not finite"));
  CHECK_THROWS_WITH(an::leading_eigenpairs(30, [](const Vector&) { return Vector(2); }),
                    says("returned 2 entries"));
}

}  // namespace matrices
