// The library with the `Cuda` backend. Under nvcc, pinnjet.hpp is the same.
#pragma once

#include <pinnjet/backend/cuda/cholesky.hpp>
#include <pinnjet/pinnjet.hpp>
