// The parts of the weak form that are nonlinear or change with time, at all stages of a slab at
// once and with no matrix. In each array the points run fastest, and then the stages.
#pragma once

#include <pinnjet/adaptive/evolution/evolution.hpp>
#include <pinnjet/adaptive/galerkin/weak_form.hpp>
#include <pinnjet/adaptive/stepping/mode_values.hpp>
#include <pinnjet/adaptive/stepping/radau.hpp>

#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// A solution at the stages, with its two derivatives in time, and its value and rate at the start.
/// Each has a row for each stage, in the layout of the mesh. What the problem has not is null.
struct StageValues {
  std::array<const double*, 3> stages{}, start{};
};

class LiveParts {
 public:
  LiveParts(const Evolution& evolution, const ElementMesh& mesh, const Radau& radau,
            const Workers& workers)
      : evolution_(evolution),
        mesh_(mesh),
        radau_(radau),
        n_(evolution.space.outputs),
        d_(evolution.space.dimension),
        s_(radau.stages),
        volumes_(mesh.elements.size()),
        faces_(mesh.faces.size()),
        rooms_(workers.count()) {
    for (std::size_t k = 0; k < volumes_.size(); ++k) {
      const Element& element = mesh.elements[k];
      if (!element.is_live) continue;
      ModeValues::Wanted wanted;
      bool has_law = false;
      for (const LocatedTerm* term : terms_of(element)) {
        for_each_input(*term, [&](int /*input*/, const Derivative& summand) {
          wanted[summand.in_time > 0 ? 0 : partial_of(summand)] = true;
        });
        has_law = has_law || term->is_law();
      }
      volumes_[k].modes = values_.place(element, element.rule, wanted, has_law ? 1 + d_ : 1);
    }
    for (std::size_t f = 0; f < faces_.size(); ++f) {
      if (mesh.faces[f].is_live) repeat(mesh.faces[f], faces_[f]);
    }
    values_.fill(workers);
    for (Room& room : rooms_) room.form.integrand.has_slopes = false;
  }

  /// Makes the tables. It may run the user's functions, so it is for the caller's thread alone.
  void begin(double from, double to) {
    length_ = to - from;
    Numbers times;
    for (const double node : radau_.nodes) times.push_back(from + node * length_);
    // Data may jump at either end of a slab, and a storage is carried over from before that.
    const double margin =
        evolution_.direction() * 4 * threshold::last_digit * (std::abs(from) + std::abs(to));
    times.back() = to - margin;
    times.push_back(from == evolution_.start ? from : from - margin);
    const auto renew = [&](const LocatedTerm& term, const Matrix& table, bool with_start,
                           Matrix& own) {
      if (own.size() == 0 || evolution_.of(term).moves())
        own = evolution_.at_times(term, table, std::span(times).first(with_start ? s_ + 1 : s_));
    };
    for (std::size_t k = 0; k < volumes_.size(); ++k) {
      const Element& element = mesh_.elements[k];
      volumes_[k].tables.resize(element.is_live ? element.tables.size() : 0);
      for (std::size_t t = 0; t < volumes_[k].tables.size(); ++t)
        renew(*terms_of(element)[t], element.tables[t], stores(*terms_of(element)[t]),
              volumes_[k].tables[t]);
    }
    for (std::size_t f = 0; f < faces_.size(); ++f) {
      const Face& face = mesh_.faces[f];
      Face& own = faces_[f].repeated;
      for (const int side : {0, 1}) {
        for (std::size_t t = 0; t < own.tables[side].size(); ++t)
          renew(*terms_of(mesh_.elements[face.elements[side]])[t], face.tables[side][t], false,
                own.tables[side][t]);
      }
      for (std::size_t c = 0; c < own.conditions.size(); ++c)
        renew(*face.conditions[c].term, face.condition_tables[c], false, own.condition_tables[c]);
    }
  }

  /// Finds an element's side of its faces. All elements must do so before any calls `add`.
  void trace(int worker, int k, const StageValues& values) {
    Room& room = rooms_[worker];
    bool is_gathered = false;
    for (const auto& [f, side] : mesh_.elements[k].faces) {
      if (!mesh_.faces[f].is_live) continue;
      if (!std::exchange(is_gathered, true)) gather(k, values, room);
      LiveFace& face = faces_[f];
      Dense& traces = face.traces[side];
      traces.reset(Index{n_} * LocalState::traced, face.repeated.rule.size());
      for (int j = 0; j < n_; ++j) {
        for (int t = 0; t <= d_; ++t)
          face.modes[side].add_values(coefficients(room, 0, j, s_), t,
                                      traces[j * LocalState::traced + t], room.scratch);
        if (face.reads_rate)
          face.modes[side].add_values(coefficients(room, 1, j, s_), 0,
                                      traces[j * LocalState::traced + first_partials],
                                      room.scratch);
      }
    }
  }

