// Uses every name that the manual of release 0.1.0 gives, in the way that it gives it. Each part
// follows one page. Options are also set by position, since programs do that too.
//
//   manual SCRATCH
#include "manual/expect.hpp"

// Each part comes before the headers that only later ones need.
// clang-format off
#include "manual/jets.hpp"
#include "manual/geometry.hpp"
#include "manual/shallow.hpp"
#include "manual/problems.hpp"
#include "manual/networks.hpp"
#include "manual/training.hpp"
#include "manual/analysis.hpp"
#include "manual/files.hpp"
// clang-format on

int main(int count, char** words) {
  if (count != 2) {
    std::puts("Usage: manual SCRATCH");
    return 2;
  }
  manual::jets::run();
  manual::geometry::run();
  manual::shallow::run();
  manual::problems::run();
  manual::networks::run();
  manual::training::run();
  manual::analysis::run();
  manual::files::run(words[1]);
  return manual::failures == 0 ? 0 : 1;
}
