// The methods that a new one is compared with. pinnjet.hpp leaves them out, so a program compiles
// them only if it asks for them.
#pragma once

#include <pinnjet/nn/piratenet.hpp>
#include <pinnjet/optim/gauss_newton.hpp>
#include <pinnjet/optim/muon.hpp>
#include <pinnjet/optim/soap.hpp>
#include <pinnjet/optim/weight_decay.hpp>
#include <pinnjet/train/residual_attention.hpp>
