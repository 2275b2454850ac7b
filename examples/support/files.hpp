// Output folders, and files that are written whole or not at all.
#pragma once

#include <string>
#include <string_view>

namespace examples {

/// Creates `directory` with its parents, and throws unless a file can be written in it.
void prepare_directory(const std::string& directory);

/// Replaces the file at `path`. If that fails or is killed midway, the earlier file stays whole.
void write_file(const std::string& path, std::string_view content);

std::string read_file(const std::string& path);

bool file_exists(const std::string& path);

/// `directory`/`name`.
std::string path_in(const std::string& directory, const std::string& name);

}  // namespace examples
