// The adaptive solver.
#include <pinnjet/adaptive/field.ipp>
#include <pinnjet/adaptive/levels.ipp>
#include <pinnjet/adaptive/solve_adaptive.ipp>
#include <pinnjet/instances.hpp>
