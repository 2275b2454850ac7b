// Shapes, their boundaries, and the samplers that put points on them.
#pragma once

#include <pinnjet/geometry/ball.hpp>
#include <pinnjet/geometry/boundary.hpp>
#include <pinnjet/geometry/custom.hpp>
#include <pinnjet/geometry/grid.hpp>
#include <pinnjet/geometry/operations.hpp>
#include <pinnjet/geometry/point_cloud.hpp>
#include <pinnjet/geometry/points.hpp>
#include <pinnjet/geometry/polygon.hpp>
#include <pinnjet/geometry/product.hpp>
#include <pinnjet/geometry/sampler.hpp>
#include <pinnjet/geometry/shape.hpp>
