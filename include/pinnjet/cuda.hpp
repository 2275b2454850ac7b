// The library with the `Cuda` backend. Under nvcc, pinnjet.hpp is the same.
#pragma once

#include <pinnjet/backend/cuda/algebra.hpp>
#include <pinnjet/backend/cuda/cuda.hpp>
#include <pinnjet/pinnjet.hpp>
