// The README's picture: Burgers' equation with its boxes, and its error.
#pragma once

#include <cmath>
#include <string>

#include "fields.hpp"
#include "measure.hpp"
#include "support/figure.hpp"
#include "support/table.hpp"

namespace bench {

/// Returns whether gnuplot drew it.
inline bool draw_burgers(const std::string& folder) {
  const Case problem = burgers();
  const Run solved = run(problem, problem.required, 60);
  const pj::Matrix points = pj::grid(pj::Box({-1, 0}, {1, 1}), {401, 201}).points().coordinates;
  const pj::Vector u = solved.solution.field.predict(points);
  pj::Vector error(u.size());
  for (pj::Index i = 0; i < u.size(); ++i) {
    error[i] = std::abs(u[i] - examples::cole_hopf(points(i, 0), points(i, 1), 0.01 / pi<>));
  }

  const pj::Matrix boxes = solved.solution.field.boxes();
  examples::Figure figure("burgers", {.columns = 2});
  examples::Panel& left =
      figure.panel({.title = "Burgers' equation on " + std::to_string(boxes.rows()) + " boxes",
                    .x = {"x"},
                    .y = {"t"}});
  left.heat_map(points.col(0), points.col(1), u, {.label = "u", .diverging = true});
  for (const auto& box : boxes.rowwise()) {
    left.line("", {box[0], box[2], box[2], box[0], box[0]},
              {box[1], box[1], box[3], box[3], box[1]}, {.colour = 7, .size = 0.3});
  }
  figure
      .panel({.title = "Relative error " +
                       examples::scientific(error_of(solved, problem.answer()), 2) +
                       ", estimated as " + examples::scientific(solved.estimate(), 2),
              .x = {"x"},
              .y = {"t"}})
      .heat_map(points.col(0), points.col(1), error,
                {.label = "|u − Cole–Hopf|", .log = true, .min = 1e-12});
  return figure.save(folder);
}

}  // namespace bench
