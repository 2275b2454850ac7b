#include "shared.hpp"

Result train_under_nvcc(const pj::Box& domain, pj::Matrix at) {
  at.conservativeResize(at.rows() + 1, 1);  // reallocates
  at(at.rows() - 1) = 0.5;
  return train_and_predict<pj::Cpu>(domain, at);
}

pj::Matrix square_under_nvcc(pj::Matrix matrix) {
  matrix = matrix * matrix;
  return matrix;
}
