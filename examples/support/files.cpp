#include "files.hpp"

#include <pinnjet/core/checks.hpp>

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>

namespace examples {

using pinnjet::FileError;
using pinnjet::checks::fail;
using pinnjet::checks::require;

void prepare_directory(const std::string& directory) {
  require(!directory.empty(), "the output folder's name is empty");
  std::error_code error;
  std::filesystem::create_directories(directory, error);
  require<FileError>(!error, "cannot create the output folder '", directory,
                     "': ", error.message());

  // Permission bits do not tell: root ignores them, and a file system may be read-only.
  std::string probe = path_in(directory, ".probe-XXXXXX");
  const int descriptor = mkstemp(probe.data());
  if (descriptor < 0) {
    fail<FileError>("cannot write in the output folder '", directory, "': ", std::strerror(errno));
  }
  close(descriptor);
  std::remove(probe.c_str());
}

void write_file(const std::string& path, std::string_view content) {
  const std::string draft = path + ".part" + std::to_string(getpid());
  std::FILE* file = std::fopen(draft.c_str(), "wb");
  if (file == nullptr) fail<FileError>("cannot write '", path, "': ", std::strerror(errno));
  const bool written = std::fwrite(content.data(), 1, content.size(), file) == content.size() &&
                       std::fflush(file) == 0 && fsync(fileno(file)) == 0;
  const bool closed = std::fclose(file) == 0;
  if (written && closed && std::rename(draft.c_str(), path.c_str()) == 0) return;
  const std::string cause = std::strerror(errno);
  std::remove(draft.c_str());
  fail<FileError>("cannot write '", path, "': ", cause);
}

std::string read_file(const std::string& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) fail<FileError>("cannot read '", path, "': ", std::strerror(errno));
  std::ostringstream content;
  content << file.rdbuf();
  return content.str();
}

bool file_exists(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored);
}

std::string path_in(const std::string& directory, const std::string& name) {
  return (std::filesystem::path(directory) / name).string();
}

}  // namespace examples
