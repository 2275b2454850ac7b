// With READ_BEYOND this must not compile, and the message must name the remedy.
#include <pinnjet/ad.hpp>

int main() {
  const auto u = pinnjet::Jet<double, pinnjet::Partials<pinnjet::D<0, 0>>>::variable(1);
#if defined(READ_BEYOND)
  return static_cast<int>(pinnjet::d<0, 1>(u));
#else
  return static_cast<int>(pinnjet::d<0, 0>(u));
#endif
}
