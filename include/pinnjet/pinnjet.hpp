// Everything for defining and training a PINN. Files are in io.hpp, shallow networks in
// shallow.hpp, separable and operator networks in factored.hpp, and the methods to compare with in
// baselines.hpp.
#pragma once

#include <pinnjet/ad.hpp>
#include <pinnjet/geometry.hpp>
#include <pinnjet/nn/composite.hpp>
#include <pinnjet/nn/fourier.hpp>
#include <pinnjet/nn/mlp.hpp>
#include <pinnjet/nn/pinnsformer.hpp>
#include <pinnjet/optim/blockwise.hpp>
#include <pinnjet/optim/broyden.hpp>
#include <pinnjet/optim/first_order.hpp>
#include <pinnjet/optim/lbfgs.hpp>
#include <pinnjet/optim/levenberg_marquardt.hpp>
#include <pinnjet/optim/sequence.hpp>
#include <pinnjet/pde/conditions.hpp>
#include <pinnjet/pde/conservation.hpp>
#include <pinnjet/pde/integral.hpp>
#include <pinnjet/pde/objective.hpp>
#include <pinnjet/pde/random_laplacian.hpp>
#include <pinnjet/pde/tokens.hpp>
#include <pinnjet/solve/solve.hpp>
#include <pinnjet/train/marching.hpp>
#include <pinnjet/train/progress.hpp>
#include <pinnjet/train/rate_decay.hpp>
#include <pinnjet/train/resampling.hpp>
#include <pinnjet/train/train.hpp>
#include <pinnjet/train/weighting.hpp>

#if defined(PINNJET_COMPILED_CPU)
#include <pinnjet/instances.hpp>
#endif

#if defined(__CUDACC__)
#include <pinnjet/backend/cuda/cholesky.hpp>
#endif

#if defined(PINNJET_WITH_MPI)
#include <pinnjet/train/mpi.hpp>
#endif
