// The least program that uses pinnjet. Tests link it to files that have other flags.
#include <pinnjet/core/matrix.hpp>

int main() {
  const pinnjet::Matrix one = pinnjet::Matrix::Ones(3, 1);
  return pinnjet::relative_l2(2 * one, one) == 1 ? 0 : 1;
}
