// Shapes, meshes and samplers.
#include <pinnjet/geometry/ball.ipp>
#include <pinnjet/geometry/boundary.ipp>
#include <pinnjet/geometry/custom.ipp>
#include <pinnjet/geometry/grid.ipp>
#include <pinnjet/geometry/mesh.ipp>
#include <pinnjet/geometry/operations.ipp>
#include <pinnjet/geometry/point_cloud.ipp>
#include <pinnjet/geometry/polygon.ipp>
#include <pinnjet/geometry/product.ipp>
#include <pinnjet/geometry/region.ipp>
#include <pinnjet/geometry/sampler.ipp>
#include <pinnjet/geometry/sequences.ipp>
#include <pinnjet/geometry/shape.ipp>
