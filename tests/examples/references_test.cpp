// The solutions that the examples judge by, each against something independent.
#include <numeric>

#include "scratch.hpp"
#include "support/allen_cahn_solution.hpp"
#include "support/catch.hpp"
#include "support/files.hpp"
#include "support/flow_data.hpp"

TEST_CASE("the Taylor-Green snapshot satisfies the steady equations in the moving frame") {
  const pinnjet::Matrix rows = examples::taylor_green(0).snapshot;
  const pinnjet::Index along_x = rows(1, 0) != rows(0, 0) ? 1 : 50;
  const pinnjet::Index along_y = along_x == 1 ? 100 : 1;
  for (const pinnjet::Index i : {1234, 2525, 3817}) {
    const auto slope = [&](int column, pinnjet::Index step, int axis) {
      return (rows(i + step, column) - rows(i - step, column)) /
             (rows(i + step, axis) - rows(i - step, axis));
    };
    CHECK_THAT(slope(3, along_x, 0) + slope(4, along_y, 1), WithinAbs(0, 3e-3));
    CHECK_THAT((rows(i, 3) - 1) * slope(3, along_x, 0) + rows(i, 4) * slope(3, along_y, 1) +
                   slope(5, along_x, 0),
               WithinAbs(0, 3e-3));
  }
}

TEST_CASE("the wake's tables are told apart by their headers") {
  const Scratch scratch;
  examples::write_file(scratch / "b.csv", "x,y,t,u,v,p,area\n1,2,3,4,5,6,7\n");
  CHECK_THROWS_WITH(examples::read_wake(scratch.path(), 0), says("one with x_test"));
  examples::write_file(scratch / "a.csv",
                       "p_test,x_test,y_test,t_test,u_test,v_test\n9,1,2,3,4,5\n");
  const examples::FlowData data = examples::read_wake(scratch / "b.csv", 0);
  CHECK(data.observed(0, 5) == 6);
  CHECK(data.snapshot(0, 5) == 9);
}

#if defined(PINNJET_WITH_MATIO)
TEST_CASE("Raissi's layout of the wake gives each place and time its own values") {
  const Scratch scratch;
  mat_t* file = Mat_CreateVer((scratch / "wake.mat").c_str(), nullptr, MAT_FT_MAT5);
  REQUIRE(file != nullptr);
  const auto write = [&](const char* name, std::vector<std::size_t> shape, double first) {
    std::vector<double> values(24);
    std::iota(values.begin(), values.end(), first);  // in column-major order
    matvar_t* variable =
        Mat_VarCreate(name, MAT_C_DOUBLE, MAT_T_DOUBLE, static_cast<int>(shape.size()),
                      shape.data(), values.data(), 0);
    Mat_VarWrite(file, variable, MAT_COMPRESSION_NONE);
    Mat_VarFree(variable);
  };
  write("X_star", {3, 2}, 0);
  write("t", {4, 1}, 0);
  write("U_star", {3, 2, 4}, 100);
  write("p_star", {3, 4}, 200);
  Mat_Close(file);
  const examples::FlowData data = examples::read_wake(scratch / "wake.mat", 0);
  REQUIRE(data.observed.rows() == 12);
  CHECK(data.snapshot.col(2).isConstant(2));
  for (const auto& row : data.observed.rowwise()) {
    CHECK(row(1) == row(0) + 3);
    CHECK(row(3) == 100 + row(0) + 6 * row(2));
    CHECK(row(4) == row(3) + 3);
    CHECK(row(5) == 200 + row(0) + 3 * row(2));
  }
}

TEST_CASE("the Allen-Cahn solution is Raissi's", "[shared]") {
  const std::vector<double> ours = examples::allen_cahn_solution();
  const std::vector<double> theirs =
      examples::read_finite(PINNJET_SHARED_DIR "/data/raissi/AC.mat", "uu").values;
  REQUIRE(ours.size() == theirs.size());
  CHECK(pinnjet::relative_l2(pinnjet::Vector::Map(ours.data(), std::ssize(ours)),
                             pinnjet::Vector::Map(theirs.data(), std::ssize(theirs))) < 5e-5);
}
#endif
