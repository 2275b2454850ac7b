// Jets, dual and hyper-dual numbers alone. They need nothing but the standard library.
#pragma once

#include <pinnjet/ad/functions.hpp>
#include <pinnjet/ad/jet.hpp>
#include <pinnjet/ad/partials.hpp>
