// Values at points in the plane, turned into the pixels of a heat map.
#pragma once

#include <functional>
#include <vector>

namespace examples {

struct Sample {
  double x, y, value;
};

struct Raster {
  std::vector<Sample> pixels;  ///< a full regular grid with x running fastest; blanks are NaN
  bool interpolated = false;
};

/// Samples on a regular grid, which may have gaps, become its pixels. Others are interpolated
/// where `inside` holds or, without it, wherever samples surround the pixel closely.
Raster rasterise(std::vector<Sample> samples, const std::function<bool(double, double)>& inside);

}  // namespace examples
