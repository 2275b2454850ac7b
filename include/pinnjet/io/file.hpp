// Reading a whole file, replacing one atomically, and quoting its contents in messages.
#pragma once

#include <pinnjet/core/error.hpp>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

namespace pinnjet::detail::formats {

using Path = std::filesystem::path;

static_assert(std::endian::native == std::endian::little, "pinnjet::io needs a little-endian host");

/// Files are read whole, so this bounds the memory that one can ask for.
inline constexpr Index max_file_bytes = Index{4} << 30;

/// Read or written at once, so that system calls cost little beside the copying.
inline constexpr std::size_t block_bytes = 1 << 16;

/// Text from a file, quoted for a message: shortened, and without control characters.
inline std::string excerpt(std::string_view contents) {
  constexpr std::size_t shown = 60;  // bytes, which leave room on the line for the message
  std::size_t length = std::min(contents.size(), shown);
  // Cut between characters: 10xxxxxx continues one in UTF-8.
  while (length > 0 && length < contents.size() && (contents[length] & 0xc0) == 0x80) --length;
  std::string result = "'";
  for (const char c : contents.substr(0, length)) {
    result += static_cast<unsigned char>(c) < 0x20 || c == 0x7f ? ' ' : c;
  }
  return result + (length < contents.size() ? "...'" : "'");
}

inline std::string listing(const std::vector<std::string>& names) {
  constexpr std::size_t shown = 40;  // enough to spot a misspelt name, even in a wide table
  std::string result = names.empty() ? "none" : "";
  for (std::size_t i = 0; i < std::min(names.size(), shown); ++i) {
    result += (i == 0 ? "" : ", ") + excerpt(names[i]);
  }
  return names.size() > shown ? text(result, " and ", names.size() - shown, " more") : result;
}

/// A file, or a part of one, under the name that starts every message about it.
struct Source {
  std::string name;

  template <class... Parts>
  [[noreturn]] void fail(const Parts&... parts) const {
    throw FileError(text(name, ": ", parts...));
  }

  template <class... Parts>
  void require(bool holds, const Parts&... parts) const {
    if (!holds) fail(parts...);
  }

  /// For the result of a system call.
  void require_success(bool succeeded, const char* action) const {
    if (!succeeded) fail("cannot ", action, ": ", std::generic_category().message(errno));
  }

  Source at(Index line) const { return {text(name, ":", line)}; }
};

/// The T whose bytes start at `bytes`, which need not be aligned.
template <class T>
T load(const char* bytes, bool big_endian = false) {
  std::array<char, sizeof(T)> copy{};
  std::memcpy(copy.data(), bytes, sizeof(T));
  if (big_endian) std::reverse(copy.begin(), copy.end());
  return std::bit_cast<T>(copy);
}

/// The number of elements of an array, or −1 if an extent is negative or the product is absurd.
inline Index element_count(const std::vector<Index>& shape) {
  constexpr Index most = Index{1} << 48;  // beyond any file, and its bytes still fit in an `Index`
  Index count = 1;
  for (const Index extent : shape) {
    if (extent < 0 || extent > most / count) return -1;
    count *= std::max<Index>(extent, 1);
  }
  return std::find(shape.begin(), shape.end(), 0) == shape.end() ? count : 0;
}

/// Closes a file descriptor at the end of its scope.
struct Descriptor {
  int number = -1;

  explicit Descriptor(int opened = -1) : number(opened) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number >= 0) ::close(number);
  }
};

inline std::string read_file(const Path& path) {
  const Source source{path.string()};
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status {};
  source.require_success(file.number >= 0 && ::fstat(file.number, &status) == 0, "open the file");
  const auto require_within_limit = [&](Index size) {
    source.require(size <= max_file_bytes, "the file is larger than the limit of ",
                   max_file_bytes >> 30, " GiB");
  };
  require_within_limit(status.st_size);
  std::string contents;
  contents.reserve(static_cast<std::size_t>(status.st_size));
  std::vector<char> block(block_bytes);
  while (true) {  // a pipe does not know its size
    const auto count = ::read(file.number, block.data(), block.size());
    if (count == 0) return contents;
    if (count < 0 && errno == EINTR) continue;
    source.require_success(count > 0, "read the file");
    require_within_limit(std::ssize(contents) + count);
    contents.append(block.data(), static_cast<std::size_t>(count));
  }
}

/// Writes to a temporary file beside the target, which `commit` then renames over it. Whenever the
/// process or the machine stops, the target is either the whole old file or the whole new one.
class AtomicFile {
 public:
  explicit AtomicFile(const Path& path) : source_{path.string()}, target_(behind_links(path)) {
    struct stat old {};
    const bool exists = ::stat(target_.c_str(), &old) == 0;
    source_.require(target_.has_filename() && (!exists || S_ISREG(old.st_mode)),
                    "cannot write here: the path does not name a regular file");
    source_.require_success(exists ? ::access(target_.c_str(), W_OK) == 0 : errno == ENOENT,
                            "write the file");
    for (int attempt = 0; file_.number < 0; ++attempt) {
      temporary_ = target_.parent_path() / text(".pinnjet-", ::getpid(), "-", attempt, ".tmp");
      file_.number = ::open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
      source_.require_success(file_.number >= 0 || errno == EEXIST, "create a file in its folder");
    }
    if (exists) ::fchmod(file_.number, old.st_mode & 0777);  // not every file system has modes
  }

  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile() {
    if (!temporary_.empty()) ::unlink(temporary_.c_str());
  }

  void write(std::string_view bytes) {
    if (buffer_.size() + bytes.size() > block_bytes) flush();
    if (bytes.size() > block_bytes) return send(bytes);
    buffer_ += bytes;
  }

  template <class T>
  void write_values(const std::vector<T>& values) {
    write({reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)});
  }

  template <class T>
  void write_value(T value, bool big_endian = false) {
    auto bytes = std::bit_cast<std::array<char, sizeof(T)>>(value);
    if (big_endian) std::reverse(bytes.begin(), bytes.end());
    write({bytes.data(), bytes.size()});
  }

  void commit() {
    flush();
    source_.require_success(::fsync(file_.number) == 0, "write the file");
    source_.require_success(std::rename(temporary_.c_str(), target_.c_str()) == 0,
                            "replace the file");
    temporary_.clear();
    // Makes the new name durable too, where the file system can.
    const Descriptor folder(::open((target_.parent_path() / ".").c_str(), O_RDONLY | O_CLOEXEC));
    if (folder.number >= 0) ::fsync(folder.number);
  }

 private:
  /// A symbolic link stays a link; the file that it names is replaced.
  static Path behind_links(Path path) {
    constexpr int most_hops = 40;  // as many as Linux follows; more mean a cycle
    std::error_code error;
    for (int hops = 0; hops < most_hops && std::filesystem::is_symlink(path, error); ++hops) {
      path = path.parent_path() / std::filesystem::read_symlink(path, error);
    }
    return path;
  }

  void send(std::string_view bytes) {
    while (!bytes.empty()) {
      const auto count = ::write(file_.number, bytes.data(), bytes.size());
      if (count < 0 && errno == EINTR) continue;
      source_.require_success(count > 0, "write the file");
      bytes.remove_prefix(static_cast<std::size_t>(count));
    }
  }

  void flush() {
    send(buffer_);
    buffer_.clear();
  }

  Source source_;
  Path target_, temporary_;
  Descriptor file_;
  std::string buffer_;
};

}  // namespace pinnjet::detail::formats
