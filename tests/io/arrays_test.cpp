#include <pinnjet/geometry.hpp>

#include "io/files.hpp"
#include "support/catch.hpp"

namespace io_tests {

pj::io::Array array_from(const std::string& bytes, const std::string& field = "") {
  return pj::io::read_npy(Scratch().holding("a.npy", bytes), field);
}

pj::State state_from(const std::string& header, const std::string& data = "") {
  return pj::io::read_safetensors(Scratch().holding("s", safetensors_file(header, data)));
}

TEST_CASE("npy files are read in both orders and every width") {
  const pj::io::Array expected{{2, 3}, {1, 2, 3, 4, 5, 6}};
  CHECK(array_from(npy_file("'<f8'", "(2, 3)", bytes_of(expected.values))) == expected);
  CHECK(array_from(npy_file("'<f4'", "(2L, 3L)", bytes_of<float>({1, 4, 2, 5, 3, 6}), "True")) ==
        expected);
  CHECK(same(expected.matrix(), pj::Matrix{{1, 2, 3}, {4, 5, 6}}));
  const pj::io::Array cube = array_from(npy_file("'|u1'", "(2,2,2)", "\1\2\3\4\5\6\7\10", "True"));
  CHECK(cube.values == std::vector<double>{1, 5, 3, 7, 2, 6, 4, 8});
  CHECK_THROWS_WITH(cube.matrix(), says("[2, 2, 2]"));
  CHECK(array_from(npy_file("'>i2'", "()", "\xff\xfe")) == pj::io::Array{{}, {-2}});
  CHECK(array_from(npy_file("'<f8'", "(0, 3)", "")).matrix().cols() == 3);
  CHECK(array_from(npy_file("'<c8'", "(1,)", bytes_of<float>({1, 2})), "imag").values[0] == 2);

  const std::string records = npy_file("[('s', '|S3'), ('k', '|i1')]", "(2,)", "abc\5def\6");
  CHECK(array_from(records, "k").values == std::vector<double>{5, 6});
  CHECK_THROWS_WITH(array_from(records), says("the fields 's', 'k'"));
}

TEST_CASE("a bad npy file is refused with its cause") {
  const std::string one = bytes_of<double>({1});
  CHECK_THROWS_WITH(array_from("x,y\n1,2\n"), says("a.npy: this is not a .npy file"));
  CHECK_THROWS_WITH(array_from(npy_file("'<f8'", "(1000000000000,)", one)), says("holds 8 bytes"));
  CHECK_THROWS_WITH(array_from(npy_file("'<f8'", "(4294967296, 4294967296)", "")),
                    says("promises"));
  CHECK_THROWS_WITH(array_from(npy_file("'<f8'", "(1,)", one + one)), says("holds 16 bytes"));
  CHECK_THROWS_WITH(array_from(npy_file("'<f8'", "(-1,)", one)), says("an extent"));
  CHECK_THROWS_WITH(array_from(npy_file("'|O'", "(1,)", one)), says("not numeric"));
  CHECK_THROWS_WITH(array_from(npy_file("'<f2'", "(4,)", one)), says("'<f2' cannot be read"));
  CHECK_THROWS_WITH(array_from(npy_file("'<i8'", "(1,)", one)), says("exactly"));
  CHECK_THROWS_WITH(array_from(npy_file("'<f8'", "(1,)", one).substr(0, 30)), says("ends within"));
}

TEST_CASE("npy files are written aligned, and read back") {
  const Scratch scratch;
  const pj::Matrix matrix{{1, 2, 3}, {4, 5, 0.1}};
  pj::io::write_npy(scratch / "m.npy", matrix);
  CHECK(contents_of(scratch / "m.npy").substr(128) == bytes_of<double>({1, 2, 3, 4, 5, 0.1}));
  CHECK(same(pj::io::read_npy(scratch / "m.npy").matrix(), matrix));
  pj::io::write_npy(scratch / "m.npy", matrix.col(1));
  CHECK(pj::io::read_npy(scratch / "m.npy") == pj::io::Array{{2}, {2, 5}});
  CHECK_THROWS_WITH(pj::io::write_npy(scratch / "m.npy", {{3}, {1.0}}), says("holds 1 values"));
}

TEST_CASE("safetensors files follow the format") {
  const pj::State state{
      {{"a", {{1}, std::vector<float>{1.5F}}}, {"b", {{}, std::vector<std::int64_t>{-7}}}},
      {{"k", "v"}}};
  std::string header =
      R"({"__metadata__":{"k":"v"},"a":{"data_offsets":[8,12],"dtype":"F32","shape":[1]},)"
      R"("b":{"data_offsets":[0,8],"dtype":"I64","shape":[]}})";
  header.resize(136, ' ');
  const std::string data = bytes_of<std::int64_t>({-7}) + bytes_of<float>({1.5F});
  const Scratch scratch;
  pj::io::write_safetensors(scratch / "s", state);
  CHECK(contents_of(scratch / "s") == safetensors_file(header, data));
  CHECK(state_from(header, data) == state);

  const pj::State awkward{{{"é\"\n:{", {{0, 3}, std::vector<double>{}}},
                           {"", {{1, 1}, std::vector<std::uint64_t>{~0ULL}}}},
                          {{"\\", "[[[[\\\""}}};
  for (const pj::State& original : {awkward, pj::State{}}) {
    pj::io::write_safetensors(scratch / "s", original);
    CHECK(pj::io::read_safetensors(scratch / "s") == original);
  }
  CHECK_THROWS_WITH(pj::io::write_safetensors(scratch / "s", {{}, {{"k", "\xff"}}}), says("UTF-8"));
  CHECK_THROWS_WITH(pj::io::write_safetensors(scratch / "s", {{{"a", {{2}, {}}}}, {}}),
                    says("'a' has shape [2] but holds 0"));
}

TEST_CASE("a bad safetensors file is refused with its cause") {
  const auto tensor = [](const std::string& shape, const std::string& offsets) {
    return R"({"dtype":"F32","shape":)" + shape + R"(,"data_offsets":)" + offsets + "}";
  };
  const std::string one = tensor("[1]", "[0,4]");
  CHECK_THROWS_WITH(state_from("{\"a\":" + tensor("[1000000000000]", "[0,4000000000000]") + "}"),
                    says("promises 4000000000000 bytes"));
  CHECK_THROWS_WITH(state_from("{\"a\":" + tensor("[2]", "[0,4]") + "}", "1234"), says("not fit"));
  CHECK_THROWS_WITH(state_from("{\"a\":" + tensor("[-1]", "[0,4]") + "}"), says("whole numbers"));
  CHECK_THROWS_WITH(state_from("{\"a\":" + one + ",\"b\":" + one + "}", "1234"), says("overlap"));
  CHECK_THROWS_WITH(state_from("{\"a\":" + one + ",\"a\":" + one + "}", "1234"), says("repeats"));
  CHECK_THROWS_WITH(state_from(R"({"a":{"dtype":"BF16"}})"),
                    says("tensor 'a': its dtype is 'BF16'"));
  CHECK_THROWS_WITH(state_from("{\"a\":" + std::string(100'000, '[')), says("nests"));
  CHECK_THROWS_WITH(state_from(R"({"__metadata__":{"k":1}})"), says("not text"));
  CHECK_THROWS_WITH(state_from("{\"a\""), says("not valid JSON"));
  CHECK_THROWS_WITH(pj::io::read_safetensors(Scratch().holding("s", "12345678{}")), says("limit"));
}

TEST_CASE("VTK files hold their points and fields in VTK's order") {
  const auto doubles = [](const std::vector<double>& values) {  // big-endian
    std::string bytes = bytes_of(values);
    for (auto at = bytes.begin(); at != bytes.end(); at += 8) std::reverse(at, at + 8);
    return bytes;
  };
  const Scratch scratch;
  const fs::path path = scratch / "f.vtk";
  const pj::Box box({0, 1}, {1, 2});
  const pj::Matrix nodes = pj::grid(box, {2, 3}).points().coordinates;
  pj::io::write_vtk(path, box, {2, 3}, {{"x + y\n", nodes.col(0) + nodes.col(1)}});
  CHECK(
      contents_of(path).ends_with("DIMENSIONS 2 3 1\nORIGIN 0 1 0\nSPACING 1 0.5 1\nPOINT_DATA 6\n"
                                  "FIELD fields 1\nx%20+%20y%0A 1 6 double\n" +
                                  doubles({1, 2, 1.5, 2.5, 2, 3}) + "\n"));

  pj::io::write_vtk(path, pj::Points(pj::Matrix{{3, 4}}, pj::Matrix{{0, -1}}));
  const std::string written = contents_of(path);
  CHECK_THAT(written, says("UNSTRUCTURED_GRID\nPOINTS 1 double\n" + doubles({3, 4, 0})));
  CHECK_THAT(written, says("normal 3 1 double\n" + doubles({0, -1, 0})));

  CHECK_THROWS_WITH(pj::io::write_vtk(path, nodes, {{"u", nodes.row(0)}}), says("each of the 6"));
  CHECK_THROWS_WITH(pj::io::write_vtk(path, nodes, {{"u", nodes}, {"u", nodes}}),
                    says("two fields"));
  CHECK_THROWS_WITH(pj::io::write_vtk(path, pj::Matrix::Zero(1, 4)), says("1 to 3"));
  CHECK_THROWS_WITH(pj::io::write_vtk(scratch / "f.vtu", nodes), says("end in .vtk"));
  CHECK(contents_of(path) == written);
  CHECK(scratch.entries() == 1);
}

TEST_CASE("no field's name is written as a keyword of VTK's reader") {
  const Scratch scratch;
  const pj::Matrix one{{1}};
  pj::io::write_vtk(scratch / "f.vtk", one,
                    {{"metadata", one}, {"MetaData_2", one}, {"NULL_ARRAY", one}, {"meta", one}});
  for (const std::string name : {"%6Detadata", "%4DetaData_2", "%4EULL_ARRAY", "meta"}) {
    CHECK_THAT(contents_of(scratch / "f.vtk"), says("\n" + name + " 1 1 double\n"));
  }
}

}  // namespace io_tests
