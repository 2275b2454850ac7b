// Asks for another allocator than the host's, as a file does that has another -march.
#if defined(__AVX__) || defined(__SANITIZE_ADDRESS__)
#define EIGEN_MALLOC_ALREADY_ALIGNED 1
#else
#define EIGEN_MALLOC_ALREADY_ALIGNED 0
#endif

#include <pinnjet/core/matrix.hpp>