  /// Adds to an element's part of the residuals at the stages.
  void add(int worker, int k, const StageValues& values, double* residuals) {
    const Element& element = mesh_.elements[k];
    const auto is_live = [&](const auto& own) { return mesh_.faces[own.first].is_live; };
    if (!element.is_live && std::none_of(element.faces.begin(), element.faces.end(), is_live))
      return;
    Room& room = rooms_[worker];
    const Index modes = element.set->size();
    room.loads.reset(Index{n_} * s_, modes);
    if (element.is_live) gather(k, values, room);
    for (int t = 0; t < std::ssize(volumes_[k].tables); ++t) add_volume(k, t, room);
    for (const auto& own : element.faces) {
      if (is_live(own)) add_face(faces_[own.first], own.second, room);
    }
    for (int r = 0; r < n_ * s_; ++r) {
      double* const to = residuals + r % s_ * mesh_.layout.size() + mesh_.layout.starts[k] + r / s_;
      for (Index m = 0; m < modes; ++m) to[m * n_] += room.loads[r][m];
    }
  }

  /// A term that was not finite since the last call, if any.
  const LocatedTerm* not_finite() {
    const LocatedTerm* found = nullptr;
    for (Room& room : rooms_) {
      if (room.form.not_finite != nullptr) found = std::exchange(room.form.not_finite, nullptr);
    }
    return found;
  }

 private:
  struct LiveVolume {
    ModeValues::Placed modes;
    std::vector<Matrix> tables;
  };

  struct LiveFace {
    Face repeated;  // with each point once for each stage
    std::array<ModeValues::Placed, 2> modes;
    std::array<Dense, 2> traces;
    bool reads_rate = false;
  };

  struct Room {
    WeakForm form;
    Dense coefficients, loads, scratch, integrand;
    Numbers inputs, rows, rates;
    std::vector<char> is_used;
  };

  static bool stores(const LocatedTerm& term) { return term.spec.form == Form::transient_law; }

  const std::vector<const LocatedTerm*>& terms_of(const Element& element) const {
    return mesh_.formulation.materials[element.material].terms;
  }

  /// Visits the summands of the inputs. A term with no branches reads only those that it has read.
  template <std::invocable<int, const Derivative&> Visit>
  void for_each_input(const LocatedTerm& term, const Visit& visit) const {
    for (int input = 0; input < term.inputs(); ++input) {
      if (term.is_polynomial && !evolution_.of(term).reads(input)) continue;
      for (const Derivative& summand : term.derivatives[term.component_of(input)]) {
        if (summand.in_time <= evolution_.order) visit(input, summand);
      }
    }
  }

  void repeat(const Face& face, LiveFace& own) {
    own.repeated = {
        face.elements, {}, false, face.conditions, std::vector<Matrix>(face.conditions.size())};
    for (Index p = 0; p < s_ * face.rule.size(); ++p) {
      const Index q = p % face.rule.size();
      own.repeated.rule.add(face.rule.points[q], face.rule.weights[q], face.rule.normals[q]);
    }
    for (int side = 0; side < 2 && face.elements[side] >= 0; ++side) {
      own.repeated.tables[side].resize(face.tables[side].size());
      own.modes[side] = values_.place(mesh_.elements[face.elements[side]], face.rule_of(side),
                                      (2U << d_) - 1, 1 + d_);
    }
    for (const Applied& applied : face.conditions)
      own.reads_rate = own.reads_rate || evolution_.reads_rate(*applied.term);
  }

  /// Of one output's derivative in time of that order: at the stages, and then at the start.
  Block<double> coefficients(const Room& room, int order, int j, Index rows) const {
    return room.coefficients.part(Index{order * n_ + j} * (s_ + 1), 0, rows,
                                  room.coefficients.columns());
  }

