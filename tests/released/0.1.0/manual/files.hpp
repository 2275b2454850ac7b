#pragma once

#include <pinnjet/io.hpp>
#include <pinnjet/io/safetensors.hpp>
#include <pinnjet/io/table.hpp>

#if defined(PINNJET_WITH_MATIO)
#include <pinnjet/io/mat.hpp>
#endif

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

namespace manual::files {

namespace fs = std::filesystem;

template <class T>
std::string bytes(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

inline void tables(const fs::path& folder) {
  const pj::Matrix values{{1, 2, 0.1}, {3, 4, 0.2}};
  pj::io::write_csv(folder / "probes.csv", {{"x", "y", "u"}, values});
  const pj::io::Table table = pj::io::read_table(folder / "probes.csv");
  EXPECT(table.matrix() == values && table.column(2) == table.column("u"));
  EXPECT(table.rows() == 2 && table.cols() == 3 && table.names()[1] == "y");

  std::ofstream(folder / "odd.txt") << "1|2|3\nx|u|note\n1|2|a\n0,5|n/a|b\n";
  const pj::io::TableOptions options{.separator = '|',
                                     .decimal = ',',
                                     .skip_lines = 1,
                                     .header = true,
                                     .columns = {"x", "u"},
                                     .missing = -1};
  EXPECT(pj::io::read_table(folder / "odd.txt", options).matrix() == pj::Matrix{{1, 2}, {0.5, -1}});
  EXPECT(throws<pj::FileError>([&] { return pj::io::read_table(folder / "none.csv"); }));

  const pj::Points observed(table.matrix({"x", "y"}), {}, table.column("u"));
  pj::io::write_vtk(folder / "points.vtk", observed, {{"u", observed.data}});
  pj::io::write_vtk(folder / "matrix.vtk", observed.coordinates, {{"u", observed.data}});
  pj::io::write_vtk(folder / "grid.vtk", square, {2, 2}, {{"u", pj::Matrix::Ones(4, 1)}});
  EXPECT(fs::file_size(folder / "points.vtk") == fs::file_size(folder / "matrix.vtk"));
  EXPECT(fs::exists(folder / "grid.vtk"));
}

inline void arrays(const fs::path& folder) {
  const pj::Matrix values{{1, 2}, {3, 4}};
  pj::io::write_npy(folder / "a.npy", values);
  const pj::io::Array array = pj::io::read_npy(folder / "a.npy");
  EXPECT(array.shape.size() == 2 && array.values[1] == 2 && array.matrix() == values);
  pj::io::write_npy(folder / "a.npy", array);
  pj::io::write_npy(folder / "a.npy", pj::Vector{{5, 6, 7}});
  EXPECT(pj::io::read_npy(folder / "a.npy").shape.size() == 1);

  std::string header = "{'descr': '<c16', 'fortran_order': False, 'shape': (1,)}";
  header.resize(117, ' ');
  std::ofstream(folder / "z.npy") << std::string("\x93NUMPY\1\0\x76\0", 10) << header << '\n'
                                  << bytes<double>({1, 2});
  EXPECT(pj::io::read_npy(folder / "z.npy", "imag").values[0] == 2);

#if defined(PINNJET_WITH_MATIO)
  std::ofstream(folder / "u.mat") << bytes<std::int32_t>({0, 2, 2, 0, 2}) << 'u' << '\0'
                                  << bytes<double>({1, 3, 2, 4});
  EXPECT(pj::io::mat_variables(folder / "u.mat")[0] == "u");
  EXPECT(pj::io::read_mat(folder / "u.mat", "u").matrix() == values);
#endif
}

inline void checkpoints(const fs::path& folder) {
  pj::Mlp<> net({2, 3, 1});
  const fs::path run = folder / "run.safetensors";
  fs::remove(run);
  pj::train(net, heat(), pj::Adam{}, {.steps = 2, .quiet = true},
            pj::io::Checkpoint{.path = run, .every = 1, .resume = true, .on_interrupt = false});
  const pj::State state = pj::io::read_safetensors(run);
  EXPECT(state.texts.at("terms") == "pde, edge" && state.tensors.count("network.0.weight") == 1);
  pj::io::write_safetensors(folder / "copy.safetensors", state);
  EXPECT(pj::io::read_safetensors(folder / "copy.safetensors") == state);

  pj::io::save(folder / "net.safetensors", net);
  for (const char* name : {"run.safetensors", "net.safetensors"}) {
    pj::Mlp<float> single({2, 3, 1});
    pj::io::load(folder / name, single);
    EXPECT(near(single.parameters().values()[0], net.parameters().values()[0], 1e-6));
  }
  pj::io::export_weights(folder / "plain.safetensors", net);
  EXPECT(pj::io::read_safetensors(folder / "plain.safetensors").tensors.count("1.bias") == 1);
}

inline void run(const fs::path& folder) {
  fs::create_directories(folder);
  tables(folder);
  arrays(folder);
  checkpoints(folder);
}

}  // namespace manual::files
