// Levenberg–Marquardt is in optim/levenberg_marquardt.hpp.
#pragma once

#include <pinnjet/optim/levenberg_marquardt.hpp>
#include <pinnjet/pde/jacobian.hpp>
