#if defined(PINNJET_WITH_MATIO)

#include <pinnjet/io/mat.hpp>

#include <array>
#include <cmath>
#include <tuple>

#include "io/files.hpp"
#include "support/catch.hpp"

namespace io_tests {

/// A file with u(i, j) = sin(i + 7j) of 7 x 40, whole numbers n, a complex z, and a struct s.
fs::path mat_file(const Scratch& scratch, mat_ft version, matio_compression compression) {
  std::vector<double> u(280);
  for (std::size_t k = 0; k < u.size(); ++k) u[k] = std::sin(static_cast<double>(k % 200));
  std::array<std::size_t, 2> shape{7, 40}, pair{1, 2}, single{1, 1};
  std::array<double, 2> real{1, 2}, imaginary{3, 4};
  std::array<std::int16_t, 2> whole{-5, 6};
  mat_complex_split_t z{real.data(), imaginary.data()};
  std::vector<matvar_t*> variables{
      Mat_VarCreate("u", MAT_C_DOUBLE, MAT_T_DOUBLE, 2, shape.data(), u.data(), 0),
      Mat_VarCreate("n", MAT_C_INT16, MAT_T_INT16, 2, pair.data(), whole.data(), 0),
      Mat_VarCreate("z", MAT_C_DOUBLE, MAT_T_DOUBLE, 2, pair.data(), &z, MAT_F_COMPLEX)};
  if (version != MAT_FT_MAT4) {
    std::array<matvar_t*, 2> fields{Mat_VarDuplicate(variables[1], 1), nullptr};
    variables.push_back(
        Mat_VarCreate("s", MAT_C_STRUCT, MAT_T_STRUCT, 2, single.data(), fields.data(), 0));
  }
  mat_t* file = Mat_CreateVer((scratch / "a.mat").c_str(), nullptr, version);
  REQUIRE(file != nullptr);
  for (matvar_t* variable : variables) {
    REQUIRE(Mat_VarWrite(file, variable, compression) == 0);
    Mat_VarFree(variable);
  }
  Mat_Close(file);
  return scratch / "a.mat";
}

TEST_CASE("mat files give their numeric arrays") {
  const Scratch scratch;
  const mat_ft version = GENERATE(MAT_FT_MAT4, MAT_FT_MAT5);
  const fs::path path =
      mat_file(scratch, version, GENERATE(MAT_COMPRESSION_NONE, MAT_COMPRESSION_ZLIB));
  const pj::io::Array u = pj::io::read_mat(path, "u");
  REQUIRE(u.shape == std::vector<pj::Index>{7, 40});
  CHECK(u.matrix()(2, 3) == Approx(std::sin(23.0)));
  CHECK(pj::io::read_mat(path, "n").values == std::vector<double>{-5, 6});
  CHECK(pj::io::read_mat(path, "z.imag").values == std::vector<double>{3, 4});
  CHECK(pj::io::mat_variables(path).at(2) == "z");
  CHECK_THROWS_WITH(pj::io::read_mat(path, "U"), says("no variable 'U'; the file has: 'u', 'n'"));
  CHECK_THROWS_WITH(pj::io::read_mat(path, "z"), says("add .real or .imag"));
  if (version == MAT_FT_MAT5) {
    CHECK(pj::io::read_mat(path, "s.n").values == std::vector<double>{-5, 6});
    CHECK_THROWS_WITH(pj::io::read_mat(path, "s"), says("one of its fields: 'n'"));
  }
}

TEST_CASE("damage to a compressed mat file never changes its numbers") {
  const Scratch scratch;
  const fs::path path = mat_file(scratch, MAT_FT_MAT5, MAT_COMPRESSION_ZLIB);
  const pj::io::Array u = pj::io::read_mat(path, "u");
  const std::string whole = contents_of(path);
  for (std::size_t at = 128; at < whole.size(); at += 11) {
    std::string damaged = whole;
    damaged[at] ^= 4;
    try {
      const pj::io::Array read = pj::io::read_mat(scratch.holding("b.mat", damaged), "u");
      CHECK(read == u);
    } catch (const pj::FileError& error) {
      CHECK_THAT(error.what(), says("damaged"));
    }
  }
}

TEST_CASE("a mat file that promises more than it holds is refused") {
  const Scratch scratch;
  std::string bytes = contents_of(mat_file(scratch, MAT_FT_MAT5, MAT_COMPRESSION_NONE));
  const auto read = [&](const std::string& contents) {
    return pj::io::read_mat(scratch.holding("b.mat", contents), "u");
  };
  CHECK_THROWS_WITH(read(bytes.substr(0, 1000)), says("cut short"));
  bytes[160] = 8;  // the first extent
  CHECK_THROWS_WITH(read(bytes), says("'u' promises [8, 40] elements in 2240 bytes"));
  CHECK_THROWS_WITH(read(""), says("not a .mat file"));
  CHECK_THROWS_WITH(read("x,y\n1,2\n"), says("not a .mat file"));
}

TEST_CASE("hdf5storage's files are read, or refused with the true cause", "[shared]") {
  for (const auto& [file, name, count] : {std::tuple("u", "u", 12U), {"struct", "s.v", 24U}}) {
    const std::string path = PINNJET_SHARED_DIR "/inputs/hdf5storage_" + std::string(file) + ".mat";
    std::size_t size = count;
    try {
      size = pj::io::read_mat(path, name).values.size();
    } catch (const pj::FileError& error) {
      CHECK_THAT(error.what(), says("null-padded MATLAB_class") || says("without HDF5"));
    }
    CHECK(size == count);
  }
}

TEST_CASE("MATLAB's own files are read", "[shared]") {
  const std::string folder = PINNJET_SHARED_DIR "/data/";
  for (const std::string kind : {"4.2c_SOL2", "6.1_SOL2", "6.5.1_GLNX86", "7.4_GLNX86"}) {
    CHECK(same(
        pj::io::read_mat(folder + "formats/testmatrix_" + kind + ".mat", "testmatrix").matrix(),
        pj::Matrix{{1, 2, 3, 4, 5}, {2, 0, 0, 0, 0}, {3, 0, 0, 0, 0}}));
  }
  const pj::Matrix x = pj::io::read_mat(folder + "raissi/burgers_shock.mat", "x").matrix();
  const pj::Matrix u = pj::io::read_mat(folder + "raissi/burgers_shock.mat", "usol").matrix();
  REQUIRE((u.rows() == 256 && u.cols() == 100));
  CHECK(u(40, 0) == Approx(-std::sin(pj::pi<> * x(40, 0))));
}

}  // namespace io_tests

#endif
