// The adaptive solver, with all of pinnjet.hpp. That header leaves it out, since merely reading it
// takes a compiler several seconds.
#pragma once

#include <pinnjet/adaptive/levels.hpp>
#include <pinnjet/adaptive/solve_adaptive.hpp>
#include <pinnjet/pinnjet.hpp>
