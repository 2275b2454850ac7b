#include "results.hpp"

#include "files.hpp"

#include <pinnjet/core/checks.hpp>

#include <sys/utsname.h>

#include <algorithm>
#include <fstream>
#include <thread>

namespace examples {
namespace {

using pinnjet::checks::fail;
using pinnjet::checks::require;

std::string cpu_model() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    const std::size_t colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
  }
  utsname system{};
  return uname(&system) == 0 ? system.machine : "unknown";
}

Json hardware() {
#if defined(__clang__)
  const char* compiler = "Clang " __clang_version__;
#else
  const char* compiler = "GCC " __VERSION__;
#endif
  return {
      {"cpu", cpu_model()}, {"cores", std::thread::hardware_concurrency()}, {"compiler", compiler}};
}

std::string setting_text(const Json& document, const std::string& key) {
  const Json& settings = document.at("settings");
  return (settings.contains(key) ? settings.at(key) : Json()).dump();
}

}  // namespace

Results::Results(std::string directory, Json settings)
    : directory_(std::move(directory)),
      document_{{"version", pinnjet::version},
                {"settings", std::move(settings)},
                {"hardware", hardware()},
                {"runs", Json::list()}} {
  prepare_directory(directory_);
}

void Results::resume(const std::vector<std::string>& same) {
  if (!file_exists(path())) return;
  try {
    Json earlier = Json::parse(read_file(path()));
    for (const std::string& key : same) {
      if (key == "own" && !earlier.at("settings").contains(key)) continue;  // older files lack it
      const std::string then = setting_text(earlier, key);
      const std::string now = setting_text(document_, key);
      require(then == now, "its setting '", key, "' is ", then, " but this run's is ", now);
    }
    earlier["runs"] = earlier.at("runs").items();  // throws unless it is a list
    for (const char* key : {"version", "settings", "hardware"}) earlier[key] = document_.at(key);
    document_ = std::move(earlier);
  } catch (const pinnjet::InvalidArgument& error) {
    fail<pinnjet::FileError>("cannot resume from '", path(), "': ", error.what());
  }
}

void Results::add_run(Json run) {
  document_["runs"].push_back(std::move(run));
  save();
}

void Results::set(const std::string& key, Json value) {
  document_[key] = std::move(value);
  save();
}

void Results::set(const std::string& section, const std::string& key, Json value) {
  document_[section][key] = std::move(value);
  save();
}

const Json* Results::find_run(const Json& like) const {
  for (const Json& run : runs()) {
    const auto shared = [&](const std::string& key) {
      return run.contains(key) && run.at(key) == like.at(key);
    };
    if (std::all_of(like.keys().begin(), like.keys().end(), shared)) return &run;
  }
  return nullptr;
}

std::string Results::path() const { return path_in(directory_, "results.json"); }

void Results::save() const { write_file(path(), document_.dump(2) + "\n"); }

}  // namespace examples
