// An equation from the command line, as a sum of products. This is Burgers':
//
//   runtime "1 u_t" "1 u u_x" "-0.01 u_xx"
//
// It holds for x in [−1, 1] and t in [0, 1], from u = −sin πx between two walls at u = 0.
#include <pinnjet/adaptive.hpp>

#include <algorithm>
#include <cstdio>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

namespace pj = pinnjet;

namespace {

/// The inputs of the equation, in the order of its derivatives.
const std::vector<std::string> names{"u", "u_t", "u_x", "u_xx"};

struct Product {
  double coefficient = 0;
  std::vector<pj::Index> factors;  // positions in `names`

  explicit Product(const std::string& text) {
    std::istringstream words(text);
    if (!(words >> coefficient)) throw std::invalid_argument("'" + text + "' needs a number first");
    for (std::string word; words >> word;) {
      const auto found = std::find(names.begin(), names.end(), word);
      if (found == names.end()) throw std::invalid_argument(word + " is not u, u_t, u_x or u_xx");
      factors.push_back(found - names.begin());
    }
  }

  /// With one factor left out, which gives its slope in that one.
  double at(const pj::ResidualBlock& block, pj::Index point, std::size_t but) const {
    double product = coefficient;
    for (std::size_t k = 0; k < factors.size(); ++k)
      product *= k == but ? 1 : block.inputs(point, factors[k]);
    return product;
  }
};

}  // namespace

int main(int count, char** arguments) try {
  if (count < 2) throw std::invalid_argument(R"(give products, such as "1 u_t" "-0.1 u_xx")");
  const std::vector<Product> products(arguments + 1, arguments + count);
  const auto sum_of_products = [&](pj::ResidualBlock& block) {
    block.residuals.setZero();
    for (const Product& product : products) {
      for (pj::Index p = 0; p < block.inputs.rows(); ++p) {
        block.residuals(p, 0) += product.at(block, p, product.factors.size());
        for (std::size_t k = 0; k < product.factors.size(); ++k)
          block.slopes(p, product.factors[k]) += product.at(block, p, k);
      }
    }
  };

  const auto match = [](pj::ResidualBlock& block) {
    block.residuals = block.inputs - block.data;
    block.slopes.setOnes();
  };
  const auto sine = pj::field([](pj::Point at) { return -std::sin(pj::pi<> * at[0]); });
  const pj::Box domain({-1.0, 0.0}, {1.0, 1.0});
  const std::vector<pj::RuntimeTerm> terms{
      {.name = "pde",
       .points = pj::sobol(domain, 1024),
       .residual = sum_of_products,
       .derivatives = {{1}, {0}, {0, 0}}},
      {.name = "start and walls",
       .points = pj::grid(domain.lower(1) | domain.faces(0), 128),
       .residual = match,
       .data = sine.evaluate}};
  const auto [field, report] = pj::solve_adaptive(terms, {.tolerance = 1e-8});

  std::printf("u(-0.5, 1) = %.7f, with an estimated relative error of %.1e\n",
              field.predict(pj::Matrix{{-0.5, 1.0}})(0), report.error);
  for (const auto& [name, seconds] : report.phases)
    std::printf("%8.3f s  %s\n", seconds, name.c_str());
} catch (const std::exception& error) {
  std::fprintf(stderr, "runtime: %s\n", error.what());
  return 1;
}
