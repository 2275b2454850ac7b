// Tables, arrays and results on disk. Needs nlohmann_json, and matio for `.mat` files.
#pragma once

#include <pinnjet/io/array.hpp>
#include <pinnjet/io/checkpoint.hpp>
#include <pinnjet/io/npy.hpp>
#include <pinnjet/io/safetensors.hpp>
#include <pinnjet/io/table.hpp>
#include <pinnjet/io/vtk.hpp>

#if __has_include(<matio.h>)
#include <pinnjet/io/mat.hpp>
#endif
