// Networks that are sums of products of factors: separable networks and operator networks.
#pragma once

#include <pinnjet/factored/deep_onet.hpp>
#include <pinnjet/factored/input_functions.hpp>
#include <pinnjet/factored/separable.hpp>
#include <pinnjet/optim/soap.hpp>
#include <pinnjet/pinnjet.hpp>
