// Two-layer networks as a basis: Gram spectra, least squares, training dynamics, Rashomon sets.
// After Zhang, Zhao, Zhong and Zhou, "Why Shallow Networks Struggle with Approximating and
// Learning High Frequency".
#pragma once

#include <pinnjet/shallow/adam_fit.hpp>
#include <pinnjet/shallow/ball.hpp>
#include <pinnjet/shallow/basis.hpp>
#include <pinnjet/shallow/biases.hpp>
#include <pinnjet/shallow/decay.hpp>
#include <pinnjet/shallow/disc.hpp>
#include <pinnjet/shallow/dynamics.hpp>
#include <pinnjet/shallow/fourier.hpp>
#include <pinnjet/shallow/least_squares.hpp>
#include <pinnjet/shallow/rashomon.hpp>
#include <pinnjet/shallow/spectrum.hpp>
