// The fused kernel. A team takes a few points through all of a term's steps in shared memory, then
// the next few, and adds to a gradient of its own.
#pragma once

#include <pinnjet/fused/cuda/team.hpp>
#include <pinnjet/nn/engine/engine.hpp>
#include <pinnjet/pde/loss/loss_kernels.hpp>

namespace pinnjet::detail::gpu {

/// A step with all that it refers to, in the device's memory.
template <class T>
struct FusedStep : Step {
  int kind = -1;                  // the type of its kernel, by position; −1 if it has none
  const void* details = nullptr;  // that kernel, or equilibrated weights
  Index matrix = 0;               // where other weights are among the parameters
};

/// `Kernels` are the types that its steps may call.
template <class T, class... Kernels>
struct FusedSweep {
  const FusedStep<T>* steps;
  int forward, all;  // how many of them
  Slot residuals;
  int lower, factors;
  Block<T> shape;  // of a team's rows
  PointLoss<T> loss;
  Index size;  // of the gradient
  T* gradients;
  double* sums;
  Frame<T> batch{};

  PINNJET_TEAM void operator()(int team, int teams, T* rows) const {
    Frame<T> f = batch;
    f.workspace = shape;
    f.workspace.data = rows;
    f.factors = f.workspace.at(factors, 0);
    f.gradient = gradients + team * size;
    f.tile.points = shape.points;
    const int points = static_cast<int>(shape.points);
    for (Index first = team * shape.points; first < batch.tile.points;
         first += teams * shape.points) {
      f.tile.data = batch.tile.data + first;
      for (int i = 0; i < all; ++i) {
        if (i == forward) {
          const PointLoss<T> own{f[residuals], f.tile.at(f.tile.rows - 1, 0), loss.equation_weights,
                                 loss.scalars};
          Team::for_each(1, [&](int /*once*/) {
            for (int point = 0; point < points; ++point) sums[team] += own(point);
          });
          Team::for_each(points, SeedLoss<T>{own});
        }
        run(steps[i], f);
      }
    }
  }

 private:
  template <class U>
  PINNJET_TEAM static Strided<U> matrix_of(const Block<T>& block) {
    return {block.data, static_cast<int>(block.rows), static_cast<int>(block.columns()),
            static_cast<int>(block.stride), 1};
  }

  template <class K>
  PINNJET_TEAM static void call(const void* details, const Operands<T>& on) {
    const Bound<T, const K&> bound{*static_cast<const K*>(details), on};
    if constexpr (requires { &K::operator(); }) {
      Team::for_each(static_cast<int>(on.out.points), bound);
    } else {
      Team::for_each_pack(on.out.values(), bound);
    }
  }

  /// As `Engine::run` does it.
  PINNJET_TEAM void run(const FusedStep<T>& s, const Frame<T>& f) const {
    const Operands<T> on = f.operands(s);
    const Block<T>&out = on.out, &in = on.in, &other = on.other;

    switch (s.op) {
      case Op::product:
      case Op::transposed:
      case Op::outer:
        return multiply(s, f);
      case Op::shift:
      case Op::scale:
      case Op::blend:
        return Team::for_each_pack(
            out, Blend<T>{out, in, T(s.factor), s.add, s.parameter < 0 ? nullptr : on.parameters,
                          s.per_row});
      case Op::contract:
        return Team::for_each_pack(out, Contract<T>{out, in, other, s.add});
      case Op::spread:
        return Team::for_each_pack(out.values(), Spread<T>{out, in, other, s.add});
      case Op::collapse:
        return Team::for_each_pack(other.values(), Collapse<T>{in, f.factors, lower * in.points});
      case Op::fold:
        return Team::for_each_pack(in.values(), fold(in, f.factors, lower));
      case Op::row_sums:
        return Team::for_each(static_cast<int>(in.rows), [&](int row) {
          T sum = 0;
          for (Index point = 0; point < in.points; ++point) sum += *in.at(row, point);
          f.gradient[s.parameter + row] += sum;
        });
      default:
        int kind = 0;
        ((kind++ == s.kind ? call<Kernels>(s.details, on) : void()), ...);
    }
  }

  PINNJET_TEAM static void multiply(const FusedStep<T>& s, const Frame<T>& f) {
    const T* const weights =
        s.details != nullptr ? static_cast<const T*>(s.details) : f.parameters + s.matrix;
    const int rows = s.out.rows, depth = s.in.rows;
    Strided<const T> a{weights, rows, depth, depth, 1}, b = matrix_of<const T>(f[s.in]);
    Strided<T> c = matrix_of<T>(f[s.out]);
    if (s.op == Op::transposed) a = {weights, rows, depth, 1, rows};
    if (s.op == Op::outer) {
      a = b;
      b = matrix_of<const T>(f[s.other]).transposed();
      c = {f.gradient + s.parameter, a.rows, b.columns, b.columns, 1};
    }
    Team::multiply(a, b, c, s.add || s.op == Op::outer);
  }
};

/// Adds the teams' gradients, and last their sums, in a fixed order, and clears them.
template <class T>
struct GatherTeams {
  int teams;
  Index size;
  T *gradients, *gradient;
  double *sums, *sum;

  PINNJET_HD void operator()(Index i) const {
    double total = 0;
    for (int team = 0; team < teams; ++team)
      total += i < size ? gradients[team * size + i] : sums[team];
    for (int team = 0; team < teams; ++team) {
      if (i < size) gradients[team * size + i] = 0;
      if (i == size) sums[team] = 0;
    }
    if (i < size) gradient[i] += static_cast<T>(total);
    if (i == size) *sum += total;
  }
};

}  // namespace pinnjet::detail::gpu
