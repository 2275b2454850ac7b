// What the example programs share. No header here includes Eigen, CLI11 or nlohmann_json, so an
// example compiles quickly, with nvcc too.
#pragma once

#include "command_line.hpp"
#include "figure.hpp"
#include "files.hpp"
#include "json.hpp"
#include "results.hpp"
#include "table.hpp"
#include "training_options.hpp"
