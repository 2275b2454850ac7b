// What the parts share. It needs no test library, so that none can outdate these programs.
#pragma once

#include <cmath>
#include <cstdio>

#define EXPECT(...) manual::expect(__VA_ARGS__, #__VA_ARGS__, __FILE__, __LINE__)

namespace manual {

inline int failures = 0;

inline void expect(bool holds, const char* what, const char* file, int line) {
  if (holds) return;
  std::printf("%s:%d: FAILED: %s\n", file, line, what);
  ++failures;
}

inline bool near(double found, double expected, double tolerance = 1e-10) {
  return std::abs(found - expected) <= tolerance * (1 + std::abs(expected));
}

template <class Error, class Work>
bool throws(Work work) {
  try {
    static_cast<void>(work());
  } catch (const Error&) {
    return true;
  }
  return false;
}

}  // namespace manual
