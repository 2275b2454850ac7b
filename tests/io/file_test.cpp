#include <pinnjet/core/random.hpp>

#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>
#include <functional>

#include "io/files.hpp"
#include "support/catch.hpp"

namespace io_tests {

TEST_CASE("a write that is killed or fails half way leaves the old file whole") {
  const Scratch scratch;
  const pj::State old{{}, {{"step", "1"}}};
  pj::io::write_safetensors(scratch / "s", old);
  const bool killed = GENERATE(true, false);

  const pid_t child = ::fork();
  if (child == 0) {  // the system signals, or refuses, the write that passes the size limit
    const rlimit limit{100'000, 100'000};
    ::setrlimit(RLIMIT_FSIZE, &limit);
    std::signal(SIGXFSZ, killed ? +[](int) { std::raise(SIGKILL); } : SIG_IGN);
    try {
      pj::io::write_safetensors(scratch / "s",
                                {{{"w", {{50'000}, std::vector<double>(50'000)}}}, {}});
    } catch (const pj::FileError&) {
      ::_exit(7);
    }
    ::_exit(0);
  }
  int status = 0;
  REQUIRE(::waitpid(child, &status, 0) == child);
  CHECK((killed ? WTERMSIG(status) == SIGKILL : WEXITSTATUS(status) == 7));
  CHECK(pj::io::read_safetensors(scratch / "s") == old);
  CHECK(scratch.entries() == (killed ? 2 : 1));
}

TEST_CASE("replacing a file keeps its links and permissions") {
  const Scratch scratch;
  const auto mode = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(scratch.holding("real.csv", "old"), mode);
  fs::create_symlink("real.csv", scratch / "link.csv");
  pj::io::write_csv(scratch / "link.csv", {{"x"}, pj::Matrix::Ones(1, 1)});
  CHECK(fs::is_symlink(scratch / "link.csv"));
  CHECK(contents_of(scratch / "real.csv") == "\"x\"\n1\n");
  CHECK(fs::status(scratch / "real.csv").permissions() == mode);
}

TEST_CASE("a path that cannot be used is named with the reason") {
  const Scratch scratch;
  fs::create_directory(scratch / "folder");
  CHECK_THROWS_WITH(pj::io::read_npy(scratch / "absent"), says("absent: cannot open the file"));
  CHECK_THROWS_WITH(pj::io::read_table(scratch / "folder"), says("folder: cannot read the file"));
  CHECK_THROWS_WITH(pj::io::write_safetensors(scratch / "folder", {}), says("regular file"));
  CHECK_THROWS_WITH(pj::io::write_safetensors(scratch / "absent/s", {}), says("in its folder"));
  fs::resize_file(scratch.holding("huge", ""), std::uintmax_t{5} << 30);  // sparse
  CHECK_THROWS_WITH(pj::io::read_table(scratch / "huge"), says("limit of 4 GiB"));
}

/// Any exception but a FileError, and under the sanitizers any stray access, fails the test.
void survives_mutation(const std::string& valid, const std::function<void(std::string)>& parse) {
  parse(valid);
  pj::Random random(1);
  int refused = 0;
  for (int trial = 0; trial < 1000; ++trial) {
    std::string bytes = valid;
    for (pj::Index edits = 1 + random.below(3); edits > 0 && !bytes.empty(); --edits) {
      const pj::Index at = random.below(std::ssize(bytes)), kind = random.below(4);
      if (kind == 0) bytes[at] = static_cast<char>(random.bits());
      if (kind == 1) bytes[at] = valid[random.below(std::ssize(valid))];
      if (kind == 2) bytes.erase(at, random.below(8));
      if (kind == 3) bytes.insert(at, valid.substr(random.below(std::ssize(valid)), 4));
    }
    try {
      parse(bytes);
    } catch (const pj::FileError&) {
      ++refused;
    }
  }
  CHECK(refused > 100);
}

TEST_CASE("mutated files are read or refused, and nothing else") {
  namespace formats = pj::detail::formats;
  const formats::Source source{"mutant"};
  survives_mutation("Title\n# note\n\"x\";u (m)\r\n0,5;-2D3\n1;\"4\" \n7;8 # end\n",
                    [&](const std::string& bytes) { formats::parse_table(source, bytes, {}); });
  survives_mutation(npy_file("'<f4'", "(2, 2)", bytes_of<float>({1, 2, 3, 4}), "True"),
                    [&](const std::string& bytes) { formats::parse_npy(source, bytes, ""); });
  survives_mutation(
      safetensors_file(
          R"({"__metadata__":{"k":"v"},"a":{"dtype":"F32","shape":[2],"data_offsets":[0,8]}})",
          "12345678"),
      [&](const std::string& bytes) { formats::parse_safetensors(source, bytes); });
}

}  // namespace io_tests
