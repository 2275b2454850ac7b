// Diagnostics of networks and their losses: tangent kernels, curvature, conditioning and slopes.
// It needs Spectra; in CMake, link pinnjet::analysis.
#pragma once

#include <pinnjet/analysis/conditioning.hpp>
#include <pinnjet/analysis/hessian.hpp>
#include <pinnjet/analysis/lanczos.hpp>
#include <pinnjet/analysis/landscape.hpp>
#include <pinnjet/analysis/layerwise_ntk.hpp>
#include <pinnjet/analysis/lipschitz.hpp>
#include <pinnjet/analysis/monitor.hpp>
#include <pinnjet/analysis/ntk.hpp>
#include <pinnjet/analysis/ntk_weighting.hpp>
#include <pinnjet/analysis/spectrum.hpp>