  void gather(int k, const StageValues& values, Room& room) const {
    const Index modes = mesh_.elements[k].set->size();
    room.coefficients.reshape(Index{3} * n_ * (s_ + 1), modes);
    for (int order = 0; order <= evolution_.order; ++order) {
      for (int r = 0; r <= s_; ++r) {
        const double* const from =
            r < s_ ? values.stages[order] + r * mesh_.layout.size() : values.start[order];
        for (int j = 0; j < n_; ++j) {
          double* const to = coefficients(room, order, j, 0).at(r, 0);
          if (from == nullptr) std::fill_n(to, modes, 0.0);
          for (Index m = 0; m < modes && from != nullptr; ++m)
            to[m] = from[mesh_.layout.starts[k] + m * n_ + j];
        }
      }
    }
  }

  Block<double> loads(const Room& room, int i) const {
    return room.loads.part(Index{i} * s_, 0, s_, room.loads.columns());
  }

  /// A storage is evaluated at the start too, and what its changes give is its rate. So nothing
  /// that is stored is lost, however it depends on the solution.
  void add_volume(int k, int t, Room& room) const {
    const Material& material = mesh_.formulation.materials[mesh_.elements[k].material];
    const LocatedTerm& term = *material.terms[t];
    const ModeValues::Placed& modes = volumes_[k].modes;
    const Matrix& table = volumes_[k].tables[t];
    const Index count = table.rows(), points = modes.points();
    room.inputs.assign(term.inputs() * count, 0);
    for_each_input(term, [&](int input, const Derivative& summand) {
      modes.add_values(
          coefficients(room, summand.in_time, term.outputs[term.slot_of(input)] + summand.shift,
                       count / points),
          summand.in_time > 0 ? 0 : partial_of(summand), &room.inputs[input * count], room.scratch);
    });
    room.rows.resize(term.count * count);
    double record[record_size] = {};
    term.evaluate({{table.data(), table.cols(), count, 1, count},
                   term.rows,
                   room.inputs.data(),
                   term.values.data(),
                   room.rows.data(),
                   nullptr,
                   record});
    for (int i = 0; i < n_; ++i) {
      const Material::Source& source = material.sources[i];
      if (source.term != t) continue;
      double* last = &room.rows[source.row * count];
      for (int a = 0; a < d_ && source.is_law; ++a, last += count)
        modes.add_loads(-1, last, 1 + a, loads(room, i), room.scratch);
      if (source.storage >= 0) {
        double* const stored = std::exchange(last, last + count);
        for (int r = 0; r < s_; ++r)
          add_multiple(-1, stored + s_ * points, stored + r * points, points);
        add_combined(-1 / length_, radau_.derivative, stored, last, points, points);
      }
      modes.add_loads(source.is_law ? -1 : source.sign, last, 0, loads(room, i), room.scratch);
      if (!is_finite(dot(last, last, s_ * points))) room.form.not_finite = &term;
    }
  }

  void add_face(const LiveFace& own, int side, Room& room) const {
    const Face& face = own.repeated;
    const Index count = face.rule.size();
    WeakForm& form = room.form;
    for (int s = 0; s < 2 && face.elements[s] >= 0; ++s) {
      const Dense& traces = own.traces[s];
      (s == side ? form.own : form.other)
          .enter(mesh_.formulation, mesh_.elements[face.elements[s]],
                 Block<const double>{traces[0], traces.rows(), count, 1, traces.stride()});
    }
    room.integrand.reshape(Index{n_} * first_partials, count);
    room.is_used.assign(room.integrand.rows(), 0);
    for (Index first = 0; first < count; first += ModeTables::batch) {
      form.take_face(mesh_.formulation, face, side, first);
      for (Index r = 0; r < room.integrand.rows(); ++r) {
        const double* const values = form.integrand.values[r];
        if (values == nullptr) continue;
        if (std::exchange(room.is_used[r], 1) == 0 && count > ModeTables::batch)
          std::fill_n(room.integrand[r], count, 0.0);
        std::copy_n(values, std::min(ModeTables::batch, count - first), room.integrand[r] + first);
      }
    }
    for (int r = 0; r < room.integrand.rows(); ++r) {
      if (room.is_used[r] != 0)
        own.modes[side].add_loads(1, room.integrand[r], r % first_partials,
                                  loads(room, r / first_partials), room.scratch);
    }
  }

  const Evolution& evolution_;
  const ElementMesh& mesh_;
  const Radau& radau_;
  int n_, d_, s_;
  double length_ = 0;  // of the slab, with the sign of the march
  ModeValues values_;
  std::vector<LiveVolume> volumes_;
  std::vector<LiveFace> faces_;
  std::vector<Room> rooms_;
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
