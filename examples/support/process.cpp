#include "process.hpp"

#include <pinnjet/core/checks.hpp>

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>

#if defined(__APPLE__)
extern char** environ;
#endif

namespace examples {
namespace {

using pinnjet::Error;
using pinnjet::checks::fail;
using pinnjet::checks::require;

std::vector<char*> as_argv(std::vector<std::string>& arguments) {
  std::vector<char*> argv;
  argv.reserve(arguments.size() + 1);
  for (std::string& argument : arguments) argv.push_back(argument.data());
  argv.push_back(nullptr);
  return argv;
}

}  // namespace

std::optional<int> run_process(std::vector<std::string> arguments, const std::string& directory) {
  const std::vector<char*> argv = as_argv(arguments);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addchdir_np(&actions, directory.c_str());
  pid_t child = 0;
  const int error = posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error == ENOENT) return std::nullopt;
  require<Error>(error == 0, "cannot run '", arguments[0], "': ", std::strerror(error));

  int status = 0;
  while (waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) fail<Error>("cannot wait for '", arguments[0], "': ", std::strerror(errno));
  }
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

void replace_process(std::vector<std::string> arguments) {
  const std::vector<char*> argv = as_argv(arguments);
  execv(argv[0], argv.data());
  fail<Error>("cannot run '", arguments[0], "': ", std::strerror(errno));
}

std::string own_path(const std::string& fallback) {
  std::error_code error;
  const std::filesystem::path path = std::filesystem::read_symlink("/proc/self/exe", error);
  return error ? fallback : path.string();
}

}  // namespace examples
