// An example's results.json: its settings, the hardware, a list of runs, and whatever else it adds.
#pragma once

#include "json.hpp"

#include <string>
#include <vector>

namespace examples {

/// Every change is saved at once and atomically, so an interrupted program keeps what it finished.
class Results {
 public:
  /// Makes `directory` and checks that it is writable. An earlier file stays until the first
  /// change.
  Results(std::string directory, Json settings);

  /// Takes over what an earlier results.json holds, if there is one. Refuses a damaged file, and
  /// one that differs from this run in any of the settings named in `same`.
  void resume(const std::vector<std::string>& same);

  void add_run(Json run);

  /// Sets a top-level member, or a member of one such as `settings` or `hardware`.
  void set(const std::string& key, Json value);
  void set(const std::string& section, const std::string& key, Json value);

  const std::vector<Json>& runs() const { return document_.at("runs").items(); }

  /// The first run that has all the members of `like`, or null. Valid until the next change.
  const Json* find_run(const Json& like) const;

  const std::string& directory() const { return directory_; }
  std::string path() const;

 private:
  void save() const;

  std::string directory_;
  Json document_;
};

}  // namespace examples
