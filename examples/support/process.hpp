// Other programs, started without a shell. `arguments` begins with the program, as argv does.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace examples {

/// Runs a program from PATH in `directory`. Returns its exit status, or nothing if there is no
/// such program.
std::optional<int> run_process(std::vector<std::string> arguments, const std::string& directory);

/// Becomes another program, or throws.
[[noreturn]] void replace_process(std::vector<std::string> arguments);

/// The running program's file, or `fallback` where the system does not say.
std::string own_path(const std::string& fallback);

}  // namespace examples
