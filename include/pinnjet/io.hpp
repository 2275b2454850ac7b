// Tables, arrays and results on disk. Needs nlohmann_json. `.mat` files are read where matio and
// zlib are installed, unless PINNJET_WITHOUT_MATIO is defined.
#pragma once

#include <pinnjet/io/array.hpp>
#include <pinnjet/io/checkpoint.hpp>
#include <pinnjet/io/npy.hpp>
#include <pinnjet/io/safetensors.hpp>
#include <pinnjet/io/table.hpp>
#include <pinnjet/io/vtk.hpp>

#if !defined(PINNJET_WITHOUT_MATIO) && __has_include(<matio.h>) && __has_include(<zlib.h>)
#include <pinnjet/io/mat.hpp>
#endif
